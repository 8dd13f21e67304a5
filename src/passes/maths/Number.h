#pragma once

// Formulas in C++ that emit arithmetic. They emit only elementwise ops with one result, and splat
// constants, so they suit scalars, vectors, and whole tiles that are cut into pieces later.

#include "passes/Ir.h"

namespace lh::maths {

/// A scalar or vector of floats or of integers; or a literal, which takes the type of what it
/// meets.
class Number {
public:
  Number(ImplicitLocOpBuilder &b, Value value) : b(&b), value(value) {}
  template <typename T>
    requires std::is_arithmetic_v<T>
  Number(T literal) : literal(literal) {}

  Value get() const { return value; }
  ImplicitLocOpBuilder &builder() const { return *b; }
  bool isLiteral() const { return !value; }
  Type element() const { return getElementTypeOrSelf(value); }
  bool isFloat() const { return isa<FloatType>(element()); }
  int width() const { return element().getIntOrFloatBitWidth(); }
  /// Of a float: the bits after the binary point, and what is added to the exponent.
  int fractionBits() const;
  int bias() const;
  /// For a formula that needs another constant in each of the two types.
  double pick(double inF32, double inF64) const { return width() == 32 ? inF32 : inF64; }

  /// `other`, in this one's type if it is a literal.
  Number like(Number other) const;
  Type shapedLike(Type element) const;
  template <typename Op, typename... More>
  Number apply(More... more) const {
    return {*b, b->createOrFold<Op>(value, like(more).value...)};
  }
  template <typename CastOp>
  Number to(Type target) const {
    if (target == element())
      return *this;
    return {*b, b->createOrFold<CastOp>(TypeRange(shapedLike(target)), ValueRange(value))};
  }
  Number bits() const;
  /// The float of `type` that has these bits.
  Number asFloat(Type type) const;

private:
  ImplicitLocOpBuilder *b = nullptr;
  Value value;
  long double literal = 0;
};

Number operator+(Number x, Number y);
Number operator-(Number x, Number y);
Number operator-(Number x);
Number operator*(Number x, Number y);
/// Of floats.
Number operator/(Number x, Number y);
/// These two take integers as unsigned.
Number operator%(Number x, Number y);
Number operator>>(Number x, Number y);
Number operator<<(Number x, Number y);
Number operator&(Number x, Number y);
Number operator|(Number x, Number y);
Number operator^(Number x, Number y);
/// As in C: integers are signed, and with a NaN only != holds.
Number operator<(Number x, Number y);
Number operator>(Number x, Number y);
Number operator==(Number x, Number y);
Number operator!=(Number x, Number y);
Number compare(arith::CmpFPredicate predicate, Number x, Number y);
Number compare(arith::CmpIPredicate predicate, Number x, Number y);
Number select(Number condition, Number ifTrue, Number ifFalse);

Number fma(Number x, Number y, Number z);
Number abs(Number x);
Number sqrt(Number x);
Number copySign(Number magnitude, Number sign);
Number isNaN(Number x);
/// Also true of -0.
Number hasSignBit(Number x);
/// A NaN in `x` stays.
Number atMost(Number x, Number limit);
Number atLeast(Number x, Number limit);

/// Coefficients, from the constant term up.
struct Polynomial {
  std::vector<double> f32, f64;
  Number operator()(Number x) const;
};

/// A sum that is not carried out, and so has twice the precision.
struct Pair {
  Number high, low;
};

Pair exactSum(Number x, Number y);
Pair exactProduct(Number x, Number y);
Pair operator+(Pair x, Pair y);
Pair operator*(Pair x, Pair y);

struct LongConstant {
  double high, low;
  Pair like(Number x) const;
};

} // namespace lh::maths
