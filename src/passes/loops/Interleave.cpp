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

void interleaveRows(scf::ParallelOp rows, int64_t most) {
  std::optional<int64_t> end = getConstantIntValue(rows.getUpperBound().back()),
                         step = getConstantIntValue(rows.getStep().back());
  if (!end || !step || *end % *step != 0 || !isZeroInteger(rows.getLowerBound().back()))
    return;
  int64_t count = std::gcd(most, *end / *step), apart = *end / count;
  if (count == 1)
    return;
  ImplicitLocOpBuilder b(rows.getLoc(), rows);
  rows.getUpperBoundMutable().slice(rows.getNumLoops() - 1, 1).assign(indexConstant(b, apart));

  auto originals = llvm::to_vector(llvm::make_pointer_range(rows.getBody()->without_terminator()));
  b.setInsertionPoint(rows.getBody()->getTerminator());
  Value row = rows.getInductionVars().back();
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

} // namespace lh::loops
