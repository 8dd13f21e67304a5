// No lane is ever masked: what is left of a loop gets a narrower vector, or scalars.
#include "passes/Combiners.h"
#include "passes/Int.h"
#include "passes/loops/Inside.h"
#include "passes/loops/Lanes.h"
#include "passes/loops/Steps.h"

#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::loops {

static SmallVector<Value> lanesOf(ImplicitLocOpBuilder &b, ValueRange vectors, int64_t first,
                                  int64_t count) {
  return llvm::map_to_vector(vectors, [&](Value vector) -> Value {
    return vector::ExtractStridedSliceOp::create(b, vector, first, count, 1);
  });
}

static SmallVector<Value> broadcastAll(ImplicitLocOpBuilder &b, ValueRange scalars, int64_t width) {
  return llvm::map_to_vector(scalars, [&](Value value) -> Value {
    return vector::BroadcastOp::create(b, VectorType::get(width, value.getType()), value);
  });
}

/// Halves vectors until scalars are left.
static SmallVector<Value> combineLanes(ImplicitLocOpBuilder &b, const Combiners &combiners,
                                       ValueRange vectors) {
  if (vectors.empty())
    return {};
  int64_t width = cast<VectorType>(vectors.front().getType()).getNumElements();
  if (width == 1)
    return llvm::map_to_vector(
        vectors, [&](Value vector) { return b.createOrFold<vector::ExtractOp>(vector, 0); });
  int64_t low = static_cast<int64_t>(llvm::PowerOf2Ceil(width)) / 2;
  SmallVector<Value> first = lanesOf(b, vectors, 0, low),
                     second = lanesOf(b, vectors, low, width - low);
  if (2 * low == width)
    return combineLanes(b, combiners, combiners.combine(b, first, second));
  first = combineLanes(b, combiners, first);
  return combiners.combine(b, first, combineLanes(b, combiners, second));
}

/// An exponential's formula needs the registers that a wide sum would wait in.
static bool sumsExponentials(scf::ForOp loop) {
  return loop.getNumResults() == 1 && loop.getYieldedValues()[0].getDefiningOp<arith::AddFOp>() &&
         !loop.getOps<math::ExpOp>().empty();
}

/// The trips of `loop` from `first`, as `count` vectors of `width`; returns what they leave.
static SmallVector<Value> runVectors(ImplicitLocOpBuilder &b, scf::ForOp loop,
                                     const Combiners &combiners, Int first, Int count,
                                     Vectors shape, ValueRange start) {
  int64_t width = shape.width, kept = width;
  if (count.known() == 0 || width == 0)
    return start;
  if (sumsExponentials(loop))
    while (shape.sumWidth > 0 && kept > shape.sumWidth && kept % 2 == 0)
      kept /= 2;
  SmallVector<Value> neutral = combiners.startOfShare(b, start);
  auto runOne = [&](Value index, ValueRange carried) {
    Lanes lanes(b, width, loop.getInductionVar(), index, /*windows=*/false);
    SmallVector<Value> vectors =
        kept < width ? broadcastAll(b, neutral, width) : SmallVector<Value>(carried);
    lanes.setVectors(loop.getRegionIterArgs(), vectors);
    vectors = lanes.copy(*loop.getBody());
    for (int64_t half = width / 2; half >= kept; half /= 2) {
      SmallVector<Value> low = lanesOf(b, vectors, 0, half);
      vectors = combiners.combine(b, low, lanesOf(b, vectors, half, half));
    }
    return kept < width ? combiners.combine(b, vectors, carried) : vectors;
  };
  SmallVector<Value> vectors = broadcastAll(b, neutral, kept);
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

static LogicalResult vectorizeColumns(scf::ForOp loop, Vectors shape) {
  int64_t width = shape.width;
  std::optional<Combiners> combiners = Combiners::of(*loop.getBody(), loop.getRegionIterArgs());
  if (!combiners || !isOneInteger(loop.getStep()) || !loop.getStep().getType().isIndex())
    return loop.emitError("expected a loop in steps of 1, whose trips may run in any order");
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Int first = indexOf(b, loop.getLowerBound()),
      trips = indexOf(b, loop.getUpperBound()) - first.value;
  Int count = trips / width, rest = first + (count * width).value;
  SmallVector<Value> carried =
      runVectors(b, loop, *combiners, first, count, shape, loop.getInitArgs());
  if (!trips.known()) {
    constexpr int64_t narrow = 8;
    if (width > narrow) {
      Int more = trips % width / narrow;
      carried = runVectors(b, loop, *combiners, rest, more, {narrow}, carried);
      rest = rest + (more * narrow).value;
    }
    loop.setLowerBound(rest);
    loop.getInitArgsMutable().assign(carried);
    return success();
  }
  loop.replaceAllUsesWith(
      runVectors(b, loop, *combiners, rest, indexOf(b, 1), {*trips.known() % width}, carried));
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

  auto runLanes = [&](int64_t count, Value start) {
    auto code = scf::ExecuteRegionOp::create(b, TypeRange());
    ImplicitLocOpBuilder within(b.getLoc(), b.getContext());
    within.createBlock(&code.getRegion());
    within.setInsertionPoint(scf::YieldOp::create(within));
    Lanes lanes(within, count, index, start, windows);
    lanes.copy(*original);
    splitOffInside(b, code, lanes.insideTests.getArrayRef());
  };
  // SPIR-V has no vectors of 5 to 7 elements. Only a loop without passes leaves a GPU such a rest.
  bool splitsRest = width <= 8 && original->getOps<scf::ForOp>().empty();
  auto runVector = [&](int64_t lanes) {
    int64_t head = splitsRest && lanes > 4 && lanes < 8 ? 4 : lanes;
    runLanes(head, first);
    if (head < lanes)
      runLanes(lanes - head, first + head);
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

LogicalResult vectorize(Operation *loop, Vectors shape) {
  if (!isa<scf::ForOp, scf::ParallelOp>(loop))
    return loop->emitError("expected an scf.for or an scf.parallel");
  if (shape.width == 1)
    return success();
  if (auto rows = dyn_cast<scf::ParallelOp>(loop))
    return vectorizeRows(rows, shape.width, shape.windows);
  return vectorizeColumns(cast<scf::ForOp>(loop), shape);
}

} // namespace lh::loops
