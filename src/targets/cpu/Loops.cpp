#include "targets/cpu/Passes.h"

namespace lh::cpu {

scf::ForOp enterLoop(ImplicitLocOpBuilder &b, StringRef role, Value from, Value to, int64_t step,
                     int64_t span, ValueRange carried) {
  auto loop = scf::ForOp::create(b, from, to, indexConstant(b, step), carried);
  loop->setAttr(loopAttribute, b.getStringAttr(role));
  loop->setAttr(spanAttribute, b.getI64IntegerAttr(span));
  b.setInsertionPointToStart(loop.getBody());
  return loop;
}

Value widen(ImplicitLocOpBuilder &b, Value value, Type element) {
  auto vector = dyn_cast<VectorType>(value.getType());
  Type type = vector ? vector.clone(element) : element;
  if (type == value.getType())
    return value;
  return element.isInteger() ? arith::ExtSIOp::create(b, type, value).getResult()
                             : arith::ExtFOp::create(b, type, value).getResult();
}

vector::TransferReadOp readOf(Value operand) {
  if (Operation *op = operand.getDefiningOp(); isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp>(op))
    operand = op->getOperand(0);
  return operand.getDefiningOp<vector::TransferReadOp>();
}

bool isTransposed(vector::ContractionOp product, unsigned operand) {
  SmallVector<AffineMap> maps = product.getIndexingMapsArray();
  return maps[operand].getResult(operand) != maps[2].getResult(operand);
}

void takeBAcrossK(vector::ContractionOp product) {
  if (!isTransposed(product, 1))
    return;
  SmallVector<AffineMap> maps = product.getIndexingMapsArray();
  maps[1] = maps[1].getSubMap({1, 0});
  product.setIndexingMapsAttr(Builder(product).getAffineMapArrayAttr(maps));
}

void markInBounds(VectorTransferOpInterface transfer) {
  transfer->setAttr(
      transfer.getInBoundsAttrName(),
      Builder(transfer).getBoolArrayAttr(SmallVector<bool>(transfer.getTransferRank(), true)));
}

FailureOr<Nest> Nest::around(vector::ContractionOp product) {
  Nest nest;
  Operation *op = product;
  for (auto [role, loop] :
       {std::pair{"depth", &nest.depth}, {"columns", &nest.columns}, {"rows", &nest.rows}}) {
    op = *loop = dyn_cast<scf::ForOp>(op->getParentOp());
    if (!op || op->getAttr(loopAttribute) != StringAttr::get(op->getContext(), role) ||
        !op->hasAttrOfType<IntegerAttr>(spanAttribute) || !readOf(product.getLhs()) ||
        !readOf(product.getRhs()))
      return product.emitError(
          "expected the loops of transform.lh.cpu.register_tiles, not yet canonicalized");
  }
  return nest;
}

} // namespace lh::cpu
