// No lane is ever masked: what is left of a loop gets a narrower vector, or scalars.
#include "passes/Combiners.h"
#include "passes/Int.h"
#include "passes/loops/Lanes.h"
#include "passes/loops/Steps.h"

namespace lh::loops {

/// Halves vectors until scalars are left.
static SmallVector<Value> combineLanes(ImplicitLocOpBuilder &b, const Combiners &combiners,
                                       ValueRange vectors) {
  if (vectors.empty())
    return {};
  int64_t width = cast<VectorType>(vectors.front().getType()).getNumElements();
  if (width == 1)
    return llvm::map_to_vector(
        vectors, [&](Value vector) { return b.createOrFold<vector::ExtractOp>(vector, 0); });
  auto part = [&](int64_t first, int64_t count) {
    return llvm::map_to_vector(vectors, [&](Value vector) -> Value {
      return vector::ExtractStridedSliceOp::create(b, vector, first, count, 1);
    });
  };
  int64_t low = static_cast<int64_t>(llvm::PowerOf2Ceil(width)) / 2;
  SmallVector<Value> first = part(0, low), second = part(low, width - low);
  if (2 * low == width)
    return combineLanes(b, combiners, combiners.combine(b, first, second));
  first = combineLanes(b, combiners, first);
  return combiners.combine(b, first, combineLanes(b, combiners, second));
}

/// The trips of `loop` from `first`, as `count` vectors of `width`; returns what they leave.
static SmallVector<Value> runVectors(ImplicitLocOpBuilder &b, scf::ForOp loop,
                                     const Combiners &combiners, Int first, Int count,
                                     int64_t width, ValueRange start) {
  if (count.known() == 0 || width == 0)
    return start;
  auto runOne = [&](Value index, ValueRange carried) {
    Lanes lanes(b, width, loop.getInductionVar(), index, /*windows=*/false);
    for (auto [scalar, vector] : llvm::zip(loop.getRegionIterArgs(), carried))
      lanes.setVector(scalar, vector);
    return lanes.copy(*loop.getBody());
  };
  auto vectors = llvm::map_to_vector(combiners.startOfShare(b, start), [&](Value value) -> Value {
    return vector::BroadcastOp::create(b, VectorType::get(width, value.getType()), value);
  });
  if (count.known() == 1) {
    vectors = runOne(first, vectors);
  } else {
    auto wide = scf::ForOp::create(b, first.value, (first + (count * width).value).value,
                                   indexConstant(b, width), vectors, [](auto &&...) {});
    b.setInsertionPointToStart(wide.getBody());
    scf::YieldOp::create(b, runOne(wide.getInductionVar(), wide.getRegionIterArgs()));
    b.setInsertionPointAfter(wide);
    vectors = wide.getResults();
  }
  return combiners.finish(b, start, combineLanes(b, combiners, vectors));
}

static LogicalResult vectorizeColumns(scf::ForOp loop, int64_t width) {
  std::optional<Combiners> combiners = Combiners::of(*loop.getBody(), loop.getRegionIterArgs());
  if (!combiners || !isOneInteger(loop.getStep()) || !loop.getStep().getType().isIndex())
    return loop.emitError("expected a loop in steps of 1, whose trips may run in any order");
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Int first = indexOf(b, loop.getLowerBound()),
      trips = indexOf(b, loop.getUpperBound()) - first.value;
  Int count = trips / width, rest = first + (count * width).value;
  SmallVector<Value> carried =
      runVectors(b, loop, *combiners, first, count, width, loop.getInitArgs());
  if (!trips.known()) {
    constexpr int64_t narrow = 8;
    if (width > narrow) {
      Int more = trips % width / narrow;
      carried = runVectors(b, loop, *combiners, rest, more, narrow, carried);
      rest = rest + (more * narrow).value;
    }
    loop.setLowerBound(rest);
    loop.getInitArgsMutable().assign(carried);
    return success();
  }
  loop.replaceAllUsesWith(
      runVectors(b, loop, *combiners, rest, indexOf(b, 1), *trips.known() % width, carried));
  loop.erase();
  return success();
}

static LogicalResult vectorizeRows(scf::ParallelOp loop, int64_t width, bool windows) {
  if (!isZeroInteger(loop.getLowerBound().back()) || !isOneInteger(loop.getStep().back()) ||
      loop.getNumResults() > 0)
    return loop.emitError("expected a loop without results, from 0 in steps of 1");
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Int end = indexOf(b, loop.getUpperBound().back());
  loop.getStepMutable().slice(loop.getNumLoops() - 1, 1).assign(indexConstant(b, width));

  // The scalar code waits in a loop beside this one, until it has been copied.
  OwningOpRef<scf::ParallelOp> scalar = cast<scf::ParallelOp>(b.cloneWithoutRegions(*loop));
  scalar->getRegion().takeBody(loop.getRegion());
  Block *original = scalar->getBody();
  SmallVector<Location> places(loop.getNumLoops(), b.getLoc());
  Block *body = b.createBlock(&loop.getRegion(), {}, original->getArgumentTypes(), places);
  for (auto [before, after] : llvm::zip(original->getArguments().drop_back(), body->getArguments()))
    before.replaceAllUsesWith(after);
  b.setInsertionPoint(scf::ReduceOp::create(b));
  Value index = original->getArguments().back();
  Int first{&b, body->getArguments().back()};

  // SPIR-V has no vectors of 5 to 7 elements. Only a loop without passes leaves a GPU such a rest.
  bool splitsRest = width <= 8 && original->getOps<scf::ForOp>().empty();
  auto runVector = [&](int64_t lanes) {
    int64_t head = splitsRest && lanes > 4 && lanes < 8 ? 4 : lanes;
    Lanes(b, head, index, first, windows).copy(*original);
    if (head < lanes)
      Lanes(b, lanes - head, index, first + head, windows).copy(*original);
  };
  std::optional<int64_t> size = end.known();
  if (size && (*size % width == 0 || *size < width)) {
    runVector(std::min(*size, width));
    return success();
  }
  auto branch =
      scf::IfOp::create(b, (first + (width - 1)).below(end.value), /*withElseRegion=*/true);
  b.setInsertionPoint(branch.thenYield());
  runVector(width);
  b.setInsertionPoint(branch.elseYield());
  if (size) {
    runVector(*size % width);
    return success();
  }
  auto rest = scf::ForOp::create(b, first.value, end.value, indexConstant(b, 1));
  b.setInsertionPointToStart(rest.getBody());
  IRMapping mapping;
  mapping.map(index, rest.getInductionVar());
  for (Operation &op : original->without_terminator())
    b.clone(op, mapping);
  return success();
}

LogicalResult vectorize(Operation *loop, int64_t width, bool windows) {
  if (!isa<scf::ForOp, scf::ParallelOp>(loop))
    return loop->emitError("expected an scf.for or an scf.parallel");
  if (width == 1)
    return success();
  if (auto rows = dyn_cast<scf::ParallelOp>(loop))
    return vectorizeRows(rows, width, windows);
  return vectorizeColumns(cast<scf::ForOp>(loop), width);
}

} // namespace lh::loops
