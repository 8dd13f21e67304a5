#include "targets/cpu/Extremes.h"

#include "passes/maths/Functions.h"

namespace lh::cpu {

/// The like op that gives it an operand and feeds nothing else; or null.
static Operation *linkBefore(Operation *op) {
  for (Value operand : op->getOperands())
    if (Operation *source = operand.getDefiningOp(); source && source->getName() == op->getName() &&
                                                     source->getBlock() == op->getBlock() &&
                                                     operand.hasOneUse())
      return source;
  return nullptr;
}

/// Each term is taken in where its op stood, so that none has to wait in a register.
static void shortenChain(ArrayRef<Operation *> chain) {
  Operation *first = chain.front();
  ImplicitLocOpBuilder b(first->getLoc(), first);
  maths::RunningExtreme extreme(isa<arith::MaximumFOp>(first), {b, first->getOperand(0)});
  Value before = first->getOperand(0);
  for (Operation *link : chain) {
    b.setInsertionPoint(link);
    extreme.take({b, link->getOperand(link->getOperand(0) == before ? 1 : 0)});
    before = link->getResult(0);
  }
  before.replaceAllUsesWith(extreme.result().get());
  for (Operation *link : llvm::reverse(chain))
    link->erase();
}

void shortenChainsOfExtremes(Operation *root) {
  constexpr size_t shortest = 3;
  SmallVector<Operation *> ops = llvm::filter_to_vector(
      collect<Operation *>(root), llvm::IsaPred<arith::MaximumFOp, arith::MinimumFOp>);
  DenseSet<Operation *> seen;
  for (Operation *last : llvm::reverse(ops)) {
    if (seen.contains(last))
      continue;
    SmallVector<Operation *> chain;
    for (Operation *link = last; link; link = linkBefore(link))
      chain.push_back(link);
    seen.insert_range(chain);
    std::ranges::reverse(chain);
    Type type = getElementTypeOrSelf(last->getResult(0));
    if (chain.size() >= shortest && isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type))
      shortenChain(chain);
  }
}

} // namespace lh::cpu
