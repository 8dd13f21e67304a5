// A cache tile is far larger than the registers. So each step of its K loop walks it in register
// tiles, whose sums wait in memory between steps; the last step runs the epilogue on them.

#include "targets/cpu/Steps.h"

#include <mlir/Transforms/RegionUtils.h>

namespace lh::cpu {
namespace {

class Retiler {
public:
  Retiler(vector::ContractionOp product, ArrayRef<int64_t> tile)
      : product(product), tile(tile), b(product.getLoc(), product),
        element(getElementTypeOrSelf(product.getType())) {}

  LogicalResult run() {
    steps = dyn_cast<scf::ForOp>(product->getParentOp());
    task = product->getParentOfType<scf::ForallOp>();
    ArrayRef<int64_t> whole = cast<VectorType>(product.getType()).getShape();
    if (!task || task.getNumResults() > 0 || task.getRank() < 2 || !readOf(product.getLhs()) ||
        !readOf(product.getRhs()) ||
        !llvm::hasSingleElement(task.getOps<vector::TransferWriteOp>()) ||
        whole[0] % tile[0] != 0 || whole[1] % tile[1] != 0)
      return product.emitError("expected a bufferized scf.forall with one store, whose tile is a "
                               "whole number of register tiles");
    auto store = *task.getOps<vector::TransferWriteOp>().begin();
    depth = product.getLhsType().getDimSize(!isTransposed(product, 0));

    b.setInsertionPoint(store);
    out = bufferOf(store);
    Int k = sizeOf(b, bufferOf(readOf(product.getLhs())), isTransposed(product, 0) ? -2 : -1);
    Int first = indexOf(b, 0);
    bool severalSteps = extentOf(k.value).most > depth;
    if (severalSteps) {
      if (getElementTypeOrSelf(out) != element)
        ownSums = memref::AllocOp::create(b, MemRefType::get(whole, element));
      auto loop = scf::ForOp::create(b, first, k, indexConstant(b, depth));
      b.setInsertionPointToStart(loop.getBody());
      first.value = loop.getInductionVar();
    }
    Int end = (first + depth).min(k);
    for (auto [side, role] : {std::pair{0, "rows"}, {1, "columns"}}) {
      Int start = origin(side);
      at[side] = enterLoop(b, role, start, (start + whole[side]).min(sizeOf(b, out, side - 2)),
                           tile[side], whole[side])
                     .getInductionVar();
    }

    Value sums = multiply(first, end);
    if (severalSteps) {
      sums = addEarlierSums(sums, indexOf(b, 0).below(first));
      auto branch = scf::IfOp::create(b, end.below(k), /*withElseRegion=*/true);
      b.setInsertionPoint(branch.thenYield());
      accessSums([&](const Position &place) { return writeTile(b, sums, place); });
      b.setInsertionPoint(branch.elseYield());
    }
    // Canonicalization moves a bias to the start of a product that has no K loop.
    if (Value start = steps ? steps.getInitArgs()[0] : product.getAcc();
        !matchPattern(start, m_AnyZeroFloat()) && !matchPattern(start, m_Zero())) {
      if (!shrink(start))
        return failure();
      sums = add(sums, shrink(start));
    }
    small.map((steps ? steps : product.getOperation())->getResult(0), sums);
    Value result = shrink(store.getVector());
    if (!result)
      return failure();
    writeTile(b, result, positionIn(out, at));
    store.erase();
    return success();
  }

private:
  Int origin(int side) { return {&b, task.getInductionVar(task.getRank() - 2 + side)}; }

  Value bufferOf(VectorTransferOpInterface transfer) {
    return resolveSlices(b, transfer.getBase(), transfer.getIndices()).whole;
  }

  /// With the task's place in the batch in front, as far as the buffer has one.
  Position positionIn(Value buffer, ArrayRef<Value> last) {
    SmallVector<Value> indices = task.getInductionVars();
    indices.truncate(indices.size() - 2);
    llvm::append_range(indices, last);
    return {buffer, llvm::to_vector(
                        ArrayRef(indices).take_back(cast<MemRefType>(buffer.getType()).getRank()))};
  }

  Value multiply(Value first, Value end) {
    auto loop =
        enterLoop(b, "depth", first, end, 1, depth, zeroOf(b, VectorType::get(tile, element)));
    std::array<Value, 2> operands;
    for (unsigned side : {0, 1}) {
      SmallVector<Value> indices = {at[side], loop.getInductionVar()};
      SmallVector<int64_t> shape = {tile[side], 1};
      bool depthFirst = isTransposed(product, side) == (side == 0);
      if (depthFirst) {
        std::swap(indices[0], indices[1]);
        std::swap(shape[0], shape[1]);
      }
      Value read =
          readTile(b, positionIn(bufferOf(readOf(product->getOperand(side))), indices), shape);
      read.getDefiningOp<vector::TransferReadOp>().setInBoundsAttr(
          b.getBoolArrayAttr({depthFirst, !depthFirst}));
      operands[side] = widen(b, read, element);
    }
    scf::YieldOp::create(
        b, vector::ContractionOp::create(b, operands[0], operands[1], loop.getRegionIterArg(0),
                                         product.getIndexingMaps(), product.getIteratorTypes())
               .getResult());
    b.setInsertionPointAfter(loop);
    return loop.getResult(0);
  }

