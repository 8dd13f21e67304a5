// Lets the formulas of the error bounds be written as formulas: arithmetic on these emits code.
#pragma once

#include "passes/Ir.h"

namespace lh::payload::reference {

/// An i1 of the code that is being built.
struct Flag {
  ImplicitLocOpBuilder *builder;
  Value value;
};

/// An f64 of the code that is being built, or a number that is known now. Of the operands of
/// anything that gives a `Flag`, one must be of the code.
class Real {
public:
  Real(double number = 0) : number(number) {}
  Real(ImplicitLocOpBuilder &builder, Value value) : builder(&builder), value(value) {}

  bool isKnown() const { return !builder; }
  /// What is known to be exact costs no code: this times anything is this.
  bool isZero() const { return isKnown() && number == 0; }
  Value in(ImplicitLocOpBuilder &b) const;

  ImplicitLocOpBuilder *builder = nullptr;
  Value value;
  double number = 0;
};

Real operator+(Real x, Real y);
Real operator-(Real x, Real y);
Real operator*(Real x, Real y);
Real operator/(Real x, Real y);
Real abs(Real x);
Real sqrt(Real x);
Real square(Real x);
/// NaN if either is.
Real larger(Real x, Real y);
/// 0 for an infinity or a NaN, which is the same in every kernel and so passes on no error.
Real finiteSquare(Real x);
/// 0 also between equal infinities, and between NaNs.
Real distance(Real x, Real y);
/// A function of the C library.
Real call(StringRef name, ArrayRef<Real> arguments);

/// All are false for NaN.
Flag operator<(Real x, Real y);
Flag operator<=(Real x, Real y);
Flag operator>(Real x, Real y);
Flag equal(Real x, Real y);
Flag isNan(Real x);

Flag operator&(Flag x, Flag y);
Flag operator|(Flag x, Flag y);
Flag operator!(Flag x);
Real choose(Flag condition, Real ifTrue, Real ifFalse);

} // namespace lh::payload::reference
