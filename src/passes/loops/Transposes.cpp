// A tile of each input that lies across the result is turned over onto the stack, in squares that
// fit in registers. The kernel's own work then finds all its operands along its lanes.
#include "passes/Int.h"
#include "passes/loops/Slices.h"
#include "passes/loops/Steps.h"

namespace lh::loops {
namespace {

/// Shuffles within so many bytes are the cheapest.
constexpr int64_t squareRowBytes = 16;

/// Each round interleaves the first half of the vectors with the second.
SmallVector<Value> transposeSquare(ImplicitLocOpBuilder &b, SmallVector<Value> vectors) {
  int64_t side = std::ssize(vectors);
  for (int64_t done = 1; done < side; done *= 2) {
    SmallVector<Value> next;
    for (int64_t i = 0; i < side; ++i) {
      SmallVector<int64_t> mask;
      for (int64_t lane = 0; lane < side; ++lane)
        mask.push_back(lane % 2 * side + i % 2 * side / 2 + lane / 2);
      next.push_back(vector::ShuffleOp::create(b, vectors[i / 2], vectors[(side + i) / 2], mask));
    }
    vectors = next;
  }
  return vectors;
}

class TileBuilder {
public:
  TileBuilder(scf::ParallelOp rows, int64_t side)
      : rows(rows), b(rows.getLoc(), rows), down{side, rows.getNumLoops() - 2},
        across{side, rows.getNumLoops() - 1} {}

  Nest run() {
    SmallVector<Value> steps(rows.getStep());
    for (Side *side : {&down, &across}) {
      side->index = rows.getInductionVars()[side->dimension];
      side->most = std::clamp<int64_t>(endOf(*side).known().value_or(side->most), 1, side->most);
      steps[side->dimension] = indexConstant(b, side->most);
    }
    goesDown = readsOnlyAcross();
    auto swapped = [&](SmallVector<Value> values) {
      if (goesDown)
        std::swap(values[down.dimension], values[across.dimension]);
      return values;
    };
    auto tiles = scf::ParallelOp::create(b, rows.getLowerBound(), swapped(rows.getUpperBound()),
                                         swapped(steps));
    b.setInsertionPointToStart(tiles.getBody());
    place.map(rows.getInductionVars(), swapped(tiles.getInductionVars()));
    for (Side *side : {&down, &across}) {
      Int end = endOf(*side);
      side->size = end.known() && *end.known() % side->most == 0
                       ? indexOf(b, side->most)
                       : (end - place.lookup(side->index)).min(side->most);
    }
    DenseMap<Operation *, Value> turned;
    int64_t stackBytes = 512 << 10;
    for (memref::LoadOp load : rows.getOps<memref::LoadOp>()) {
      std::optional<Access> access = Access::of(load);
      if (!access || !liesAcross(*access))
        continue;
      stackBytes -= down.most * pitch() * access->elementBytes();
      if (stackBytes >= 0)
        turned[load] = turnOver(*access);
    }

    Int row = enterLoop(indexOf(b, 0), down.size, 1);
    for (memref::LoadOp load : rows.getOps<memref::LoadOp>())
      if (turned.contains(load))
        prefetchNextTile(*Access::of(load), row);
    Int column = enterLoop(indexOf(b, 0), across.size, 1);
    IRMapping mapping = at(row, column);
    for (Operation &op : rows.getBody()->without_terminator()) {
      if (turned.contains(&op))
        mapping.map(op.getResult(0),
                    memref::LoadOp::create(b, turned[&op], offsetInTile(row, column)));
      else
        b.clone(op, mapping);
    }
    rows.erase();
    return {tiles, {scf::getForInductionVarOwner(column)}};
  }

private:
  struct Side {
    int64_t most;
    unsigned dimension;
    /// The scalar loop's index, and the size of the present tile.
    Value index, size;
  };

  Int endOf(const Side &side) { return indexOf(b, rows.getUpperBound()[side.dimension]); }

  bool liesAcross(const Access &load) const {
    return stepAlong(load.offset, down.index) == 1 && dependsOn(load.offset, across.index) &&
           stepAlong(load.offset, across.index) != 1 && !load.type.isInteger(1) &&
           std::min(down.most, across.most) * load.elementBytes() >= squareRowBytes;
  }

  bool readsOnlyAcross() const {
    return llvm::all_of(accessesIn(rows), [&](const Access &access) {
      return access.stores || liesAcross(access) || !dependsOn(access.offset, down.index) ||
             !dependsOn(access.offset, across.index);
    });
  }