  /// They wait in the output itself, if that has their type.
  VectorTransferOpInterface
  accessSums(function_ref<VectorTransferOpInterface(const Position &)> make) {
    if (!ownSums)
      return make(positionIn(out, at));
    VectorTransferOpInterface transfer =
        make({ownSums, {Int{&b, at[0]} - origin(0), Int{&b, at[1]} - origin(1)}});
    markInBounds(transfer);
    return transfer;
  }

  Value add(Value x, Value y) {
    return element.isInteger() ? arith::AddIOp::create(b, x, y).getResult()
                               : arith::AddFOp::create(b, x, y).getResult();
  }

  Value addEarlierSums(Value sums, Value thereAreSome) {
    auto branch = scf::IfOp::create(b, sums.getType(), thereAreSome, /*withElseRegion=*/true);
    b.setInsertionPointToStart(branch.thenBlock());
    Value earlier = accessSums([&](const Position &place) {
                      return readTile(b, place, tile).getDefiningOp<vector::TransferReadOp>();
                    })->getResult(0);
    scf::YieldOp::create(b, add(sums, earlier));
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, sums);
    b.setInsertionPointAfter(branch);
    return branch.getResult(0);
  }

  /// Where the register tile's part of an epilogue's input lies. A broadcast one has only index 0
  /// along a size of 1.
  Position placeOf(vector::TransferReadOp read) {
    Position from = positionIn(bufferOf(read), at);
    if (read.getVectorType().getShape() == cast<VectorType>(product.getType()).getShape())
      return from;
    for (auto [index, size] :
         llvm::zip(from.indices, cast<MemRefType>(from.whole.getType()).getShape()))
      if (size == 1)
        index = indexConstant(b, 0);
    return from;
  }

  /// The register tile's part of a value of the epilogue; null after an error.
  Value shrink(Value value) {
    auto wide = dyn_cast<VectorType>(value.getType());
    if (!wide || small.contains(value))
      return small.lookupOrDefault(value);
    // A side of 1 is broadcast.
    SmallVector<int64_t> shape(tile.take_back(wide.getRank()));
    for (auto [side, whole] : llvm::zip(shape, wide.getShape()))
      side = whole == 1 ? 1 : side;
    VectorType type = VectorType::get(shape, wide.getElementType());
    Operation *op = value.getDefiningOp();
    if (SplatElementsAttr splat; matchPattern(value, m_Constant(&splat))) {
      small.map(value, arith::ConstantOp::create(b, splat.resizeSplat(type)));
    } else if (auto read = dyn_cast<vector::TransferReadOp>(op)) {
      small.map(value, readTile(b, placeOf(read), shape));
    } else if (isa<vector::BroadcastOp>(op) || op->hasTrait<OpTrait::Elementwise>()) {
      if (!llvm::all_of(op->getOperands(),
                        [&](Value operand) { return shrink(operand) != nullptr; }))
        return nullptr;
      b.clone(*op, small)->getResult(0).setType(type);
    } else {
      return op->emitError("an epilogue may hold only reads, broadcasts and elementwise ops"),
             nullptr;
    }
    return small.lookup(value);
  }

  vector::ContractionOp product;
  ArrayRef<int64_t> tile;
  ImplicitLocOpBuilder b;
  Type element;
  scf::ForallOp task;
  scf::ForOp steps;
  int64_t depth = 0;
  Value out, ownSums;
  /// The register tile's row and column.
  std::array<Value, 2> at;
  IRMapping small;
};

struct RegisterTiles
    : SimplePass<RegisterTiles, affine::AffineDialect, memref::MemRefDialect, scf::SCFDialect> {
  static constexpr auto name = "lh-cpu-register-tiles";
  static constexpr auto summary = "Walk each cache tile in tiles whose sums stay in registers";
  ListOption<int64_t> tile{*this, "tile", llvm::cl::desc("Rows and columns")};

  LogicalResult run(Operation *root) {
    if (failed(rewriteEach<vector::ContractionOp>(
            root, [&](auto op) { return tileForRegisters(op, tile); })))
      return failure();
    IRRewriter rewriter(root->getContext());
    (void)runRegionDCE(rewriter, root->getRegions());
    return success();
  }
};

} // namespace

LogicalResult tileForRegisters(vector::ContractionOp product, ArrayRef<int64_t> tile) {
  if (tile.size() != 2 || *llvm::min_element(tile) < 1)
    return product.emitError("'tile' takes two positive sizes");
  return Retiler(product, tile).run();
}

std::unique_ptr<Pass> createRegisterTiles() { return std::make_unique<RegisterTiles>(); }

} // namespace lh::cpu
