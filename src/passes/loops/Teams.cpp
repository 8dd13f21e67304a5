// A team takes a row in rounds, in which each member has one chunk. The last rounds are written out
// in every pass, so that their elements can stay in registers. Those before them, if there are any,
// go by in a loop over blocks of rounds.
#include "passes/loops/ShiftedSum.h"
#include "passes/loops/Slices.h"
#include "passes/loops/TeamResults.h"

namespace lh::loops {
namespace {

/// Whether a column past the row's end may be computed, as long as it touches no memory.
bool isHarmless(scf::ForOp pass) {
  return llvm::all_of(pass.getBody()->without_terminator(), [](Operation &op) {
    return Access::of(&op) || (op.getNumRegions() == 0 && isPure(&op));
  });
}

class TeamBuilder {
public:
  TeamBuilder(scf::ParallelOp rows, const Sharing &sharing)
      : rows(rows), sharing(sharing), team(sharing.team),
        round(team.size * team.cluster * sharing.chunk),
        b(ImplicitLocOpBuilder::atBlockBegin(rows.getLoc(), rows.getBody())),
        item{&b, gpu::ThreadIdOp::create(b, gpu::Dimension::x)},
        member(item / team.stride % team.size), results(b, sharing, *rows.getBody(), item),
        rowStores(llvm::to_vector(rows.getBody()->getOps<memref::StoreOp>())) {
    if (team.cluster > 1) {
      Int group{&b, gpu::BlockIdOp::create(b, gpu::Dimension::x)};
      member = group % team.cluster * team.size + member.value;
    }
  }

  /// `later` are the passes after it.
  LogicalResult share(scf::ForOp inner, ArrayRef<scf::ForOp> later) {
    std::optional<Combiners> combiners = Combiners::of(*inner.getBody(), inner.getRegionIterArgs());
    scf::ForOp outer = inner;
    while (auto parent = dyn_cast<scf::ForOp>(outer->getParentOp()))
      outer = parent;
    if (!combiners || outer->getParentOp() != rows || !isZeroInteger(inner.getLowerBound()) ||
        !isOneInteger(inner.getStep()) ||
        getConstantIntValue(inner.getUpperBound()).value_or(1) % sharing.chunk != 0)
      return inner.emitError("expected a pass along a row whose trips may run in any order, and "
                             "are a whole number of chunks");

    b.setInsertionPoint(outer);
    SmallVector<Value> start(outer.getInitArgs());
    outer.getInitArgsMutable().assign(combiners->startOfShare(b, start));
    auto uses = llvm::to_vector(llvm::make_pointer_range(outer->getUses()));
    b.setInsertionPointAfter(outer);
    SmallVector<Value> combined =
        combiners->finish(b, start, results.combine(*combiners, outer.getResults()));
    for (OpOperand *use : uses)
      use->set(combined[cast<OpResult>(use->get()).getResultNumber()]);
    takeRounds(inner, later);
    return success();
  }

  /// All members know a row's own results; one of them stores these.
  void finish() {
    for (memref::StoreOp store : rowStores) {
      b.setInsertionPoint(store);
      emitIf(b, member.below(1), [&] { store->moveBefore(&*b.getInsertionPoint()); });
    }
    rows->setAttr(teamAttribute, b.getDenseI64ArrayAttr({team.size, team.stride}));
    if (team.cluster > 1)
      rows->setAttr(clusterSizeAttribute, b.getI64IntegerAttr(team.cluster));
  }

  SmallVector<scf::ForOp> chunks;

private:
  /// Unless `inside` is null, the column touches memory only where that holds.
  SmallVector<Value> copyColumn(scf::ForOp pass, Value column, ValueRange carried,
                                Value inside = nullptr) {
    IRMapping mapping;
    mapping.map(pass.getInductionVar(), column);
    mapping.map(pass.getRegionIterArgs(), carried);
    for (Operation &op : pass.getBody()->without_terminator()) {
      if (!inside || !Access::of(&op)) {
        b.clone(op, mapping);
        continue;
      }
      auto zeros =
          llvm::map_to_vector(op.getResultTypes(), [&](Type type) { return zeroOf(b, type); });
      auto access = [&] { return SmallVector<Value>(b.clone(op, mapping)->getResults()); };
      mapping.map(op.getResults(), emitOr(inside, access, zeros));
    }
    return llvm::map_to_vector(pass.getYieldedValues(),
                               [&](Value value) { return mapping.lookupOrDefault(value); });
  }

  SmallVector<Value> emitOr(Value condition, function_ref<SmallVector<Value>()> emit,
                            ValueRange otherwise) {
    auto branch = scf::IfOp::create(b, otherwise.getTypes(), condition, true, true);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(b, emit());
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, otherwise);
    return branch.getResults();
  }

  /// The member's chunk of the round that starts at the column `start`.
  SmallVector<Value> runChunk(scf::ForOp pass, Int start, ColumnWork work, ValueRange carried) {
    Int first = start + (member * sharing.chunk).value;
    if (sharing.chunk == 1)
      return work(first, carried);
    auto chunk = scf::ForOp::create(b, first.value, (first + sharing.chunk).value,
                                    indexConstant(b, 1), carried, [](auto &&...) {});
    chunk->setDiscardableAttrs(pass->getDiscardableAttrDictionary());
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(chunk.getBody());
    scf::YieldOp::create(b, work(chunk.getInductionVar(), chunk.getRegionIterArgs()));
    chunks.push_back(chunk);
    return chunk.getResults();
  }