  Int enterLoop(Value first, Value end, int64_t step) {
    auto loop = scf::ForOp::create(b, first, end, indexConstant(b, step));
    b.setInsertionPointToStart(loop.getBody());
    return {&b, loop.getInductionVar()};
  }

  /// The scalar loop's indices at a place in the tile.
  IRMapping at(Int row, Int column) {
    IRMapping mapping = place;
    mapping.map(down.index, (row + place.lookup(down.index)).value);
    mapping.map(across.index, (column + place.lookup(across.index)).value);
    return mapping;
  }

  Value offsetOf(const Access &load, Int row, Int column) {
    IRMapping mapping = at(row, column);
    return recompute(b, load.offset, mapping, rows);
  }

  /// The rows are a little longer than the tile's, so that they fall on different sets of the
  /// cache.
  int64_t pitch() const { return across.most + 32; }
  Value offsetInTile(Int row, Int column) const { return row * pitch() + column.value; }

  void turnSquares(const Access &load, Value tile, Value height, Value width) {
    OpBuilder::InsertionGuard guard(b);
    int64_t side = squareRowBytes / load.elementBytes();
    Int column = enterLoop(indexOf(b, 0), width, side);
    Int row = enterLoop(indexOf(b, 0), height, side);
    SmallVector<Value> vectors;
    for (int64_t i = 0; i < side; ++i)
      vectors.push_back(vector::LoadOp::create(b, VectorType::get(side, load.type), load.memory,
                                               offsetOf(load, row, column + i)));
    for (auto [i, vector] : llvm::enumerate(transposeSquare(b, vectors)))
      vector::StoreOp::create(b, vector, tile, offsetInTile(row + int64_t(i), column));
  }

  /// Memory would be read only while a tile is turned. So each row of results fetches some of the
  /// input's rows for the tile after it.
  void prefetchNextTile(const Access &load, Int row) {
    const Side &fast = goesDown ? down : across, &slow = goesDown ? across : down;
    Int start{&b, place.lookup(fast.index)};
    Value goesOn = (start + fast.most).below(endOf(fast).value);
    auto choose = [&](Int here, Int wrapped) {
      return Int{&b, arith::SelectOp::create(b, goesOn, here.value, wrapped.value)};
    };
    Int top = choose(indexOf(b, fast.most), indexOf(b, 0) - start.value);
    Int column = choose(indexOf(b, 0), indexOf(b, slow.most));
    if (!goesDown)
      std::swap(top, column);
    int64_t share = ceilDiv(across.most, down.most);
    for (int64_t i = 0; i < share; ++i)
      prefetchLines(b, load, offsetOf(load, top, column + (row * share + i).value),
                    down.most * load.elementBytes());
  }

  void turnElements(const Access &load, Value tile, Value top, Value left, Value right) {
    OpBuilder::InsertionGuard guard(b);
    Int column = enterLoop(left, right, 1);
    Int row = enterLoop(top, down.size, 1);
    Value element = memref::LoadOp::create(b, load.memory, offsetOf(load, row, column));
    memref::StoreOp::create(b, element, tile, offsetInTile(row, column));
  }

  Value turnOver(const Access &load) {
    Value tile = memref::AllocaOp::create(b, MemRefType::get(down.most * pitch(), load.type));
    int64_t side = squareRowBytes / load.elementBytes();
    Value zero = indexOf(b, 0), height = indexOf(b, down.size) / side * side,
          width = indexOf(b, across.size) / side * side;
    turnSquares(load, tile, height, width);
    turnElements(load, tile, height, zero, width);
    turnElements(load, tile, zero, width, across.size);
    return tile;
  }

  scf::ParallelOp rows;
  ImplicitLocOpBuilder b;
  Side down, across;
  /// Whether the tiles follow each other along the rows of the turned inputs, and not of the
  /// result. It pays more to read a page to its end than to write one.
  bool goesDown = false;
  /// From the scalar loop's indices to those of the tile's corner.
  IRMapping place;
};

} // namespace

FailureOr<Nest> tileTransposes(scf::ParallelOp rows, int64_t side) {
  if (rows.getNumLoops() < 2 || rows.getNumResults() > 0 ||
      !llvm::all_of(rows.getLowerBound(), isZeroInteger) ||
      !llvm::all_of(rows.getStep(), isOneInteger))
    return rows.emitError("expected a loop of two or more dimensions, from 0 in steps of 1");
  return TileBuilder(rows, side).run();
}

} // namespace lh::loops
