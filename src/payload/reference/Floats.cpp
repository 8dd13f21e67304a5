#include "payload/reference/Floats.h"

#include "bundle/ReferenceCalls.h"

#include <cfloat>
#include <cmath>

namespace lh::payload::reference {

/// Its one NaN has the bits of -0.
static bool hasOneZero(Type type) { return isa<Float8E4M3FNUZType, Float8E5M2FNUZType>(type); }

Floats::Floats(ImplicitLocOpBuilder &b, Type type) : b(b), type(cast<FloatType>(type)) {
  const llvm::fltSemantics &semantics = this->type.getFloatSemantics();
  width = static_cast<int>(this->type.getWidth());
  fractionBits = static_cast<int>(APFloat::semanticsPrecision(semantics)) - 1;
  hasInfinity = APFloat::semanticsHasInf(semantics);
  epsilon = std::ldexp(1.0, -fractionBits);
  leastNormal = APFloat::getSmallestNormalized(semantics).convertToDouble();
  largest = APFloat::getLargest(semantics).convertToDouble();
}

Value Floats::bitsOf(Real x) const { return LLVM::BitcastOp::create(b, b.getI64Type(), x.in(b)); }

Real Floats::fromBits(Value bits) const {
  return {b, LLVM::BitcastOp::create(b, b.getF64Type(), bits)};
}

Real Floats::decode(Value bits) const {
  if (width == 64)
    return fromBits(bits);
  if (type.isF32() || type.isF16())
    return {b, LLVM::FPExtOp::create(b, b.getF64Type(), LLVM::BitcastOp::create(b, type, bits))};
  // The fields go to the places that they have in an f64, and a factor mends the exponent's bias.
  Value wide = LLVM::SExtOp::create(b, b.getI64Type(), bits);
  Value magnitude = LLVM::AndOp::create(b, wide, word((1 << (width - 1)) - 1));
  Real size = fromBits(LLVM::ShlOp::create(b, magnitude, word(52 - fractionBits))) *
              (leastNormal / DBL_MIN);
  Real special = NAN;
  if (hasInfinity)
    special = choose(equal(size, 4 / leastNormal), HUGE_VAL, NAN);
  size = choose(size > largest, special, size);
  if (hasOneZero(type)) {
    Real code{b, LLVM::SIToFPOp::create(b, b.getF64Type(), wide)};
    size = choose(equal(code, -128), NAN, size);
  }
  return {b, LLVM::CopySignOp::create(b, size.in(b), fromBits(wide).in(b))};
}

Value Floats::encode(Real x) const {
  if (width == 64)
    return bitsOf(x);
  // Scaled like this, the exponent's lowest bits are the type's own, also where it is all ones.
  Value fields =
      LLVM::LShrOp::create(b, bitsOf(abs(x) * (DBL_MIN / leastNormal)), word(52 - fractionBits));
  Value magnitude = LLVM::AndOp::create(b, fields, word((int64_t{1} << (width - 1)) - 1));
  Value sign =
      LLVM::ShlOp::create(b, LLVM::LShrOp::create(b, bitsOf(x), word(63)), word(width - 1));
  Value bits = LLVM::OrOp::create(b, magnitude, sign);
  if (hasOneZero(type)) {
    Real code{b, LLVM::SIToFPOp::create(b, b.getF64Type(), bits)};
    code = choose(isNan(x), 128, choose(equal(x, 0), 0, code));
    bits = LLVM::FPToSIOp::create(b, b.getI64Type(), code.in(b));
  }
  return LLVM::TruncOp::create(b, b.getIntegerType(width), bits);
}

Real Floats::stepAt(Real x) const {
  Real binade = fromBits(LLVM::AndOp::create(b, bitsOf(x), word(int64_t{0x7ff} << 52)));
  return choose(binade > leastNormal, binade, leastNormal) * epsilon;
}

Real Floats::round(Real x, arith::RoundingMode mode) const {
  using enum arith::RoundingMode;
  static const std::map<arith::RoundingMode, StringRef> functions = {{to_nearest_even, "rint"},
                                                                     {downward, "floor"},
                                                                     {upward, "ceil"},
                                                                     {toward_zero, "trunc"},
                                                                     {to_nearest_away, "round"}};
  Real step = stepAt(x), rounded = call(functions.at(mode), {x / step}) * step;
  double beyond = hasInfinity ? HUGE_VAL : NAN;
  double above = mode == toward_zero || mode == downward ? largest : beyond;
  double below = mode == toward_zero || mode == upward ? largest : beyond;
  rounded = choose(rounded > largest, above, choose(rounded < -largest, -below, rounded));
  return choose(abs(x) < HUGE_VAL, rounded, x);
}

void Floats::use(Real &value, Real &variance, bool inChain) const {
  constexpr double deviations = bundle::allowedDeviations;
  // The reference cannot see its own rounding, so an f64 is exact only if it has few bits.
  Real size = abs(value), step = stepAt(value);
  Real shift = step * (std::max<double>(1, FLT_EPSILON / epsilon) * 0x1p52);
  Flag exact = equal(size + shift - shift, size);
  if (!variance.isZero())
    exact = exact & equal(variance, 0);
  Real grown = variance + square(step) * (1.0 / 12) + bundle::leastVariance;
  if (inChain)
    grown = larger(grown, square(sqrt(variance) + step * (0.5 / deviations)));
  grown = choose(exact, 0, grown);

  if (width == 64) {
    variance = choose(size < HUGE_VAL, grown, variance);
    return;
  }
  double overflow = largest + std::ldexp(epsilon, std::ilogb(largest) - 1);
  Real room = choose(size < HUGE_VAL, overflow - size, -HUGE_VAL);
  Flag overflows = room <= 0;
  // Cards differ in what they make of a number that is too large for a type with no infinity.
  Real ofOverflow = hasInfinity ? 0 : choose(isNan(value), 0, HUGE_VAL);
  grown = choose(overflows, ofOverflow, grown);
  if (!variance.isZero())
    grown = choose(square(room) > variance * (deviations * deviations), grown, HUGE_VAL);
  variance = grown;
  value = choose(overflows, value * HUGE_VAL, value);
}

} // namespace lh::payload::reference
