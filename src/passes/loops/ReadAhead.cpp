// The hardware fetches only a few lines ahead of a stream. That is too few for a kernel that
// computes much between its loads, or that reads several rows of a window in turn.
#include "passes/Int.h"
#include "passes/loops/Slices.h"
#include "passes/loops/Steps.h"

namespace lh::loops {
namespace {

/// An offset as a constant plus multiples of other values.
struct Linear {
  explicit Linear(Value offset) { add(offset, 1); }

  void add(Value term, int64_t factor) {
    Operation *op = term.getDefiningOp();
    if (std::optional<int64_t> number = getConstantIntValue(term)) {
      constant += factor * *number;
    } else if (isa_and_nonnull<arith::AddIOp, arith::SubIOp>(op)) {
      add(op->getOperand(0), factor);
      add(op->getOperand(1), isa<arith::AddIOp>(op) ? factor : -factor);
    } else if (isa_and_nonnull<arith::MulIOp>(op) && getConstantIntValue(op->getOperand(1))) {
      add(op->getOperand(0), factor * *getConstantIntValue(op->getOperand(1)));
    } else {
      factors[term] += factor;
    }
  }

  int64_t constant = 0;
  DenseMap<Value, int64_t> factors;
};

/// Whether it moves forwards through a buffer that may be larger than the cache.
bool isStream(const Access &load, int64_t cachedBytes) {
  auto buffer = cast<MemRefType>(load.memory.getType());
  std::optional<SmallVector<Value>> indices =
      load.op->getParentOfType<LoopLikeOpInterface>().getLoopInductionVars();
  if (!isa<vector::LoadOp>(load.op) || load.isLocal() || !indices)
    return false;
  int64_t step = stepAlong(load.offset, indices->back()).value_or(0);
  return step > 0 && step <= smallStride &&
         (!buffer.hasStaticShape() || buffer.getNumElements() * load.elementBytes() > cachedBytes);
}

} // namespace

void readAhead(scf::ParallelOp rows, int64_t bytes, int64_t cachedBytes) {
  SmallVector<Access> fetched;
  for (const Access &load : accessesIn(rows)) {
    if (!isStream(load, cachedBytes))
      continue;
    Linear own(load.offset);
    auto sharesLine = [&](const Access &earlier) {
      Linear other(earlier.offset);
      return earlier.memory == load.memory && other.factors == own.factors &&
             earlier.op->getBlock()->findAncestorOpInBlock(*load.op) &&
             std::abs(other.constant - own.constant) * load.elementBytes() < lineBytes;
    };
    if (llvm::any_of(fetched, sharesLine))
      continue;
    fetched.push_back(load);
    ImplicitLocOpBuilder b(load.op->getLoc(), load.op);
    prefetchLines(b, load, Int{&b, load.offset} + bytes / load.elementBytes(), load.bytes());
  }
}

} // namespace lh::loops
