#pragma once

// What `lh-lower-math` puts in each op's place. No formula has a branch, a loop or a table in
// memory. Floats are f32 or f64, except in the casts. docs/reference/maths.md has the error bounds.

#include "passes/maths/Number.h"

namespace lh::maths {

// Exponentials.cpp
Number exp(Number x);
Number exp(Pair x);
/// For hardware that has 2^x.
Number expByExp2(Number x);
/// A shorter form for an f32 that is not positive, with the same results.
Number expOfNonPositive(Number x);
/// Shorter again, and for a softmax. Its error is up to 3 units, and a quarter more for each 1 in
/// |x|.
Number roughExpOfNonPositive(Number x);
Number exp2(Number x);
Number expm1(Number x);
Number sinh(Number x);
Number cosh(Number x);
Number tanh(Number x);
Number erf(Number x);
Number erfc(Number x);

// Logarithms.cpp
Number log(Number x);
Number log2(Number x);
Number log10(Number x);
Number log1p(Number x);
/// log(1 + e^x) of an f32, given e^-|x|. It overflows where e^x does.
Number softplus(Number x, Number decay);
Number asinh(Number x);
Number acosh(Number x);
Number atanh(Number x);
Number cbrt(Number x);
/// `y` is a float or an integer.
Number pow(Number x, Number y);

// Trigonometry.cpp
Number sin(Number x);
Number cos(Number x);
Number tan(Number x);
Number asin(Number x);
Number acos(Number x);
Number atan2(Number y, Number x);

// Exact.cpp
Number maximum(Number x, Number y);
Number minimum(Number x, Number y);
/// The maximum or minimum of many, in fewer instructions than one of those for each.
class RunningExtreme {
public:
  RunningExtreme(bool isMaximum, Number first);
  void take(Number x);
  Number result() const;

private:
  /// Of 16 bits: an integer whose maximum is looked for.
  Number keyOf(Number x) const;

  bool isMaximum;
  Number first;
  /// Of 16 bits: the extremes of the keys, as signed and as unsigned integers.
  Number largest = 0, smallest = 0, farthest = 0;
  /// Of wider floats: the extreme but for NaN and the sign of zero, and what mends those.
  Number chosen = 0, signs = 0, hasNaN = 0;
  /// One test finds a NaN in either of two.
  std::optional<Number> untested;
};
Number truncatedRemainder(Number x, Number y);
Number integerPower(Number x, Number y);
Number countOnes(Number x);
Number countLeadingZeros(Number x);
Number countTrailingZeros(Number x);
/// The upper half of the full product.
Number unsignedHighProduct(Number x, Number y);
Number signedHighProduct(Number x, Number y);

// Casts.cpp
bool isFloat8(Type type);
/// From an 8-bit float.
Number extendFloat8(Number x, Type type);
/// Rounds once. Of the truncations it leaves only those to nearest from f64 to f32, and from f32 to
/// f16 and bf16.
Number truncate(Number x, Type type, arith::RoundingMode mode);
/// Rounds once, to a float of fewer than 32 bits.
Number integerToNarrowFloat(Number x, bool isSigned, Type type);

} // namespace lh::maths
