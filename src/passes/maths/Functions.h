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
