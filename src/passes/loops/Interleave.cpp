// A core reads several streams of memory faster than one, since it prefetches each by itself.
#include "passes/Int.h"
#include "passes/loops/Slices.h"
#include "passes/loops/Steps.h"

#include <numeric>

namespace lh::loops {

/// One loop that does the work of `pass` for each copy of the row.
static void joinPasses(ImplicitLocOpBuilder &b, scf::ForOp pass,
                       MutableArrayRef<IRMapping> copies) {
  SmallVector<Value> start, next;
  for (IRMapping &copy : copies)
    for (Value value : pass.getInitArgs())
      start.push_back(copy.lookupOrDefault(value));
  IRMapping &first = copies.front();
  auto joined = scf::ForOp::create(b, first.lookupOrDefault(pass.getLowerBound()),
                                   first.lookupOrDefault(pass.getUpperBound()),
                                   first.lookupOrDefault(pass.getStep()), start, [](auto &&...) {});
  joined.setUnsignedCmp(pass.getUnsignedCmp());
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(joined.getBody());
  for (IRMapping &copy : copies) {
    copy.map(pass.getInductionVar(), joined.getInductionVar());
    copy.map(pass.getRegionIterArgs(),
             joined.getRegionIterArgs().slice(next.size(), pass.getNumResults()));
    copy.map(pass.getResults(), joined.getResults().slice(next.size(), pass.getNumResults()));
    for (Operation &op : pass.getBody()->without_terminator())
      b.clone(op, copy);
    for (Value value : pass.getYieldedValues())
      next.push_back(copy.lookupOrDefault(value));
  }
  scf::YieldOp::create(b, next);
}

/// Into how many equal parts a dimension can be cut, of at most `most`.
static int64_t partsOf(scf::ParallelOp rows, unsigned dimension, int64_t most) {
  std::optional<int64_t> end = getConstantIntValue(rows.getUpperBound()[dimension]),
                         step = getConstantIntValue(rows.getStep()[dimension]);
  if (!end || !step || *end % *step != 0 || !isZeroInteger(rows.getLowerBound()[dimension]))
    return 1;
  return std::gcd(most, *end / *step);
}

static void interleaveAlong(scf::ParallelOp rows, unsigned dimension, int64_t count) {
  if (count == 1)
    return;
  int64_t apart = *getConstantIntValue(rows.getUpperBound()[dimension]) / count;
  ImplicitLocOpBuilder b(rows.getLoc(), rows);
  rows.getUpperBoundMutable().slice(dimension, 1).assign(indexConstant(b, apart));

  auto originals = llvm::to_vector(llvm::make_pointer_range(rows.getBody()->without_terminator()));
  b.setInsertionPoint(rows.getBody()->getTerminator());
  Value row = rows.getInductionVars()[dimension];
  SmallVector<IRMapping, 0> copies(count);
  for (auto [number, copy] : llvm::enumerate(copies))
    copy.map(row, (Int{&b, row} + int64_t(number) * apart).value);
  for (Operation *op : originals) {
    auto pass = dyn_cast<scf::ForOp>(op);
    if (pass && llvm::none_of(op->getOperands().take_front(pass.getNumControlOperands()),
                              [&](Value bound) { return dependsOn(bound, row); })) {
      joinPasses(b, pass, copies);
      continue;
    }
    for (IRMapping &copy : copies)
      b.clone(*op, copy);
  }
  for (Operation *op : llvm::reverse(originals))
    op->erase();
}

void interleaveRows(scf::ParallelOp rows, int64_t most) {
  unsigned last = rows.getNumLoops() - 1;
  interleaveAlong(rows, last, partsOf(rows, last, most));
}

void shareTables(scf::ParallelOp rows, int64_t most, int64_t cachedBytes) {
  SmallVector<Access> loads = llvm::filter_to_vector(accessesIn(rows), [&](const Access &access) {
    auto buffer = cast<MemRefType>(access.memory.getType());
    return isa<vector::LoadOp>(access.op) && !access.isLocal() && buffer.hasStaticShape() &&
           buffer.getNumElements() * access.elementBytes() > cachedBytes;
  });
  unsigned best = 0;
  int64_t mostSaved = 0;
  for (auto [dimension, index] : llvm::enumerate(rows.getInductionVars())) {
    int64_t shared = llvm::count_if(
        loads, [&, row = index](const Access &load) { return !dependsOn(load.offset, row); });
    if (int64_t saved = shared * (partsOf(rows, dimension, most) - 1); saved > mostSaved) {
      best = dimension;
      mostSaved = saved;
    }
  }
  if (mostSaved > 0)
    interleaveAlong(rows, best, partsOf(rows, best, most));
}

} // namespace lh::loops
