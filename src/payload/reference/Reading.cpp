#include "payload/reference/Reading.h"

#include <mlir/IR/Matchers.h>

namespace lh::payload::reference {

Value movedFrom(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    auto op = dyn_cast<linalg::LinalgOp>(argument.getOwner()->getParentOp());
    return op ? op.getMatchingOpOperand(argument)->get() : Value();
  }
  auto result = cast<OpResult>(value);
  Operation *op = result.getOwner();
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return structured.getBlock()->getTerminator()->getOperand(result.getResultNumber());
  bool moves =
      isa<CastOpInterface, ViewLikeOpInterface, tensor::ExpandShapeOp, tensor::CollapseShapeOp,
          tensor::ReshapeOp, tensor::ExtractSliceOp, tensor::ExtractOp, tensor::PadOp,
          tensor::ConcatOp, memref::LoadOp, linalg::PackOp, linalg::UnPackOp>(op);
  return moves && op->getNumOperands() > 0 ? op->getOperand(0) : Value();
}

Value originOf(Value value) {
  while (Value earlier = movedFrom(value))
    value = earlier;
  return value;
}

std::optional<double> constantIn(Value value) {
  APFloat number(0.0);
  APInt whole;
  value = originOf(value);
  if (matchPattern(value, m_ConstantFloat(&number)))
    return number.convertToDouble();
  if (matchPattern(value, m_ConstantInt(&whole)))
    return whole.signedRoundToDouble();
  return std::nullopt;
}

Value beforeWidening(Value value) {
  while (Operation *op = value.getDefiningOp()) {
    if (!isa<arith::ExtFOp, arith::ExtSIOp>(op) || op->getOperand(0).getType().isInteger(1))
      break;
    value = op->getOperand(0);
  }
  return value;
}

std::optional<Summation> summationOf(linalg::LinalgOp op, OpOperand &init) {
  BlockArgument sum = op.getMatchingBlockArgument(&init);
  Operation *add = op.getMatchingYieldValue(&init)->get().getDefiningOp();
  if (op.getNumReductionLoops() == 0 || !isa_and_present<arith::AddFOp, arith::AddIOp>(add) ||
      !add->hasOneUse() || !sum.hasOneUse() || *sum.user_begin() != add)
    return std::nullopt;
  Value term = add->getOperand(add->getOperand(0) == sum ? 1 : 0);
  if (isa<FloatType>(term.getType()))
    term = beforeWidening(term);
  Operation *product = term.getDefiningOp();
  return Summation{term,
                   isa_and_present<arith::MulFOp, arith::MulIOp>(product) ? product : nullptr};
}

} // namespace lh::payload::reference
