// Packing widens an operand to the type of the sums, and lays it out in the order of use. Of b it
// takes a whole cache tile, in panels as wide as the register tile; of a, the rows of one.

#include "compiler/cpu/Passes.h"

namespace lh::cpu {
namespace {

class Packer {
public:
  Packer(vector::ContractionOp product, Nest nest, unsigned side, int64_t lanes)
      : product(product), nest(nest), side(side), lanes(lanes),
        read(readOf(product->getOperand(side))), transposed(isTransposed(product, side)),
        element(getElementTypeOrSelf(product.getType())),
        size(cast<VectorType>(product.getType()).getDimSize(side)), depth(Nest::spanOf(nest.depth)),
        b(read.getLoc(), read) {}

  void run() {
    Position packed = side == 0 ? packA() : packB();
    b.setInsertionPoint(product);
    bool asBefore = side == 0 || !transposed;
    Value tile = readTile(b, packed,
                          asBefore ? read.getVectorType().getShape() : ArrayRef<int64_t>{1, size});
    markInBounds(tile.getDefiningOp<vector::TransferReadOp>());
    Operation *old = product->getOperand(side).getDefiningOp();
    product->setOperand(side, tile);
    if (old != read)
      old->erase();
    read.erase();
    if (!asBefore) {
      SmallVector<AffineMap> maps = product.getIndexingMapsArray();
      maps[1] = maps[1].getSubMap({1, 0});
      product.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
    }
  }

private:
  Value allocate(ArrayRef<int64_t> shape) {
    auto entry = ImplicitLocOpBuilder::atBlockBegin(
        b.getLoc(), product->getParentOfType<scf::ForallOp>().getBody());
    return memref::AllocOp::create(entry, MemRefType::get(shape, element));
  }

  Int sinceStart(Value index, scf::ForOp loop) { return Int{&b, index} - loop.getLowerBound(); }

  Value enterCopy(scf::ForOp like, int64_t step) {
    return enterLoop(b, "copy", like.getLowerBound(), like.getUpperBound(), step,
                     Nest::spanOf(like))
        .getInductionVar();
  }

  Value readAt(Value row, Value column, ArrayRef<int64_t> shape) {
    Position from{read.getBase(), read.getIndices().drop_back(2)};
    from.indices.append({row, column});
    Value tile = readTile(b, from, shape);
    tile.getDefiningOp<vector::TransferReadOp>().setInBoundsAttr(
        b.getBoolArrayAttr({shape[0] == 1, shape[1] == 1}));
    return widen(b, tile, element);
  }

  Position packA() {
    Value row = nest.rows.getInductionVar();
    // The extra line keeps the rows out of each other's cache sets.
    int64_t line = cacheLineBytes * 8 / element.getIntOrFloatBitWidth();
    Value packed =
        allocate(transposed ? ArrayRef<int64_t>{roundUp(depth, line), roundUp(size, lanes)}
                            : ArrayRef<int64_t>{size, roundUp(depth, line) + line});
    auto placeOf = [&](Value k) -> Position {
      Value zero = indexConstant(b, 0), within = sinceStart(k, nest.depth);
      return {packed, {transposed ? within : zero, transposed ? zero : within}};
    };
    b.setInsertionPoint(nest.columns);
    Value k = enterCopy(nest.depth, transposed ? 1 : lanes);
    Value tile = transposed ? readAt(k, row, {1, size}) : readAt(row, k, {size, lanes});
    markInBounds(writeTile(b, tile, placeOf(k)));
    b.setInsertionPoint(product);
    return placeOf(nest.depth.getInductionVar());
  }

  Position packB() {
    // The extra row keeps the panels out of each other's cache sets.
    Value packed = allocate({Nest::spanOf(nest.columns) / size, roundUp(depth, lanes) + 1, size});
    auto placeOf = [&](Value k, Value column, bool startsPanel) -> Position {
      Int within = sinceStart(column, nest.columns);
      return {packed,
              {within / size, sinceStart(k, nest.depth),
               startsPanel ? indexConstant(b, 0) : (within % size).value}};
    };
    // The bounds of the inner loops are known outside the outer one.
    for (Value bound : {nest.columns.getLowerBound(), nest.columns.getUpperBound()})
      hoist(bound);
    b.setInsertionPoint(nest.rows);
    if (transposed) {
      Value column = enterCopy(nest.columns, lanes), k = enterCopy(nest.depth, lanes);
      Value tile = vector::TransposeOp::create(b, readAt(column, k, {lanes, lanes}),
                                               ArrayRef<int64_t>{1, 0});
      markInBounds(writeTile(b, tile, placeOf(k, column, false)));
    } else {
      Value k = enterCopy(nest.depth, 1), column = enterCopy(nest.columns, size);
      Value tile = readAt(k, column, {1, size});
      markInBounds(writeTile(b, tile, placeOf(k, column, true)));
    }
    b.setInsertionPoint(product);
    return placeOf(nest.depth.getInductionVar(), nest.columns.getInductionVar(), true);
  }

  void hoist(Value value) {
    Operation *op = value.getDefiningOp();
    if (!op || !nest.rows->isProperAncestor(op))
      return;
    for (Value operand : op->getOperands())
      hoist(operand);
    op->moveBefore(nest.rows);
  }

  vector::ContractionOp product;
  Nest nest;
  unsigned side;
  int64_t lanes;
  vector::TransferReadOp read;
  bool transposed;
  Type element;
  /// Of the register tile along m or n, and of the cache tile along k.
  int64_t size, depth;
  ImplicitLocOpBuilder b;
};

struct Pack : SimplePass<Pack> {
  static constexpr auto name = "lh-cpu-pack";
  static constexpr auto summary = "Copy an operand's tiles to scratch, in the order of their use";
  Option<std::string> operand{*this, "operand", llvm::cl::desc("a or b")};
  Option<int64_t> lanes{*this, "lanes", llvm::cl::desc("Sums in a register"), llvm::cl::init(8)};

  LogicalResult run(Operation *root) {
    return rewriteEach<vector::ContractionOp>(root, [&](vector::ContractionOp op) -> LogicalResult {
      if ((operand != "a" && operand != "b") || lanes < 1 ||
          cast<VectorType>(op.getType()).getDimSize(1) % lanes != 0)
        return op.emitError("'operand' takes a or b, and 'lanes' must divide the tile's columns");
      FailureOr<Nest> nest = Nest::around(op);
      if (succeeded(nest))
        Packer(op, *nest, operand == "b", lanes).run();
      return nest;
    });
  }
};

} // namespace

std::unique_ptr<Pass> createPack() { return std::make_unique<Pack>(); }

} // namespace lh::cpu
