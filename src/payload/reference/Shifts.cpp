// A softmax subtracts each row's maximum, and any other number would give the same result. So the
// maximum's error, which is the largest of its row, must not count against every element.

#include "payload/reference/Steps.h"

#include <mlir/Dialect/Math/IR/Math.h>

#include <set>

namespace lh::payload::reference {
namespace {

/// When the maximum is off by d, a value gains `added` times d, or a factor of e^(`power` d).
struct Effect {
  int added = 0, power = 0;
  bool operator==(const Effect &) const = default;
};

class Shift {
public:
  /// Whether its effects have all cancelled before anything else is done with them.
  bool cancels(Value maximum) {
    block = maximum.getParentBlock();
    if (!reach(maximum, {.added = 1}))
      return false;
    while (!waiting.empty()) {
      Operation *op = waiting.extract(waiting.begin()).value();
      if (auto generic = dyn_cast<linalg::GenericOp>(op)) {
        if (!passThrough(generic))
          return false;
      } else if (!isa<tensor::DimOp>(op) &&
                 (!isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp, tensor::CastOp>(op) ||
                  !reach(op->getResult(0), effects.lookup(op->getOperand(0))))) {
        return false;
      }
    }
    return true;
  }

private:
  bool reach(Value tensor, Effect effect) {
    if (effect == Effect())
      return true;
    effects[tensor] = effect;
    for (Operation *user : tensor.getUsers()) {
      if (user->getBlock() != block)
        return false;
      waiting.insert(user);
    }
    return true;
  }

  bool passThrough(linalg::GenericOp op) {
    for (OpOperand &operand : op->getOpOperands())
      effects[op.getMatchingBlockArgument(&operand)] = Effect(effects.lookup(operand.get()));
    for (Operation &inner : op.getBody()->without_terminator()) {
      bool touched = inner.getNumRegions() > 0 || llvm::any_of(inner.getOperands(), [&](Value x) {
                       return effects.lookup(x) != Effect();
                     });
      std::optional<Effect> effect = touched ? effectOf(&inner, op) : Effect();
      if (!effect)
        return false;
      for (Value result : inner.getResults())
        effects[result] = *effect;
    }
    return llvm::all_of(op->getResults(), [&](OpResult result) {
      return reach(result, effects.lookup(op.getBody()->getTerminator()->getOperand(
                               result.getResultNumber())));
    });
  }

  /// Nothing if it is of neither form.
  std::optional<Effect> effectOf(Operation *op, linalg::GenericOp parent) const {
    if (op->getNumOperands() == 0)
      return std::nullopt;
    Effect x = effects.lookup(op->getOperand(0)), y = effects.lookup(op->getOperands().back());
    bool sums = x.power == 0 && y.power == 0, products = x.added == 0 && y.added == 0;
    if (isa<arith::ExtFOp, arith::TruncFOp>(op))
      return x;
    if (isa<math::ExpOp>(op) && sums)
      return Effect{.power = x.added};
    if (isa<math::LogOp>(op) && products)
      return Effect{.added = x.power};
    if (isa<arith::MulFOp, arith::DivFOp>(op) && products)
      return Effect{.power = x.power + (isa<arith::MulFOp>(op) ? y.power : -y.power)};
    if (parent.getNumReductionLoops() > 0)
      return products && sumsFromZero(op, parent)
                 ? std::optional(Effect{.power = x.power + y.power})
                 : std::nullopt;
    if (isa<arith::AddFOp, arith::SubFOp>(op) && sums)
      return Effect{.added = x.added + (isa<arith::AddFOp>(op) ? y.added : -y.added)};
    return std::nullopt;
  }

  static bool sumsFromZero(Operation *add, linalg::GenericOp parent) {
    return llvm::any_of(parent.getDpsInitsMutable(), [&](OpOperand &init) {
      return parent.getMatchingYieldValue(&init)->get().getDefiningOp() == add &&
             summationOf(parent, init) && constantIn(init.get()) == 0;
    });
  }

  struct InOrder {
    bool operator()(Operation *x, Operation *y) const { return x->isBeforeInBlock(y); }
  };

  Block *block = nullptr;
  DenseMap<Value, Effect> effects;
  std::set<Operation *, InOrder> waiting;
};

} // namespace

void markShifts(func::FuncOp function) {
  function.walk([](linalg::GenericOp op) {
    if (op.getNumReductionLoops() == 0 || op->getNumResults() == 0 ||
        !op->getResults().drop_front().use_empty())
      return;
    Operation *last = op.getBody()->getTerminator()->getOperand(0).getDefiningOp();
    if (isa_and_present<arith::MaximumFOp, arith::MaxNumFOp>(last) &&
        Shift().cancels(op->getResult(0)))
      last->setAttr(anyShift, UnitAttr::get(op.getContext()));
  });
}

} // namespace lh::payload::reference
