#include "passes/maths/Coefficients.h"
#include "passes/maths/Functions.h"

#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/Matchers.h>

namespace lh::maths {
namespace {

/// A positive number as (1 + fraction) 2^exponent, with 1 + fraction between sqrt(1/2) and sqrt(2).
struct Parts {
  Number fraction, exponent;
};

Parts partsOfNormal(Number x) {
  int shift = x.fractionBits();
  Number exponent = (x.bits() - x.like(M_SQRT1_2).bits()).apply<arith::ShRSIOp>(shift);
  return {(x.bits() - (exponent << shift)).asFloat(x.element()) - 1,
          exponent.to<arith::SIToFPOp>(x.element())};
}

Parts partsOf(Number x) {
  int shift = x.fractionBits();
  Number isSubnormal = x < std::ldexp(1.0, 1 - x.bias());
  auto [fraction, exponent] = partsOfNormal(select(isSubnormal, x * std::ldexp(1.0, shift), x));
  return {fraction, select(isSubnormal, exponent - shift, exponent)};
}

/// `result` where x is positive and finite, and elsewhere what every logarithm gives.
Number withLogEdges(Number x, Number result) {
  return select(x > 0, select(x < INFINITY, result, x), select(x == 0, -INFINITY, x.like(NAN)));
}

/// log(x) + small
Number logPlus(Number x, const Parts &parts, Number small) {
  auto [fraction, exponent] = parts;
  Pair step = ln2.like(x);
  Number tail = fma(fraction * fraction, logTail(fraction), fma(exponent, step.low, small));
  return withLogEdges(x, fma(exponent, step.high, fraction + tail));
}

/// Of a positive, finite x, with about ten more bits than its type has.
Pair longLog(Number x) {
  auto [fraction, exponent] = partsOf(x);
  // log(1 + f) = 2 atanh(f / (2 + f))
  Pair divisor = exactSum(x.like(2), fraction);
  Number inverse = 1 / divisor.high, quotient = fma(fraction, inverse, 0);
  Pair ratio = {quotient,
                fma(-quotient, divisor.low, fma(-quotient, divisor.high, fraction)) * inverse};
  Pair square = ratio * ratio;
  Number zero = x.like(0), rounded = square.high + square.low;
  Pair series = oneThird.like(x) + Pair{fma(rounded, atanhTail(rounded), 0), zero};
  Pair half = ratio + ratio * square * series;
  return Pair{exponent, zero} * ln2.like(x) + Pair{half.high * 2, half.low * 2};
}

/// Beyond it, 1 vanishes beside x.
double large(Number x) { return std::ldexp(1.0, x.fractionBits() + 3); }

/// log(1 + moderate), or for a large x, log(2 x).
Number areaFunction(Number x, Number moderate) {
  Number isLarge = x > large(x);
  return log1p(select(isLarge, x, moderate)) + select(isLarge, M_LN2, x.like(0));
}

std::optional<double> constantOf(Number x) {
  if (APFloat real(0.0); matchPattern(x.get(), m_ConstantFloat(&real)))
    return real.convertToDouble();
  if (APInt whole; matchPattern(x.get(), m_ConstantInt(&whole)))
    return whole.signedRoundToDouble();
  return std::nullopt;
}

/// |x|^y, with its sign turned where x is negative and y is odd.
Number power(Number x, Pair y, Number isOdd) {
  Number size = abs(x);
  Pair logarithm = longLog(size);
  logarithm.high = withLogEdges(size, logarithm.high);
  Number result = select((size == 1) | (y.high == 0), 1, exp(logarithm * y));
  return select(isOdd, copySign(result, x), result);
}

Number powerOfInteger(Number x, Number y) {
  if (y.width() < 32)
    y = y.to<arith::ExtSIOp>(x.builder().getI32Type());
  // Both parts convert exactly wherever the result is in range.
  Number low = y & 2047;
  Pair sum =
      exactSum((y - low).to<arith::SIToFPOp>(x.element()), low.to<arith::SIToFPOp>(x.element()));
  return power(x, sum, (y & 1) != 0);
}

} // namespace

Number log(Number x) { return logPlus(x, partsOf(x), 0); }

Number log2(Number x) {
  auto [fraction, exponent] = partsOf(x);
  Pair factor = log2OfE.like(x);
  Number tail = fma(fraction * logTail(fraction), factor.high, factor.low) * fraction;
  return withLogEdges(x, exponent + fma(fraction, factor.high, tail));
}

Number log10(Number x) {
  Pair result = longLog(x) * log10OfE.like(x);
  return withLogEdges(x, result.high + result.low);
}

Number log1p(Number x) {
  Pair sum = exactSum(x.like(1), x);
  return select(abs(x) < 0x1p-60, x,
                logPlus(sum.high, partsOfNormal(sum.high), sum.low / sum.high));
}

Number softplus(Number x, Number decay) {
  constexpr double lastFinite = 0x1.62e42ep6;
  Number linear = select(x > lastFinite, INFINITY, atLeast(x, 0));
  return fma(fma(logToOneTail(decay), decay, 1), decay, linear);
}

Number asinh(Number x) {
  Number size = abs(x);
  return copySign(areaFunction(size, fma(size, size / (1 + sqrt(fma(x, x, 1))), size)), x);
}

Number acosh(Number x) {
  Number above = x - 1;
  return select(x < 1, NAN, areaFunction(x, above + sqrt(fma(above, above, above * 2))));
}

Number atanh(Number x) {
  Number size = abs(x), twice = size * 2;
  Number ratio = select(size < 0.5, fma(twice, size / (1 - size), twice), twice / (1 - size));
  return copySign(log1p(ratio) * 0.5, x);
}

Number cbrt(Number x) {
  Number size = abs(x), guess = exp(log(size) * oneThird.high);
  Number improved = fma(size / (guess * guess) - guess, oneThird.high, guess);
  return select((size > 0) & (size < INFINITY), copySign(improved, x), x);
}

Number pow(Number x, Number y) {
  std::optional<double> constant = constantOf(y);
  if (constant == 2)
    return x * x;
  if (constant == 3)
    return x * x * x;
  if (constant == -1)
    return 1 / x;
  if (!y.isFloat())
    return powerOfInteger(x, y);
  Number whole = y.apply<math::FloorOp>(), half = y * 0.5;
  Number result = power(x, {y, y.like(0)}, (whole == y) & (half.apply<math::FloorOp>() != half));
  Number hasNoRoot = (x < 0) & (x > -INFINITY) & (whole != y);
  return select(hasNoRoot, NAN, result);
}

} // namespace lh::maths
