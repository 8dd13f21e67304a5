// Upstream vectorizes a partial tile with masks, which hardware that clips at the edges has no use
// for, and which keep the sums from staying in registers across the K loop.

#include "passes/Passes.h"
#include "passes/Tiles.h"

#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/Linalg/Utils/Utils.h>
#include <mlir/Interfaces/ValueBoundsOpInterface.h>
#include <mlir/Transforms/RegionUtils.h>

namespace lh {
namespace {

/// Every function here returns null after it has reported an error.
class TileVectorizer {
public:
  TileVectorizer(scf::ForallOp workgroups, ArrayRef<int64_t> tile)
      : workgroups(workgroups), m(tile[0]), n(tile[1]), k(tile[2]) {}

  LogicalResult run() {
    for (auto insert : collect<tensor::ParallelInsertSliceOp>(workgroups.getTerminator())) {
      Value tile = vectorOf(insert.getSource());
      if (!tile)
        return failure();
      ImplicitLocOpBuilder b(insert.getLoc(), workgroups.getTerminator());
      Value slice = tensor::ExtractSliceOp::create(b, insert.getSourceType(), insert.getDest(),
                                                   insert.getMixedOffsets(), insert.getMixedSizes(),
                                                   insert.getMixedStrides());
      if (failed(requireTile(slice, insert.getDest(), {m, n})))
        return failure();
      insert.getSourceMutable().assign(writeTile(b, tile, {slice, origin(b, slice)}).getResult());
    }
    llvm::for_each(llvm::to_vector(workgroups.getOps<vector::ContractionOp>()), keepSingle);
    return success();
  }

private:
  /// Canonicalization moves an addition into a product that starts from zero, and copies the
  /// product if that has other uses. So such a one starts from something else.
  static void keepSingle(vector::ContractionOp product) {
    if (product->hasOneUse())
      return;
    ImplicitLocOpBuilder b(product.getLoc(), product);
    auto type = cast<VectorType>(product.getType());
    auto startFrom = [&](Attribute element) {
      product.getAccMutable().assign(
          arith::ConstantOp::create(b, DenseElementsAttr::get(type, element)));
    };
    if (matchPattern(product.getAcc(), m_PosZeroFloat())) {
      startFrom(b.getFloatAttr(type.getElementType(), -0.0));
    } else if (matchPattern(product.getAcc(), m_Zero())) {
      startFrom(b.getIntegerAttr(type.getElementType(), 1));
      b.setInsertionPointAfter(product);
      auto sums = arith::SubIOp::create(b, product, product.getAcc());
      product.getResult().replaceAllUsesExcept(sums, sums);
    }
  }

  static SmallVector<Value> origin(ImplicitLocOpBuilder &b, Value tensor) {
    return SmallVector<Value>(cast<ShapedType>(tensor.getType()).getRank(), indexConstant(b, 0));
  }

  /// A slice may fall short of the vector only because the tensor ends.
  static LogicalResult requireTile(Value slice, Value whole, ArrayRef<int64_t> shape) {
    ArrayRef<int64_t> extents = cast<ShapedType>(whole.getType()).getShape();
    int64_t rank = cast<ShapedType>(slice.getType()).getRank();
    for (int64_t back = 1; back <= rank; ++back) {
      int64_t wanted = back <= int64_t(shape.size()) ? shape[shape.size() - back] : 1;
      FailureOr<int64_t> most = ValueBoundsConstraintSet::computeConstantBound(
          presburger::BoundType::UB, {slice, rank - back}, nullptr, /*closedUB=*/true);
      if (failed(most) || *most > wanted ||
          (*most != wanted && *most < extents[extents.size() - back]))
        return emitError(slice.getLoc())
               << "a slice of type " << slice.getType() << " is not a tile of [" << shape
               << "]; tile with the sizes that are given to this pass";
    }
    return success();
  }

  bool isFromOutside(Value tensor) const {
    while (Operation *source = tensor.getDefiningOp()) {
      if (!isa<tensor::ExtractSliceOp, tensor::CastOp>(source))
        break;
      tensor = source->getOperand(0);
    }
    return tensor.getParentRegion()->isProperAncestor(&workgroups->getRegion(0));
  }

