#include "passes/attention/Scores.h"

#include <mlir/IR/Matchers.h>

namespace lh::attention {

static std::optional<double> constantOf(Value value) {
  APFloat number(0.0);
  if (matchPattern(value, m_ConstantFloat(&number)))
    return number.convertToDouble();
  return std::nullopt;
}

Scores::Scores(linalg::GenericOp op, ArrayRef<unsigned> queryLoops)
    : op(op), rest(op.getBody()->getTerminator()->getOperand(0)), queryLoops(queryLoops) {
  while (peel()) {
  }
}

/// Takes a mask or a constant factor off `rest`, if it ends in one.
bool Scores::peel() {
  Operation *last = rest.getDefiningOp();
  for (int side = 0; last && side < 2; ++side) {
    if (isa<arith::SelectOp>(last) && constantOf(last->getOperand(2 - side)) == -HUGE_VAL &&
        takeAsLimits(last->getOperand(0), side == 0)) {
      rest = last->getOperand(1 + side);
      return true;
    }
    if (!isa<arith::AddFOp, arith::MulFOp, arith::DivFOp>(last))
      continue;
    Value other = last->getOperand(1 - side);
    double factor = constantOf(other).value_or(0);
    bool scales = factor > 0 && std::isnormal(static_cast<float>(factor));
    if (scales && (isa<arith::MulFOp>(last) || (isa<arith::DivFOp>(last) && side == 0))) {
      scale *= isa<arith::MulFOp>(last) ? factor : 1 / factor;
      rest = last->getOperand(side);
      return true;
    }
    auto mask = isa<arith::AddFOp>(last) ? other.getDefiningOp<arith::SelectOp>() : nullptr;
    for (int seen = 0; mask && seen < 2; ++seen)
      if (constantOf(mask->getOperand(1 + seen)) == 0 &&
          constantOf(mask->getOperand(2 - seen)) == -HUGE_VAL &&
          takeAsLimits(mask.getCondition(), seen == 0)) {
        rest = last->getOperand(side);
        return true;
      }
  }
  return false;
}

/// All of the condition, or nothing of it.
bool Scores::takeAsLimits(Value condition, bool seenIf) {
  size_t count = limits.size();
  std::optional<Movement> before = movement;
  if (addLimits(condition, seenIf))
    return true;
  limits.truncate(count);
  movement = before;
  return false;
}

bool Scores::addLimits(Value condition, bool seenIf) {
  Operation *logic = condition.getDefiningOp();
  if (auto comparison = dyn_cast_if_present<arith::CmpIOp>(logic))
    return addLimit(comparison, seenIf);
  if (isa_and_nonnull<arith::XOrIOp>(logic) && matchPattern(logic->getOperand(1), m_One()))
    return addLimits(logic->getOperand(0), !seenIf);
  bool needsBoth =
      seenIf ? isa_and_nonnull<arith::AndIOp>(logic) : isa_and_nonnull<arith::OrIOp>(logic);
  return needsBoth && addLimits(logic->getOperand(0), seenIf) &&
         addLimits(logic->getOperand(1), seenIf);
}

bool Scores::addLimit(arith::CmpIOp comparison, bool seenIf) {
  using enum arith::CmpIPredicate;
  arith::CmpIPredicate predicate =
      seenIf ? comparison.getPredicate() : arith::invertPredicate(comparison.getPredicate());
  Limit limit{comparison.getLhs(), comparison.getRhs(), 0, predicate == sgt || predicate == slt};
  if (predicate == sle || predicate == slt)
    std::swap(limit.left, limit.right);
  else if (predicate != sge && predicate != sgt)
    return false;
  auto stepAlong = [&](unsigned loop) -> std::optional<int64_t> {
    std::optional<int64_t> left = stepOf(limit.left, loop), right = stepOf(limit.right, loop);
    return left && right ? std::optional(*left - *right) : std::nullopt;
  };

  limit.sign = stepAlong(op.getNumLoops() - 1).value_or(0);
  if (std::abs(limit.sign) != 1)
    return false;
  for (unsigned loop : queryLoops) {
    std::optional<int64_t> step = stepAlong(loop);
    if (step == 0)
      continue;
    if (!step)
      return false;
    Movement own{loop, *step * limit.sign < 0};
    if (movement.value_or(own) != own)
      return false;
    movement = own;
  }
  limits.push_back(limit);
  return true;
}

bool Scores::changesAlong(Value value, unsigned loop) const {
  if (value.getParentBlock() != op.getBody())
    return false;
  if (auto element = dyn_cast<BlockArgument>(value))
    return op.getMatchingIndexingMap(op.getMatchingOpOperand(element)).isFunctionOfDim(loop);
  if (auto index = value.getDefiningOp<linalg::IndexOp>())
    return index.getDim() == loop;
  return llvm::any_of(value.getDefiningOp()->getOperands(),
                      [&](Value operand) { return changesAlong(operand, loop); });
}

std::optional<int64_t> Scores::stepOf(Value integer, unsigned loop) const {
  if (!changesAlong(integer, loop))
    return 0;
  Operation *source = integer.getDefiningOp();
  // In fewer bits, an index may wrap.
  if (!source || (integer.getType().isInteger() && integer.getType().getIntOrFloatBitWidth() < 32))
    return std::nullopt;
  if (isa<linalg::IndexOp>(source))
    return 1;
  if (isa<arith::IndexCastOp, arith::ExtSIOp>(source))
    return stepOf(source->getOperand(0), loop);
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(source))
    return std::nullopt;
  std::optional<int64_t> x = stepOf(source->getOperand(0), loop),
                         y = stepOf(source->getOperand(1), loop),
                         factor = getConstantIntValue(source->getOperand(1));
  if (!x || !y)
    return std::nullopt;
  if (!isa<arith::MulIOp>(source))
    return isa<arith::AddIOp>(source) ? *x + *y : *x - *y;
  constexpr int64_t small = 1 << 12;
  if (factor && std::abs(*factor) < small && std::abs(*x) < small)
    return *x * *factor;
  return std::nullopt;
}

} // namespace lh::attention