  /// Of a round that may reach past the row's end. Without a branch around all of it, a later pass
  /// can use what this one has loaded.
  SmallVector<Value> runPartialRound(scf::ForOp pass, Int start, ValueRange carried) {
    Value inside = (start + (member * sharing.chunk).value).below(pass.getUpperBound());
    Value guard = isHarmless(pass) ? inside : nullptr;
    auto run = [&] {
      auto work = [&](Value column, ValueRange own) {
        return copyColumn(pass, column, own, guard);
      };
      return runChunk(pass, start, work, carried);
    };
    if (!guard)
      return emitOr(inside, run, carried);
    SmallVector<Value> next = run();
    for (auto [value, before] : llvm::zip(next, carried))
      value = arith::SelectOp::create(b, inside, value, before);
    return next;
  }

  /// The columns before `end`, for this pass and for the later sums that can be taken with it.
  SmallVector<Value> runBlocks(scf::ForOp pass, Int end, ArrayRef<scf::ForOp> later) {
    SmallVector<ShiftedSum> sums;
    SmallVector<Value> start(pass.getInitArgs());
    SmallVector<size_t> sizes;
    for (scf::ForOp other : later)
      if (std::optional<ShiftedSum> sum = ShiftedSum::of(other);
          sum && !online.contains(other) && sum->canJoin(pass)) {
        SmallVector<Value> state = sums.emplace_back(*sum).start(b);
        sizes.push_back(state.size());
        start.append(state);
      }
    auto blocks =
        scf::ForOp::create(b, indexConstant(b, 0), end.value,
                           indexConstant(b, sharing.unroll * round), start, [](auto &&...) {});
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(blocks.getBody());
    auto overBlock = [&](ColumnWork work, ValueRange before) {
      SmallVector<Value> carried(before);
      for (int64_t i = 0; i < sharing.unroll; ++i)
        carried = runChunk(pass, Int{&b, blocks.getInductionVar()} + i * round, work, carried);
      return carried;
    };
    ValueRange carried = blocks.getRegionIterArgs();
    SmallVector<Value> next =
        overBlock([&](Value column, ValueRange own) { return copyColumn(pass, column, own); },
                  carried.take_front(pass.getNumResults()));
    for (auto [sum, size] : llvm::zip(sums, sizes)) {
      online[sum.pass] = blocks.getResults().slice(next.size(), size);
      next.append(sum.advance(b, carried.slice(next.size(), size), sharing.unroll * sharing.chunk,
                              overBlock));
    }
    scf::YieldOp::create(b, next);
    return blocks.getResults().take_front(pass.getNumResults());
  }

  void takeRounds(scf::ForOp pass, ArrayRef<scf::ForOp> later) {
    b.setInsertionPoint(pass);
    Int trips = indexOf(b, pass.getUpperBound());
    int64_t block = sharing.unroll * round;
    Int streamed = (trips.max(1) - 1) / block * block;
    SmallVector<Value> carried(pass.getInitArgs());
    if (online.contains(pass))
      carried = {ShiftedSum::of(pass)->finish(b, online[pass])};
    else if (streamed.known() != 0)
      carried = runBlocks(pass, streamed, later);

    std::optional<int64_t> rest = (trips - streamed.value).known();
    auto work = [&](Value column, ValueRange own) { return copyColumn(pass, column, own); };
    for (int64_t done = 0; done < rest.value_or(block); done += round)
      carried = done + round <= rest.value_or(0) ? runChunk(pass, streamed + done, work, carried)
                                                 : runPartialRound(pass, streamed + done, carried);
    pass.replaceAllUsesWith(carried);
    online.erase(pass);
    pass.erase();
  }

  scf::ParallelOp rows;
  const Sharing &sharing;
  Team team;
  /// The columns of one round.
  int64_t round;
  ImplicitLocOpBuilder b;
  /// The work-item's number in its workgroup, and in its team.
  Int item, member;
  TeamResults results;
  /// Found first, because unrolling puts stores of columns beside them.
  SmallVector<memref::StoreOp> rowStores;
  /// The passes whose blocks an earlier one has taken, with the state that it left.
  DenseMap<Operation *, SmallVector<Value>> online;
};

} // namespace

FailureOr<SmallVector<scf::ForOp>> shareColumns(scf::ParallelOp rows, ArrayRef<scf::ForOp> columns,
                                                const Sharing &sharing) {
  auto [size, stride, cluster] = sharing.team;
  if (!llvm::all_of(std::array{size, stride, cluster, sharing.workgroup, sharing.subgroup},
                    llvm::isPowerOf2_64) ||
      size * stride > sharing.workgroup || sharing.subgroup > sharing.workgroup)
    return rows.emitError(
        "expected powers of two, and a workgroup that holds a team and a subgroup");
  if (cluster > 1 && (size != sharing.workgroup || cluster > sharing.subgroup))
    return rows.emitError(
        "expected a cluster of at most a subgroup's size, in which the team fills "
        "each workgroup");
  TeamBuilder builder(rows, sharing);
  for (size_t i = 0; i < columns.size(); ++i)
    if (failed(builder.share(columns[i], columns.drop_front(i + 1))))
      return failure();
  if (size > 1)
    builder.finish();
  return builder.chunks;
}

} // namespace lh::loops
