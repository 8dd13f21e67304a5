// Ops that have one right result, which some back end does not give.

#include "passes/maths/Functions.h"

#include <mlir/IR/Matchers.h>

namespace lh::maths {
namespace {

using Test = arith::CmpFPredicate;

/// `wins` holds where x is the result, or either is NaN.
Number extreme(Test wins, Number x, Number y) {
  bool isMaximum = wins == Test::UGT;
  // A tie gives y, which is wrong only if y is the zero that should lose.
  if (APFloat known(0.0); matchPattern(y.get(), m_ConstantFloat(&known)) &&
                          !(known.isZero() && known.isNegative() == isMaximum))
    return select(isNaN(y), y, select(compare(wins, x, y), x, y));
  // The choice gives y for a tie or a NaN, as one instruction of x86 does. Then x mends the sign of
  // a zero, and if it is a NaN sets every bit.
  Number chosen = select(isMaximum ? x > y : x < y, x, y).bits();
  uint64_t sign = uint64_t{1} << (x.width() - 1);
  Number signedRight = isMaximum ? chosen & (x.bits() | (sign - 1)) : chosen | (x.bits() & sign);
  return (signedRight | isNaN(x).to<arith::ExtSIOp>(chosen.element())).asFloat(x.element());
}

/// Of 16 bits, and on the bits, so that nothing is widened. As signed integers, floats are in order
/// unless both are negative, and a positive NaN is the largest.
Number narrowMaximum(Number largest, Number smallest, Number farthest, uint64_t minusInfinity) {
  return select(compare(arith::CmpIPredicate::ugt, farthest, minusInfinity), farthest,
                select(largest < 0, smallest, largest));
}

Number extremeOfTwo(bool isMaximum, Number x, Number y) {
  RunningExtreme running(isMaximum, x);
  running.take(y);
  return running.result();
}

uint64_t minusInfinityLike(Number x) { return 0xFFFF >> x.fractionBits() << x.fractionBits(); }

/// A positive float is its significand times a power of two; `exponent` is biased, and at least 1.
struct Fields {
  Number significand, exponent;
};

Fields fieldsOf(Number size) {
  Number exponent = atLeast(size.bits() >> size.fractionBits(), 1);
  return {size.bits() - ((exponent - 1) << size.fractionBits()), exponent};
}

} // namespace

Number maximum(Number x, Number y) {
  return x.width() > 16 ? extreme(Test::UGT, x, y) : extremeOfTwo(/*isMaximum=*/true, x, y);
}

Number minimum(Number x, Number y) {
  return x.width() > 16 ? extreme(Test::ULT, x, y) : extremeOfTwo(/*isMaximum=*/false, x, y);
}

RunningExtreme::RunningExtreme(bool isMaximum, Number first) : isMaximum(isMaximum), first(first) {
  if (first.width() == 16) {
    largest = smallest = farthest = keyOf(first);
    return;
  }
  chosen = first;
  signs = first.bits();
  hasNaN = isNaN(first);
}

Number RunningExtreme::keyOf(Number x) const { return isMaximum ? x.bits() : x.bits() ^ 0x8000; }

void RunningExtreme::take(Number x) {
  if (x.width() == 16) {
    Number key = keyOf(x);
    largest = largest.apply<arith::MaxSIOp>(key);
    farthest = farthest.apply<arith::MaxUIOp>(key);
    smallest = smallest.apply<arith::MinSIOp>(key);
    return;
  }
  chosen = select(isMaximum ? x > chosen : x < chosen, x, chosen);
  // A maximum is negative only if all are, and a minimum if any is.
  signs = isMaximum ? signs & x.bits() : signs | x.bits();
  if (untested)
    hasNaN = hasNaN | compare(Test::UNO, *untested, x);
  untested = untested ? std::nullopt : std::optional(x);
}

Number RunningExtreme::result() const {
  uint64_t sign = uint64_t{1} << (first.width() - 1);
  if (first.width() == 16) {
    Number key = narrowMaximum(largest, smallest, farthest, minusInfinityLike(first));
    return (isMaximum ? key : key ^ sign).asFloat(first.element());
  }
  Number bits = isMaximum ? chosen.bits() & (signs | (sign - 1)) : chosen.bits() | (signs & sign);
  Number isUnordered = untested ? hasNaN | isNaN(*untested) : hasNaN;
  return (bits | isUnordered.to<arith::ExtSIOp>(bits.element())).asFloat(first.element());
}

/// With significands a and m, and exponents d apart, it is a 2^d mod m; 2^d comes by squaring.
Number truncatedRemainder(Number x, Number y) {
  Fields dividend = fieldsOf(abs(x)), divisor = fieldsOf(abs(y));
  Number modulus = atLeast(divisor.significand, 1);
  auto real = [&](Number whole) { return whole.to<arith::SIToFPOp>(x.element()); };
  Number inverse = 1 / real(modulus);
  auto product = [&](Number a, Number b) {
    // The quotient is off by less than 64, so what is left fits a word though the products wrap.
    Number quotient = (real(a) * real(b) * inverse).to<arith::FPToSIOp>(a.element());
    return (a * b - (quotient - 64) * modulus) % modulus;
  };
  Number distance = dividend.exponent - divisor.exponent, power = modulus.like(1);
  for (int bit = x.width() - x.fractionBits() - 2; bit >= 0; --bit)
    power = product(power, power << ((distance >> bit) & 1));
  Number rest = real(product(power, dividend.significand % modulus));
  Number scale = (divisor.exponent << x.fractionBits()).asFloat(x.element());
  Number result = copySign(rest * std::ldexp(1.0, -x.fractionBits()) * scale, x);
  return select((abs(x) < INFINITY) & (abs(y) > 0), select(abs(x) < abs(y), x, result), NAN);
}

Number integerPower(Number x, Number y) {
  Number result = x.like(1), square = x;
  for (int bit = 0; bit < x.width() - 1; ++bit) {
    result = select(((y >> bit) & 1) == 0, result, result * square);
    square = square * square;
  }
  // A negative power is a fraction, and so 0, unless x is 1 or -1.
  return select((y < 0) & (abs(x) != 1), 0, result);
}

Number countOnes(Number x) {
  // Neighbouring fields are added, and so double in width.
  for (int field = 1; field < x.width(); field *= 2) {
    uint64_t lowerFields = UINT64_MAX / ((uint64_t{1} << field) + 1);
    x = (x & lowerFields) + ((x >> field) & lowerFields);
  }
  return x;
}

Number countLeadingZeros(Number x) {
  for (int shift = 1; shift < x.width(); shift *= 2)
    x = x | (x >> shift);
  return countOnes(x ^ -1);
}

Number countTrailingZeros(Number x) { return countOnes((x - 1) & (x ^ -1)); }

Number unsignedHighProduct(Number x, Number y) {
  if (x.width() <= 32) {
    Type wide = x.builder().getI64Type();
    Number product = x.to<arith::ExtUIOp>(wide) * y.to<arith::ExtUIOp>(wide);
    return (product >> x.width()).to<arith::TruncIOp>(x.element());
  }
  Number xLow = x & UINT32_MAX, xHigh = x >> 32, yLow = y & UINT32_MAX, yHigh = y >> 32;
  Number first = xHigh * yLow + ((xLow * yLow) >> 32);
  Number second = xLow * yHigh + (first & UINT32_MAX);
  return xHigh * yHigh + (first >> 32) + (second >> 32);
}

Number signedHighProduct(Number x, Number y) {
  return unsignedHighProduct(x, y) - select(x < 0, y, 0) - select(y < 0, x, 0);
}

} // namespace lh::maths
