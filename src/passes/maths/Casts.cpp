#include "passes/Float8.h"
#include "passes/maths/Functions.h"

namespace lh::maths {
namespace {

using Mode = arith::RoundingMode;

/// To f32, with the last bit set if anything was lost. Rounding that again, to a type with at least
/// two bits fewer, is the same as rounding once.
Number roundedToOdd(Number x) {
  Type single = x.builder().getF32Type();
  Number nearest = x.to<arith::TruncFOp>(single), back = nearest.to<arith::ExtFOp>(x.element());
  Number bits = select(abs(back) > abs(x), nearest.bits() - 1, nearest.bits());
  return select(compare(arith::CmpFPredicate::ONE, back, x), bits | 1, bits).asFloat(single);
}

/// Its one NaN has the bits of -0, and it has no infinity.
bool hasOneZero(Type type) { return isa<Float8E4M3FNUZType, Float8E5M2FNUZType>(type); }

/// From f32. What is too large becomes infinite, or NaN in a type that has no infinity.
Number nearestFloat8(Number x, Type type) {
  const llvm::fltSemantics &format = cast<FloatType>(type).getFloatSemantics();
  int least = APFloat::semanticsMinExponent(format);
  int dropped = 24 - APFloat::semanticsPrecision(format);
  Number size = abs(x), rebiased = size.bits() - ((126 + least) << 23);
  Number normal = (rebiased + ((1 << (dropped - 1)) - 1) + ((rebiased >> dropped) & 1)) >> dropped;
  // The last place of this number is that of the subnormals, so the sum rounds as they do.
  Number shift = x.like(std::ldexp(1.0, least + dropped));
  Number subnormal = (size + shift).bits() - shift.bits();
  Number code = select(size < std::ldexp(1.0, least), subnormal, normal);
  Number sign = (x.bits() >> 24) & 0x80;
  if (hasOneZero(type))
    code = select(code == 0, code, atMost(code, 0x80) | sign);
  else
    code = select(isNaN(x), 0x7F, atMost(code, isa<Float8E5M2Type>(type) ? 0x7C : 0x7F)) | sign;
  return code.to<arith::TruncIOp>(x.builder().getI8Type()).asFloat(type);
}

/// To f32. The fields go to the places that they have there, and a factor mends the bias.
Number extendWithOneZero(Number x) {
  Number bits = x.bits().to<arith::ExtUIOp>(x.builder().getI32Type());
  Number fields = ((bits & 0x7F) << (23 - x.fractionBits())) | ((bits & 0x80) << 24);
  Number value = fields.asFloat(x.builder().getF32Type()) * std::ldexp(1.0, 127 - x.bias());
  return select(bits == 0x80, NAN, value);
}

Number nearest(Number x, Type type) {
  if (x.width() == 64 && !type.isF32())
    x = roundedToOdd(x);
  return isFloat8(type) ? nearestFloat8(x, type) : x.to<arith::TruncFOp>(type);
}

/// Steps from the nearest float to its neighbour, where it lies on the wrong side.
Number directed(Number x, Type type, Mode mode) {
  Number rounded = nearest(x, type), size = abs(x), bits = rounded.bits();
  Number back = abs(rounded.to<arith::ExtFOp>(x.element()));
  Number isTooLarge = compare(arith::CmpFPredicate::UGT, back, size) & (size < INFINITY);
  Number inward = select(isTooLarge, bits - 1, bits), outward = select(back < size, bits + 1, bits);
  if (hasOneZero(type)) { // a zero or a NaN has lost the sign
    Number magnitude = select(bits == -0x80, bits, bits & 0x7F);
    auto withSign = [&](Number code) { return select((x < 0) & (code != 0), code | -0x80, code); };
    inward = withSign(select(isTooLarge, magnitude - 1, magnitude));
    outward = withSign(select(back < size, magnitude + 1, magnitude));
  }
  if (mode == Mode::toward_zero)
    return inward.asFloat(type);
  return select(mode == Mode::upward ? x > 0 : x < 0, outward, inward).asFloat(type);
}

} // namespace

bool isFloat8(Type type) { return isa<Float8E5M2Type, Float8E4M3FNType>(type) || hasOneZero(type); }

Number extendFloat8(Number x, Type type) {
  ImplicitLocOpBuilder &b = x.builder();
  if (hasOneZero(x.element()))
    return type.isF64() ? extendWithOneZero(x).to<arith::ExtFOp>(type)
                        : extendWithOneZero(x).to<arith::TruncFOp>(type);
  Number bits = x.bits().to<arith::ExtUIOp>(b.getI16Type()) << 8;
  Number half(b, widenFloat8(b, bits.get(), x.element()));
  if (type.isBF16())
    return half.to<arith::ExtFOp>(b.getF32Type()).to<arith::TruncFOp>(type);
  return half.to<arith::ExtFOp>(type);
}

Number truncate(Number x, Type type, Mode mode) {
  if (x.width() < 32)
    x = x.to<arith::ExtFOp>(x.builder().getF32Type());
  if (mode == Mode::to_nearest_even)
    return nearest(x, type);
  if (mode != Mode::to_nearest_away)
    return directed(x, type, mode);
  // Setting the last bit moves a tie outwards, and moves nothing else across one.
  return nearest(select(abs(x) < INFINITY, (x.bits() | 1).asFloat(x.element()), x), type);
}

Number integerToNarrowFloat(Number x, bool isSigned, Type type) {
  // Only bf16 reaches the integers that f32 would round. Their low bits are gathered into one, far
  // below bf16's last place, so that f32 holds them exactly.
  if (type.isBF16())
    for (int length = 24; length < x.width(); length += 12) {
      uint64_t sticky = uint64_t{1} << (length - 12), below = sticky - 1;
      Number gathered = (x | ((x & below) + below)) & ~below;
      Number isLong = compare(arith::CmpIPredicate::uge, isSigned ? abs(x) : x, sticky << 12);
      x = select(isLong, gathered, x);
    }
  Type single = x.builder().getF32Type();
  return nearest(isSigned ? x.to<arith::SIToFPOp>(single) : x.to<arith::UIToFPOp>(single), type);
}

} // namespace lh::maths