  Value read(ImplicitLocOpBuilder &b, Value slice, ArrayRef<int64_t> shape) const {
    if (!isFromOutside(slice)) {
      emitError(slice.getLoc(), "this operand must be a slice of an input");
      return nullptr;
    }
    Position position = resolveSlices(b, slice, origin(b, slice));
    return succeeded(requireTile(slice, position.whole, shape)) ? readTile(b, position, shape)
                                                                : nullptr;
  }

  /// The m x n tile that a tensor holds.
  Value vectorOf(Value tensor) {
    if (Value known = vectors.lookup(tensor))
      return known;
    bool survives = !tensor.getDefiningOp<scf::ForOp>();
    Value tile = build(tensor);
    if (survives)
      vectors[tensor] = tile;
    return tile;
  }

  Value build(Value tensor) {
    ImplicitLocOpBuilder b(tensor.getLoc(), tensor.getContext());
    if (workgroups->isAncestor(tensor.getParentBlock()->getParentOp()))
      b.setInsertionPointAfterValue(tensor);
    else // a tensor that is a single tile has no slice
      b.setInsertionPointToStart(workgroups.getBody());
    if (isFromOutside(tensor))
      return read(b, tensor, {m, n});
    Operation *op = tensor.getDefiningOp();
    auto slice = dyn_cast_or_null<OffsetSizeAndStrideOpInterface>(op);
    if (isa_and_nonnull<tensor::CastOp>(op) ||
        (slice && llvm::all_of(slice.getMixedOffsets(), isZeroInteger)))
      return vectorOf(op->getOperand(0));
    if (auto loop = dyn_cast_or_null<scf::ForOp>(op); loop && loop.getNumResults() == 1)
      return carry(b, loop);
    if (auto linalgOp = dyn_cast_or_null<linalg::LinalgOp>(op);
        linalgOp && op->getNumResults() == 1) {
      if (linalg::isaContractionOpInterface(linalgOp))
        return contract(b, linalgOp);
      if (linalgOp.getNumReductionLoops() == 0)
        return elementwise(b, linalgOp);
    }
    b.emitError("a workgroup may hold only a contraction, its K loop and elementwise ops");
    return nullptr;
  }

  /// Moves the body to a loop that carries the tile as a vector.
  Value carry(ImplicitLocOpBuilder &b, scf::ForOp loop) {
    Value initial = loop.getInitArgs()[0], start = vectorOf(initial);
    if (!start)
      return nullptr;
    auto carrying =
        scf::ForOp::create(b, loop.getLowerBound(), loop.getUpperBound(), loop.getStep(), start);
    Block *body = carrying.getBody();
    body->getOperations().splice(body->end(), loop.getBody()->getOperations());
    loop.getInductionVar().replaceAllUsesWith(carrying.getInductionVar());
    // A stand-in for the old argument, which lives on in code that is about to die.
    b.setInsertionPointToStart(body);
    Value carried = tensor::CastOp::create(b, initial.getType(), initial);
    loop.getRegionIterArg(0).replaceAllUsesWith(carried);
    vectors[carried] = carrying.getRegionIterArg(0);
    b.setInsertionPoint(loop);
    Value result = tensor::CastOp::create(b, initial.getType(), initial);
    loop.getResult(0).replaceAllUsesWith(result);
    vectors[result] = carrying.getResult(0);
    loop.erase();

    Value next = vectorOf(body->getTerminator()->getOperand(0));
    if (!next)
      return nullptr;
    body->getTerminator()->setOperand(0, next);
    return carrying.getResult(0);
  }

  Value contract(ImplicitLocOpBuilder &b, linalg::LinalgOp op) {
    FailureOr<linalg::ContractionDimensions> dims = linalg::inferContractionDims(op);
    if (failed(dims) || dims->m.size() != 1 || dims->n.size() != 1 || dims->k.size() != 1) {
      b.emitError("the contraction must have one m, one n and one k dimension");
      return nullptr;
    }
    SmallVector<unsigned> loops = {dims->m[0], dims->n[0], dims->k[0]};
    SmallVector<int64_t> sizes = {m, n, k};
    SmallVector<SmallVector<AffineExpr>> maps;
    SmallVector<Value> operands;
    for (OpOperand &operand : op->getOpOperands()) {
      SmallVector<int64_t> shape;
      maps.emplace_back();
      for (AffineExpr result : op.getMatchingIndexingMap(&operand).getResults().take_back(2)) {
        size_t role = llvm::find(loops, cast<AffineDimExpr>(result).getPosition()) - loops.begin();
        if (role == loops.size()) {
          b.emitError("batch dimensions must come first");
          return nullptr;
        }
        maps.back().push_back(b.getAffineDimExpr(role));
        shape.push_back(sizes[role]);
      }
      operands.push_back(op.isDpsInit(&operand) ? vectorOf(operand.get())
                                                : read(b, operand.get(), shape));
      if (!operands.back())
        return nullptr;
    }
    using enum vector::IteratorType;
    return vector::ContractionOp::create(b, operands[0], operands[1], operands[2],
                                         ArrayRef<ArrayRef<AffineExpr>>{maps[0], maps[1], maps[2]},
                                         ArrayRef{parallel, parallel, reduction});
  }

