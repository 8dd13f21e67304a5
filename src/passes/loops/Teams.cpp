#include "passes/Combiners.h"
#include "passes/Int.h"
#include "passes/loops/Steps.h"

namespace lh::loops {
namespace {

class TeamBuilder {
public:
  TeamBuilder(scf::ParallelOp rows, const Sharing &sharing)
      : rows(rows), sharing(sharing), team(sharing.team),
        b(ImplicitLocOpBuilder::atBlockBegin(rows.getLoc(), rows.getBody())),
        item{&b, gpu::ThreadIdOp::create(b, gpu::Dimension::x)},
        member(item / team.stride % team.size),
        rowStores(llvm::to_vector(rows.getBody()->getOps<memref::StoreOp>())) {}

  LogicalResult share(scf::ForOp inner) {
    std::optional<Combiners> combiners = Combiners::of(*inner.getBody(), inner.getRegionIterArgs());
    scf::ForOp outer = inner;
    while (auto parent = dyn_cast<scf::ForOp>(outer->getParentOp()))
      outer = parent;
    std::optional<int64_t> trips = getConstantIntValue(inner.getUpperBound());
    if (!combiners || outer->getParentOp() != rows || !isZeroInteger(inner.getLowerBound()) ||
        !isOneInteger(inner.getStep()) || trips.value_or(1) % sharing.chunk != 0)
      return inner.emitError("expected a pass along a row whose trips may run in any order, and "
                             "are a whole number of chunks");

    b.setInsertionPoint(outer);
    SmallVector<Value> start(outer.getInitArgs());
    outer.getInitArgsMutable().assign(combiners->startOfShare(b, start));
    auto uses = llvm::to_vector(llvm::make_pointer_range(outer->getUses()));
    b.setInsertionPointAfter(outer);
    SmallVector<Value> results =
        combiners->finish(b, start, combineMembers(*combiners, outer.getResults()));
    for (OpOperand *use : uses)
      use->set(results[cast<OpResult>(use->get()).getResultNumber()]);
    takeChunks(inner, trips);
    return success();
  }

  /// All members know a row's own results; one of them stores these.
  void finish() {
    for (memref::StoreOp store : rowStores) {
      b.setInsertionPoint(store);
      emitIf(b, member.below(1), [&] { store->moveBefore(&*b.getInsertionPoint()); });
    }
    rows->setAttr(teamAttribute, b.getDenseI64ArrayAttr({team.size, team.stride}));
  }

  SmallVector<scf::ForOp> chunks;

private:
  SmallVector<Value> runChunk(scf::ForOp original, Int first, ValueRange carried) {
    if (sharing.chunk == 1) {
      IRMapping mapping;
      mapping.map(original.getInductionVar(), first.value);
      mapping.map(original.getRegionIterArgs(), carried);
      for (Operation &op : original.getBody()->without_terminator())
        b.clone(op, mapping);
      return llvm::map_to_vector(original.getYieldedValues(),
                                 [&](Value value) { return mapping.lookupOrDefault(value); });
    }
    Value end = first + sharing.chunk;
    auto chunk = cast<scf::ForOp>(b.clone(*original));
    chunk.setLowerBound(first);
    chunk.setUpperBound(end);
    chunk.getInitArgsMutable().assign(carried);
    chunks.push_back(chunk);
    return chunk.getResults();
  }

  void takeChunks(scf::ForOp loop, std::optional<int64_t> trips) {
    b.setInsertionPoint(loop);
    int64_t round = team.size * sharing.chunk;
    Int first = member * sharing.chunk;
    SmallVector<Value> carried(loop.getInitArgs());
    if (trips && ceilDiv(*trips, round) <= sharing.unroll) {
      for (int64_t done = 0; done + round <= *trips; done += round)
        carried = runChunk(loop, first + done, carried);
      if (*trips % round != 0) {
        Int last = first + *trips / round * round;
        auto branch = scf::IfOp::create(b, loop.getResultTypes(), last.below(*trips), true, true);
        b.setInsertionPointToStart(branch.thenBlock());
        scf::YieldOp::create(b, runChunk(loop, last, carried));
        b.setInsertionPointToStart(branch.elseBlock());
        scf::YieldOp::create(b, carried);
        carried = branch.getResults();
      }
    } else {
      auto rounds = scf::ForOp::create(b, first.value, loop.getUpperBound(),
                                       indexConstant(b, round), carried, [](auto &&...) {});
      b.setInsertionPointToStart(rounds.getBody());
      scf::YieldOp::create(
          b, runChunk(loop, {&b, rounds.getInductionVar()}, rounds.getRegionIterArgs()));
      carried = rounds.getResults();
    }
    loop.replaceAllUsesWith(carried);
    loop.erase();
  }

