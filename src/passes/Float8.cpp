#include "passes/Float8.h"

#include "passes/Passes.h"
#include "passes/maths/Functions.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>

namespace lh {

static Type shapedLike(Value value, Type element) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.clone(element) : element;
}

Value widenFloat8(ImplicitLocOpBuilder &b, Value bits, Type type) {
  Type halves = shapedLike(bits, b.getF16Type());
  if (isa<Float8E5M2Type>(type)) // the high byte of an f16
    return arith::BitcastOp::create(b, halves, bits);
  // With a fifth exponent bit of zero, the value is 256 times too small, subnormal or not. Only in
  // the NaN, which is all ones, does a carry reach that bit.
  auto number = [&](int64_t value) {
    return createScalarOrSplatConstant(b, b.getLoc(), bits.getType(), value);
  };
  auto keep = [&](Value x, int64_t mask) { return arith::AndIOp::create(b, x, number(mask)); };
  Value magnitude = arith::ShRUIOp::create(b, keep(bits, 0x7F00), number(1));
  Value carry = keep(arith::AddIOp::create(b, magnitude, number(0x80)), 0x4000);
  Value all =
      arith::OrIOp::create(b, arith::OrIOp::create(b, magnitude, carry), keep(bits, -0x8000));
  Value small = arith::BitcastOp::create(b, halves, all);
  return arith::MulFOp::create(
      b, small,
      createScalarOrSplatConstant(b, b.getLoc(), halves, b.getF16FloatAttr(256).getValue()));
}

namespace {

struct WidenFloat8 : SimplePass<WidenFloat8> {
  static constexpr auto name = "lh-widen-float8";
  static constexpr auto summary = "Turn extensions of 8-bit floats into integer arithmetic";

  static LogicalResult run(Operation *root) {
    for (arith::ExtFOp op : collect<arith::ExtFOp>(root)) {
      if (!maths::isFloat8(getElementTypeOrSelf(op.getIn())))
        continue;
      ImplicitLocOpBuilder b(op.getLoc(), op);
      op.replaceAllUsesWith(maths::extendFloat8({b, op.getIn()}, getElementTypeOrSelf(op)).get());
      op.erase();
    }
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createWidenFloat8() { return std::make_unique<WidenFloat8>(); }

} // namespace lh