  Value spread(ImplicitLocOpBuilder &b, Value value) const {
    return b.createOrFold<vector::BroadcastOp>(VectorType::get({m, n}, getElementTypeOrSelf(value)),
                                               value);
  }

  Value elementwiseOperand(ImplicitLocOpBuilder &b, linalg::LinalgOp op, OpOperand &operand) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    if (!isa<ShapedType>(operand.get().getType()))
      return spread(b, operand.get());
    if (map.isIdentity())
      return vectorOf(operand.get());
    SmallVector<unsigned> broadcast;
    if (map.getNumResults() == 0 || !map.isMinorIdentityWithBroadcasting(&broadcast)) {
      b.emitError("an elementwise operand must be indexed like the result, or by 0");
      return nullptr;
    }
    auto changes = [&](unsigned fromEnd) {
      return fromEnd <= map.getNumResults() &&
             !llvm::is_contained(broadcast, map.getNumResults() - fromEnd);
    };
    SmallVector<int64_t> shape = {changes(2) ? m : 1, changes(1) ? n : 1};
    if (changes(1) && !changes(2))
      shape = {n};
    Value part = read(b, operand.get(), shape);
    return part ? spread(b, part) : nullptr;
  }

  Value elementwise(ImplicitLocOpBuilder &b, linalg::LinalgOp op) {
    IRMapping tiles;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!op.payloadUsesValueFromOperand(&operand))
        continue;
      Value tile = elementwiseOperand(b, op, operand);
      if (!tile)
        return nullptr;
      tiles.map(op.getMatchingBlockArgument(&operand), tile);
    }
    auto tileOf = [&](Value scalar) { return spread(b, tiles.lookupOrDefault(scalar)); };
    for (Operation &scalar : op.getBlock()->without_terminator()) {
      if (isa<arith::ConstantOp>(scalar)) {
        b.clone(scalar, tiles);
        continue;
      }
      if (!OpTrait::hasElementwiseMappableTraits(&scalar)) {
        scalar.emitError("this op has no form on vectors");
        return nullptr;
      }
      SmallVector<Value> operands = llvm::map_to_vector(scalar.getOperands(), tileOf);
      Operation *wide = b.clone(scalar, tiles);
      wide->setOperands(operands);
      for (Value result : wide->getResults())
        result.setType(VectorType::get({m, n}, result.getType()));
    }
    return tileOf(op.getBlock()->getTerminator()->getOperand(0));
  }

  scf::ForallOp workgroups;
  int64_t m, n, k;
  DenseMap<Value, Value> vectors;
};

struct VectorizeTiles : SimplePass<VectorizeTiles, vector::VectorDialect, affine::AffineDialect,
                                   tensor::TensorDialect> {
  static constexpr auto name = "lh-vectorize-tiles";
  static constexpr auto summary = "Turn each workgroup's linalg ops into ops on whole tiles";
  ListOption<int64_t> tile{*this, "tile", llvm::cl::desc("The tile's m, n and k")};

  LogicalResult run(Operation *root) {
    if (tile.size() != 3 || *llvm::min_element(tile) < 1)
      return root->emitError("'tile' takes three positive sizes: m, n and k");
    if (failed(rewriteEach<scf::ForallOp>(
            root, [&](scf::ForallOp loop) { return TileVectorizer(loop, tile).run(); })))
      return failure();
    IRRewriter rewriter(root->getContext());
    (void)runRegionDCE(rewriter, root->getRegions());
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createVectorizeTiles() { return std::make_unique<VectorizeTiles>(); }

} // namespace lh
