#include "passes/views/GroupTiles.h"

#include "passes/Retile.h"

namespace lh {
namespace {

/// Looks for the rows of one tile. All numbers have 32 bits.
class Search {
public:
  Search(ImplicitLocOpBuilder &b, const Grouped &groups, Int rows, int64_t height, Int tile)
      : b(b), groups(groups), rows(rows), height(height), tile(tile) {}

  /// The tile's group, its first row, and the group's end. Past the last tile, all are 0.
  SmallVector<Value> run() {
    State direct = walk([&](Value group, Int) { return Run{number(group), endOf(group)}; });
    auto branch = scf::IfOp::create(b, ValueRange(direct.found).getTypes(), direct.ascends,
                                    /*withElseRegion=*/true);
    b.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(b, direct.found);
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, walk([&](Value, Int start) { return runFrom(start); }).found);
    b.setInsertionPointAfter(branch);
    return branch.getResults();
  }

private:
  /// Rows that take the same matrix, from where the last such run ended.
  struct Run {
    Int group, end;
  };
  struct State {
    Value ascends;
    SmallVector<Value> found;
  };

  Int number(Value value) const { return Int{&b, value}.as(b.getI32Type()); }
  Int number(int64_t value) const { return {&b, intConstant(b, value)}; }
  Int choose(Value condition, Value yes, Value no) const {
    return {&b, arith::SelectOp::create(b, condition, yes, no)};
  }

  ValueRange forEachGroup(ValueRange start,
                          function_ref<SmallVector<Value>(Value, ValueRange)> step) const {
    auto loop = scf::ForOp::create(b, indexConstant(b, 0), indexConstant(b, groups.count()),
                                   indexConstant(b, 1), start);
    b.setInsertionPointToStart(loop.getBody());
    scf::YieldOp::create(b, step(loop.getInductionVar(), loop.getRegionIterArgs()));
    b.setInsertionPointAfter(loop);
    return loop.getResults();
  }

  /// Within the rows that there are.
  Int endOf(Value group) const {
    Int end{&b, memref::LoadOp::create(b, groups.ends, group)};
    Type type = end.value.getType();
    end = end.with<arith::MaxSIOp>(0).min(rows.as(type).value);
    return {&b, b.createOrFold<arith::IndexCastUIOp>(b.getI32Type(), end.as(b.getIndexType()))};
  }

  /// The slow way, for ends in any order.
  Run runFrom(Int start) const {
    ValueRange found = forEachGroup({number(int64_t{0}), rows}, [&](Value group, ValueRange state) {
      Int end = endOf(group), passed{&b, state[0]};
      Value isLater = start.below(end.value);
      return SmallVector<Value>{choose(isLater, passed, passed + 1),
                                choose(isLater, end.min(state[1]), state[1])};
    });
    return {number(found[0]).min(groups.count() - 1), number(found[1])};
  }

  State walk(function_ref<Run(Value, Int)> runOf) const {
    Value zero = number(int64_t{0});
    ValueRange last = forEachGroup(
        {zero, tile, intConstant(b, 1, 1), zero, zero, zero}, [&](Value step, ValueRange state) {
          // `wanted` counts tiles from this run's first, and wraps once the tile is found.
          Int start{&b, state[0]}, wanted{&b, state[1]};
          auto [group, end] = runOf(step, start);
          Value descends = end.below(start.value);
          Int tiles = (end - start.value).ceilDiv(height);
          Value isHere = wanted.below(tiles.value);
          return SmallVector<Value>{end,
                                    wanted - tiles.value,
                                    choose(descends, intConstant(b, 0, 1), state[2]),
                                    choose(isHere, group, state[3]),
                                    choose(isHere, wanted * height + start.value, state[4]),
                                    choose(isHere, end, state[5])};
        });
    return {last[2], last.drop_front(3)};
  }

  ImplicitLocOpBuilder &b;
  const Grouped &groups;
  Int rows;
  int64_t height;
  Int tile;
};

} // namespace

void tileByGroup(scf::ForallOp tiles, vector::ContractionOp product, const Grouped &groups) {
  accessWholeMatrices(tiles);
  auto store = *tiles.getOps<vector::TransferWriteOp>().begin();
  int64_t height = store.getVectorType().getDimSize(0);

  ImplicitLocOpBuilder b(tiles.getLoc(), tiles);
  Int rows = sizeOf(b, store.getBase(), 0);
  // Every group but the last may end in a tile of its own.
  SmallVector<OpFoldResult> ends = tiles.getMixedUpperBound();
  ends[0] = getAsOpFoldResult(
      ((rows.ceilDiv(height) + (groups.count() - 1)).min(rows.value) * height).value);
  SmallVector<Value> dynamicEnds;
  SmallVector<int64_t> staticEnds;
  dispatchIndexOpFoldResults(ends, dynamicEnds, staticEnds);
  tiles.getDynamicUpperBoundMutable().assign(dynamicEnds);
  tiles.setStaticUpperBound(staticEnds);

  Block *body = tiles.getBody();
  Operation *first = &body->front();
  b.setInsertionPoint(first);
  Value row = tiles.getInductionVar(0);
  Type word = b.getI32Type();
  auto found = llvm::map_to_vector(
      Search(b, groups, rows.as(word), height, Int{&b, row}.as(word) / height).run(),
      [&](Value value) { return Int{&b, value}.as(b.getIndexType()); });
  Int group = found[0], start = found[1], end = found[2];

  auto branch = scf::IfOp::create(b, start.below(end.value), /*withElseRegion=*/false);
  branch.thenBlock()->getOperations().splice(branch.thenBlock()->begin(), body->getOperations(),
                                             first->getIterator(),
                                             body->getTerminator()->getIterator());
  // Where one tile holds all rows, their index has been folded to 0.
  for (auto transfer : collect<VectorTransferOpInterface>(branch)) {
    bool isB = transfer == product.getRhs().getDefiningOp();
    if (!isB && transfer.getVectorType().getRank() == 2 &&
        transfer.getVectorType().getDimSize(0) == height &&
        extentOf(transfer.getBase(), 0).most > 1)
      transfer->setOperand(transfer.getIndices().getBeginOperandIndex(), start);
  }
  b.setInsertionPointToStart(branch.thenBlock());
  store.getBaseMutable().assign(FirstRows{store.getBase(), end}.create(b));

  auto read = product.getRhs().getDefiningOp<vector::TransferReadOp>();
  b.setInsertionPoint(read);
  read.replaceAllUsesWith(
      readTile(b, {groups.matrices, {group, read.getIndices()[0], read.getIndices()[1]}},
               read.getVectorType().getShape()));
  read.erase();
}

} // namespace lh
