// A pass down columns whose results stay in registers takes only a few lines from each row, and
// memory is slow to give those. With the results on the stack, it can read whole pages.
#include "passes/Int.h"
#include "passes/loops/Slices.h"
#include "passes/loops/Steps.h"

namespace lh::loops {
namespace {

class StripBuilder {
public:
  StripBuilder(scf::ParallelOp rows, scf::ForOp pass, int64_t strip)
      : rows(rows), pass(pass), b(rows.getLoc(), rows), strip(strip) {}

  Nest run(int64_t together) {
    enterStrips();
    forEachColumn([&](Int column, IRMapping &mapping) {
      for (Operation &op : llvm::make_range(rows.getBody()->begin(), pass->getIterator()))
        b.clone(op, mapping);
      storeCarried(column, mapping, pass.getInitArgs());
    });

    IRMapping corner = place;
    Int trips = indexOf(b, recompute(b, pass.getUpperBound(), corner, rows));
    Int whole = trips / together * together;
    sweep(indexOf(b, 0), whole, together);
    if (!trips.known() || trips.known() != whole.known())
      sweep(whole, trips, 1);

    forEachColumn([&](Int column, IRMapping &mapping) {
      mapping.map(pass.getResults(), loadCarried(column));
      for (Operation *op = pass->getNextNode(); op->getNextNode(); op = op->getNextNode())
        copy(*op, mapping);
    });
    rows.erase();
    return nest;
  }

private:
  void enterStrips() {
    Int end = indexOf(b, rows.getUpperBound().back());
    strip = std::clamp<int64_t>(end.known().value_or(strip), 1, strip);
    SmallVector<Value> steps(rows.getStep());
    steps.back() = indexConstant(b, strip);
    nest.rows = scf::ParallelOp::create(b, rows.getLowerBound(), rows.getUpperBound(), steps);
    b.setInsertionPointToStart(nest.rows.getBody());
    place.map(rows.getInductionVars(), nest.rows.getInductionVars());
    columns = end.known() && *end.known() % strip == 0
                  ? indexOf(b, strip)
                  : (end - nest.rows.getInductionVars().back()).min(strip);
    for (Type type : pass.getResultTypes())
      carried.push_back(memref::AllocaOp::create(b, MemRefType::get(strip, type)));
  }

  void forEachColumn(function_ref<void(Int column, IRMapping &mapping)> body) {
    auto loop = scf::ForOp::create(b, indexConstant(b, 0), columns, indexConstant(b, 1));
    nest.columns.push_back(loop);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    Int column{&b, loop.getInductionVar()};
    IRMapping mapping = place;
    mapping.map(rows.getInductionVars().back(),
                (column + nest.rows.getInductionVars().back()).value);
    body(column, mapping);
  }

  /// What the op takes from before the pass is computed again.
  void copy(Operation &op, IRMapping &mapping) {
    for (Value input : inputsOf(op))
      recompute(b, input, mapping, rows);
    b.clone(op, mapping);
  }

  SmallVector<Value> loadCarried(Int column) {
    return llvm::map_to_vector(carried, [&](Value memory) -> Value {
      return memref::LoadOp::create(b, memory, column.value);
    });
  }

  void storeCarried(Int column, IRMapping &mapping, ValueRange values) {
    for (auto [value, memory] : llvm::zip(values, carried))
      memref::StoreOp::create(b, mapping.lookupOrDefault(value), memory, column.value);
  }

  /// The trips of the pass from `first` to `end`, in their own order.
  void sweep(Int first, Int end, int64_t together) {
    auto loop = scf::ForOp::create(b, first.value, end.value, indexConstant(b, together));
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    forEachColumn([&](Int column, IRMapping &mapping) {
      SmallVector<Value> values = loadCarried(column);
      for (int64_t trip = 0; trip < together; ++trip) {
        mapping.map(pass.getInductionVar(), (Int{&b, loop.getInductionVar()} + trip).value);
        mapping.map(pass.getRegionIterArgs(), values);
        for (Operation &op : pass.getBody()->without_terminator())
          copy(op, mapping);
        values = llvm::map_to_vector(pass.getYieldedValues(), [&](Value value) {
          return recompute(b, value, mapping, rows);
        });
      }
      storeCarried(column, mapping, values);
    });
  }

  scf::ParallelOp rows;
  scf::ForOp pass;
  ImplicitLocOpBuilder b;
  int64_t strip;
  Nest nest;
  /// From the scalar loop's indices to those of the strip's first column.
  IRMapping place;
  /// How many the present strip has.
  Value columns;
  /// For each value that the pass carries, an array with that of each column.
  SmallVector<Value> carried;
};

} // namespace

FailureOr<Nest> sweepStrips(scf::ParallelOp rows, int64_t strip, int64_t together) {
  if (rows.getNumResults() > 0 || !isZeroInteger(rows.getLowerBound().back()) ||
      !isOneInteger(rows.getStep().back()))
    return rows.emitError("expected a loop without results, from 0 in steps of 1");
  auto passes = llvm::to_vector(rows.getOps<scf::ForOp>());
  if (passes.size() != 1 || !isZeroInteger(passes[0].getLowerBound()) ||
      !isOneInteger(passes[0].getStep()) || !passes[0].getStep().getType().isIndex() ||
      dependsOn(passes[0].getUpperBound(), rows.getInductionVars().back()))
    return rows.emitError("expected a single pass, from 0 in steps of 1, as long for each column");
  return StripBuilder(rows, passes[0], strip).run(together);
}

} // namespace lh::loops
