// A float type's values and roundings, all in f64.
#pragma once

#include "payload/reference/Real.h"

namespace lh::payload::reference {

class Floats {
public:
  Floats(ImplicitLocOpBuilder &b, Type type);

  /// From and to an integer of the type's width. What is encoded must be one of its values.
  Real decode(Value bits) const;
  Value encode(Real x) const;
  /// The distance between the type's values around `x`.
  Real stepAt(Real x) const;
  Real round(Real x, arith::RoundingMode mode) const;

  /// Turns the estimate of a result into that of what the next op gets, which a kernel may have
  /// rounded to this type, or not. `FloatFormat::rounded` is the host's copy.
  void use(Real &value, Real &variance, bool inChain) const;

  double epsilon, leastNormal, largest;

private:
  Value bitsOf(Real x) const;
  Real fromBits(Value bits) const;
  Value word(int64_t bits) const { return intConstant(b, bits, 64); }

  ImplicitLocOpBuilder &b;
  FloatType type;
  int width, fractionBits;
  bool hasInfinity;
};

} // namespace lh::payload::reference
