// All of b is packed by a launch of its own, which runs once if b is constant. It keeps its type,
// since a product with few rows waits for memory.

#include "passes/Once.h"
#include "targets/cpu/Passes.h"

namespace lh::cpu {
namespace {

/// Returns panels of `width` columns, each with a row for every k.
Value packWhole(vector::ContractionOp product, Value matrix, int64_t width, int64_t lanes) {
  auto tasks = product->getParentOfType<scf::ForallOp>();
  ImplicitLocOpBuilder b(product.getLoc(), tasks);
  bool transposed = isTransposed(product, 1);
  auto type = cast<MemRefType>(matrix.getType());
  int64_t n = type.getDimSize(!transposed), k = type.getDimSize(transposed);
  Type stored = type.getElementType();
  Value panels = memref::AllocOp::create(
      b, MemRefType::get({ceilDiv(n, width), roundUp(k, lanes), width}, stored));
  auto copy = createWorkgroups(b, {b.getIndexAttr(n)}, {b.getIndexAttr(width)});
  copy->setAttr(kernelSuffixAttribute, b.getStringAttr("_pack_b"));
  copy->setAttr(preparesAttribute, b.getUnitAttr());

  b.setInsertionPoint(copy.getTerminator());
  Int start{&b, copy.getInductionVar(0)}, end = (start + width).min(n), panel = start / width;
  int64_t step = transposed ? lanes : 1;
  auto columns = scf::ForOp::create(b, start, end, indexConstant(b, transposed ? lanes : width));
  b.setInsertionPointToStart(columns.getBody());
  Value column = columns.getInductionVar();
  Value row = enterLoop(b, "copy", indexConstant(b, 0), indexConstant(b, k), step, roundUp(k, step))
                  .getInductionVar();
  Value tile;
  if (transposed) {
    // Only whole registers are transposed.
    Value wide = widen(b, readTile(b, {matrix, {column, row}}, {lanes, lanes}),
                       getElementTypeOrSelf(product.getType()));
    tile = vector::TransposeOp::create(b, wide, ArrayRef<int64_t>{1, 0});
    if (getElementTypeOrSelf(tile) != stored)
      tile = arith::TruncFOp::create(b, VectorType::get({lanes, lanes}, stored), tile);
  } else {
    tile = readTile(b, {matrix, {row, column}}, {1, width});
  }
  markInBounds(writeTile(b, tile, {panels, {panel, row, Int{&b, column} - start.value}}));
  return panels;
}

/// Each row of register tiles asks for its share, so that memory is never idle. The last step asks
/// for the first of the next tile.
void prefetchNextStep(ImplicitLocOpBuilder &b, Nest nest, Value panels, Value panel, int64_t k) {
  auto type = cast<MemRefType>(panels.getType());
  int64_t height = nest.rows.getConstantStep()->getSExtValue(), depth = Nest::spanOf(nest.depth);
  int64_t pace = ceilDiv(type.getDimSize(2), Nest::spanOf(nest.rows) / height),
          line = cacheLineBytes * 8 / type.getElementTypeBitWidth();
  auto tripOf = [&](scf::ForOp loop) {
    return Int{&b, loop.getInductionVar()} - loop.getLowerBound();
  };
  Int start = tripOf(nest.rows) / height * (depth * pace);
  Int end = indexOf(b, nest.depth.getUpperBound());
  Value goesOn = end.below(k);
  Int ofNextTile = (Int{&b, panel} + Nest::spanOf(nest.columns) / type.getDimSize(2))
                       .min(type.getDimSize(0) - 1);
  Value nextPanel = arith::SelectOp::create(b, goesOn, panel, ofNextTile),
        nextRow = arith::SelectOp::create(b, goesOn, end, end.like(int64_t{0}));
  for (int64_t further = 0; further < pace; further += line)
    memref::PrefetchOp::create(
        b, panels,
        ValueRange{nextPanel, nextRow, tripOf(nest.depth) * pace + (start + further).value},
        /*isWrite=*/false, /*localityHint=*/2, /*isDataCache=*/true);
}

struct PackOnce : SimplePass<PackOnce, affine::AffineDialect, gpu::GPUDialect,
                             memref::MemRefDialect, scf::SCFDialect> {
  static constexpr auto name = "lh-cpu-pack-once";
  static constexpr auto summary = "Copy all of b to panels, in a launch before the product";
  Option<int64_t> lanes{*this, "lanes", llvm::cl::desc("Sums in a register"), llvm::cl::init(8)};
  Option<bool> prefetch{*this, "prefetch", llvm::cl::desc("Prefetch the next K step of a panel")};

  LogicalResult pack(vector::ContractionOp product) {
    FailureOr<Nest> nest = Nest::around(product);
    if (failed(nest))
      return failure();
    vector::TransferReadOp read = readOf(product.getRhs());
    auto type = cast<MemRefType>(read.getShapedType());
    auto sums = cast<VectorType>(product.getType());
    int64_t width = sums.getDimSize(1);
    if (!isa<BlockArgument>(read.getBase()) || type.getRank() != 2 || !type.hasStaticShape() ||
        !isa<FloatType>(type.getElementType()) || lanes < 1 || width % lanes != 0)
      return product.emitError("expected a b of floats that is one matrix of static shape, and "
                               "'lanes' that divide the tile's columns");
    Value panels = packWhole(product, read.getBase(), width, lanes);

    ImplicitLocOpBuilder b(read.getLoc(), product);
    Int panel = Int{&b, nest->columns.getInductionVar()} / width,
        k{&b, nest->depth.getInductionVar()};
    auto row = readTile(b, {panels, {panel, k, indexConstant(b, 0)}}, {1, width})
                   .getDefiningOp<vector::TransferReadOp>();
    markInBounds(row);
    if (prefetch)
      prefetchNextStep(b, *nest, panels, panel, type.getDimSize(isTransposed(product, 1)));
    Value old = product.getRhs();
    product.getRhsMutable().assign(widen(b, row, sums.getElementType()));
    if (old != read)
      old.getDefiningOp()->erase();
    read.erase();
    takeBAcrossK(product);
    return success();
  }

  LogicalResult run(Operation *root) {
    return rewriteEach<vector::ContractionOp>(root, [&](auto product) { return pack(product); });
  }
};

} // namespace

std::unique_ptr<Pass> createPackOnce() { return std::make_unique<PackOnce>(); }

} // namespace lh::cpu