  /// In words of 32 bits, which every target can shuffle.
  Value shuffle(Value value, int64_t distance) {
    Type type = value.getType(), word = b.getI32Type();
    auto shuffleWord = [&](Value bits) {
      return gpu::ShuffleOp::create(b, bits, distance, sharing.subgroup, gpu::ShuffleMode::XOR)
          .getShuffleResult();
    };
    if (type.isIndex())
      return arith::IndexCastOp::create(
          b, type, shuffle(arith::IndexCastOp::create(b, b.getI64Type(), value), distance));
    Type integer = b.getIntegerType(type.getIntOrFloatBitWidth());
    Int bits{&b, b.createOrFold<arith::BitcastOp>(integer, value)};
    if (integer == word) {
      bits.value = shuffleWord(bits);
    } else if (integer.isInteger(64)) {
      auto half = [&](Value part) {
        return Int{&b, shuffleWord(arith::TruncIOp::create(b, word, part))}.as(integer);
      };
      Int low = half(bits);
      bits =
          half(bits.with<arith::ShRUIOp>(32)).with<arith::ShLIOp>(32).with<arith::OrIOp>(low.value);
    } else {
      bits.value = arith::TruncIOp::create(b, integer, shuffleWord(bits.as(word)));
    }
    return b.createOrFold<arith::BitcastOp>(type, bits.value);
  }

  /// An element for each work-item. Every combination ends at a barrier, so the next may use it
  /// too.
  Value sharedArray(Type type, size_t number) {
    Value &array = arrays[{type, number}];
    auto top = ImplicitLocOpBuilder::atBlockBegin(b.getLoc(), rows.getBody());
    if (!array)
      array = memref::AllocaOp::create(
          top, MemRefType::get(sharing.workgroup, type, nullptr,
                               b.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup)));
    return array;
  }

  SmallVector<Value> combineSubgroups(const Combiners &combiners, ValueRange values,
                                      int64_t distance) {
    int64_t count = team.size * team.stride / distance;
    SmallVector<Value> shared;
    for (auto [number, value] : llvm::enumerate(values))
      memref::StoreOp::create(b, value, shared.emplace_back(sharedArray(value.getType(), number)),
                              item.value);
    gpu::BarrierOp::create(b);
    Int first = item - (item / distance % count * distance).value;
    auto load = [&](int64_t partner) {
      return llvm::map_to_vector(shared, [&](Value array) -> Value {
        return memref::LoadOp::create(b, array, (first + partner * distance).value);
      });
    };
    SmallVector<Value> all = load(0);
    for (int64_t partner = 1; partner < count; ++partner)
      all = combiners.combine(b, all, load(partner));
    gpu::BarrierOp::create(b);
    return all;
  }

  /// Leaves every member with the same results. It is one op, so that a vectoriser repeats it
  /// whole.
  SmallVector<Value> combineMembers(const Combiners &combiners, ValueRange partial) {
    if (partial.empty() || team.size == 1)
      return partial;
    auto whole = scf::ExecuteRegionOp::create(b, partial.getTypes());
    OpBuilder::InsertionGuard guard(b);
    b.createBlock(&whole.getRegion());
    SmallVector<Value> values(partial);
    int64_t distance = team.stride, end = team.size * team.stride;
    for (; distance < std::min(end, sharing.subgroup); distance *= 2)
      values = combiners.combine(b, values, llvm::map_to_vector(values, [&](Value value) {
                                   return shuffle(value, distance);
                                 }));
    if (distance < end)
      values = combineSubgroups(combiners, values, distance);
    scf::YieldOp::create(b, values);
    return whole.getResults();
  }

  scf::ParallelOp rows;
  const Sharing &sharing;
  Team team;
  ImplicitLocOpBuilder b;
  /// The work-item's number in its workgroup, and in its team.
  Int item, member;
  /// Found first, because unrolling puts stores of columns beside them.
  SmallVector<memref::StoreOp> rowStores;
  DenseMap<std::pair<Type, size_t>, Value> arrays;
};

} // namespace

FailureOr<SmallVector<scf::ForOp>> shareColumns(scf::ParallelOp rows, ArrayRef<scf::ForOp> columns,
                                                const Sharing &sharing) {
  auto [size, stride] = sharing.team;
  if (!llvm::all_of(std::array{size, stride, sharing.workgroup, sharing.subgroup},
                    llvm::isPowerOf2_64) ||
      size * stride > sharing.workgroup || sharing.subgroup > sharing.workgroup)
    return rows.emitError(
        "expected powers of two, and a workgroup that holds a team and a subgroup");
  TeamBuilder builder(rows, sharing);
  for (scf::ForOp loop : columns)
    if (failed(builder.share(loop)))
      return failure();
  if (size > 1)
    builder.finish();
  return builder.chunks;
}

} // namespace lh::loops
