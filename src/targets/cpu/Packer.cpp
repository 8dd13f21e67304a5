#include "targets/cpu/Packer.h"

namespace lh::cpu {

Packer::Packer(vector::ContractionOp product, Nest nest, unsigned side, int64_t lanes, Type element,
               int64_t group)
    : product(product), nest(nest), side(side), lanes(lanes), old(product->getOperand(side)),
      read(readOf(old)), transposed(isTransposed(product, side)), element(element), group(group),
      b(read.getLoc(), read), size(cast<VectorType>(product.getType()).getDimSize(side)),
      depth(ceilDiv(Nest::spanOf(nest.depth), group)) {}

vector::TransferReadOp Packer::run(Value step) {
  Position packed = side == 0 ? packA(step) : packB(step);
  bool isColumn = side == 0 && !transposed;
  auto tile = readTile(b, packed, {isColumn ? size : 1, isColumn ? 1 : size})
                  .getDefiningOp<vector::TransferReadOp>();
  markInBounds(tile);
  return tile;
}

void Packer::eraseOld() {
  if (old.getDefiningOp() != read)
    old.getDefiningOp()->erase();
  read.erase();
}

Value Packer::readAt(Value row, Value column, ArrayRef<int64_t> shape) {
  return widen(b, readOperand(row, column, shape), element);
}

Value Packer::readOperand(Value row, Value column, ArrayRef<int64_t> shape) {
  Position from{read.getBase(), read.getIndices().drop_back(2)};
  from.indices.append({row, column});
  Value tile = readTile(b, from, shape);
  tile.getDefiningOp<vector::TransferReadOp>().setInBoundsAttr(
      b.getBoolArrayAttr({shape[0] == 1, shape[1] == 1}));
  return tile;
}

Position Packer::packA(Value step) {
  Value row = nest.rows.getInductionVar();
  // The extra line keeps the rows out of each other's cache sets.
  int64_t line = cacheLineBytes * 8 / element.getIntOrFloatBitWidth();
  Value packed = allocate(transposed ? ArrayRef<int64_t>{roundUp(depth, line), roundUp(size, lanes)}
                                     : ArrayRef<int64_t>{size, roundUp(depth, line) + line});
  auto placeOf = [&](Value within) -> Position {
    Value zero = indexConstant(b, 0);
    return {packed, {transposed ? within : zero, transposed ? zero : within}};
  };
  b.setInsertionPoint(nest.columns);
  if (std::optional<Windows> windows = Windows::behind(read.getBase())) {
    gatherWindows(*windows, packed);
  } else {
    Value k = enterCopy(nest.depth, (transposed ? 1 : lanes) * group);
    Value tile = transposed ? readAt(k, row, {1, size}) : readAt(row, k, {size, lanes});
    markInBounds(writeTile(b, tile, placeOf(sinceStart(k, nest.depth) / group)));
  }
  b.setInsertionPoint(product);
  return placeOf(step);
}

/// Run by run, from a view with a matrix for each. What a run's last register writes past its end,
/// the next run overwrites.
void Packer::gatherWindows(const Windows &windows, Value packed) {
  auto matrix = cast<MemRefType>(read.getShapedType());
  int64_t length = windows.run();
  Value runs = windows.create(
      b, matrix.clone({matrix.getDimSize(1) / length, matrix.getDimSize(0), length}));
  Value zero = indexConstant(b, 0),
        run = enterLoop(b, "copy", indexOf(b, nest.depth.getLowerBound()) / length,
                        indexOf(b, nest.depth.getUpperBound()) / length, 1, 1)
                  .getInductionVar();
  Int start = sinceStart(Int{&b, run} * length, nest.depth);
  Value column =
      enterLoop(b, "copy", zero, indexConstant(b, length), lanes, length).getInductionVar();
  Value tile = readTile(b, {runs, {run, nest.rows.getInductionVar(), column}}, {size, lanes});
  markInBounds(writeTile(b, widen(b, tile, element), {packed, {zero, start + column}}));
}

Position Packer::packB(Value step) {
  // The extra row keeps the panels out of each other's cache sets.
  Value packed = allocate({Nest::spanOf(nest.columns) / size, roundUp(depth, lanes) + 1, size});
  auto placeOf = [&](Value row, Value column, bool startsPanel) -> Position {
    Int within = sinceStart(column, nest.columns);
    return {packed,
            {within / size, row, startsPanel ? indexConstant(b, 0) : (within % size).value}};
  };
  // The bounds of the inner loops are known outside the outer one.
  for (Value bound : {nest.columns.getLowerBound(), nest.columns.getUpperBound()})
    hoist(bound);
  b.setInsertionPoint(nest.rows);
  if (transposed) {
    Value column = enterCopy(nest.columns, lanes), k = enterCopy(nest.depth, lanes * group);
    Value tile =
        vector::TransposeOp::create(b, readAt(column, k, {lanes, lanes}), ArrayRef<int64_t>{1, 0});
    markInBounds(writeTile(b, tile, placeOf(sinceStart(k, nest.depth) / group, column, false)));
  } else {
    Value k = enterCopy(nest.depth, group), column = enterCopy(nest.columns, size);
    Value tile = readAt(k, column, {1, size});
    markInBounds(writeTile(b, tile, placeOf(sinceStart(k, nest.depth) / group, column, true)));
  }
  b.setInsertionPoint(product);
  return placeOf(step, nest.columns.getInductionVar(), true);
}

Value Packer::allocate(ArrayRef<int64_t> shape) {
  auto entry = ImplicitLocOpBuilder::atBlockBegin(
      b.getLoc(), product->getParentOfType<scf::ForallOp>().getBody());
  return memref::AllocOp::create(entry, MemRefType::get(shape, element));
}

Value Packer::enterCopy(scf::ForOp like, int64_t step) {
  return enterLoop(b, "copy", like.getLowerBound(), like.getUpperBound(), step, Nest::spanOf(like))
      .getInductionVar();
}

void Packer::hoist(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || !nest.rows->isProperAncestor(op))
    return;
  for (Value operand : op->getOperands())
    hoist(operand);
  op->moveBefore(nest.rows);
}

} // namespace lh::cpu
