#include "passes/maths/Coefficients.h"
#include "passes/maths/Functions.h"

#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::maths {
namespace {

/// The whole number n nearest to a product, and ways to multiply by 2^n.
class Exponent {
public:
  /// |n| must be at most twice the bias.
  Exponent(Number x, Number factor) : Exponent(x, factor, x.bias()) {}
  /// `power(spare)` then needs no addition. `scale` takes only the usual one.
  Exponent(Number x, Number factor, int spare)
      : spare(spare), shift(std::ldexp(1.5, x.fractionBits()) + x.bias() + spare),
        shifted(fma(x, factor, shift)) {}

  Number whole() const { return shifted - shift; }

  /// 2^(n + more), which must be a normal number.
  Number power(int more = 0) const {
    return fromField((shifted.bits() + (more - spare)) << shifted.fractionBits());
  }

  /// x 2^(n + more). Two factors reach the subnormals and infinity. At the least n both are zero,
  /// so that e^-inf, of which a masked softmax has many, takes no slow path for underflow.
  Number scale(Number x, int more = 0) const {
    Number both = shifted.bits() + more, first = (both >> 1) << x.fractionBits();
    return x * fromField(first) * fromField((both << x.fractionBits()) - first);
  }

private:
  Number fromField(Number field) const { return field.asFloat(shifted.element()); }

  int spare;
  /// Adding it rounds to a whole number, and leaves n + bias + spare in the lowest bits.
  double shift;
  Number shifted;
};

Number clamped(Number x, double limit) { return atLeast(atMost(x, limit), -limit); }
double expLimit(Number x) { return 2 * x.bias() * M_LN2; }

/// x - n log(2)
Number reduced(Number x, Number n) {
  Pair step = ln2.like(x);
  return fma(n, -step.low, fma(n, -step.high, x));
}

Number smallExpm1(Number x) { return fma(x * x, expTail(x), x); }

/// e^x 2^more, for an x within `expLimit`.
Number scaledExp(Number x, int more) {
  Exponent exponent(x, M_LOG2E);
  Number rest = reduced(x, exponent.whole());
  return exponent.scale(fma(fma(expTail(rest), rest, 1), rest, 1), more);
}

/// For an x from 0 to `saturation`.
Number moderateExpm1(Number x) {
  Exponent exponent(x, M_LOG2E);
  Number power = exponent.power();
  return fma(power, smallExpm1(reduced(x, exponent.whole())), power - 1);
}

/// Beyond it, 1 vanishes beside e^x.
double saturation(Number x) { return (x.fractionBits() + 4) * M_LN2; }

/// With a polynomial scaled down by 2^64, one power of two reaches the subnormals of f32.
constexpr int headroom = 64;

/// At the least x that power is zero.
Number withinHeadroom(Number x) { return atLeast(x, -(x.bias() + headroom) * M_LN2); }

/// `leading` are the coefficients before those of `tail`.
Polynomial scaledDown(std::vector<double> leading, const Polynomial &tail) {
  llvm::append_range(leading, tail.f32);
  for (double &coefficient : leading)
    coefficient = std::ldexp(coefficient, -headroom);
  return {leading};
}

/// e^|x| / 2, which is finite a little longer than e^|x|.
Number halfExp(Number x) { return scaledExp(atMost(abs(x), expLimit(x)), -1); }

} // namespace

Number exp(Number x) { return scaledExp(clamped(x, expLimit(x)), 0); }

Number exp(Pair x) {
  double limit = expLimit(x.high);
  Number high = clamped(x.high, limit), low = select(abs(x.high) < limit, x.low, 0);
  Exponent exponent(high, M_LOG2E);
  Number n = exponent.whole();
  Pair step = ln2.like(high);
  Pair rest = exactSum(fma(n, -step.high, high), fma(n, -step.low, low));
  Pair leading = exactSum(high.like(1), rest.high);
  Number tail = fma(rest.high * rest.high, expTail(rest.high), rest.low * leading.high);
  return exponent.scale(leading.high + (leading.low + tail));
}

Number expByExp2(Number x) {
  Number exponent = x * M_LOG2E;
  // This makes up for the product's rounding. It is far from 1, or NaN, only where it is not
  // needed.
  Number correction = (reduced(x, exponent) + 1).apply<arith::MaxNumFOp>(0.5);
  return exponent.apply<math::Exp2Op>() * correction;
}

Number expOfNonPositive(Number x) {
  x = withinHeadroom(x);
  Exponent exponent(x, M_LOG2E, headroom);
  return scaledDown({1, 1}, expTail)(reduced(x, exponent.whole())) * exponent.power(headroom);
}

Number roughExpOfNonPositive(Number x) {
  x = withinHeadroom(x);
  Exponent exponent(x, M_LOG2E, headroom);
  return scaledDown({1}, roughExp2Tail)(fma(x, M_LOG2E, -exponent.whole())) *
         exponent.power(headroom);
}

Number exp2(Number x) {
  x = clamped(x, 2 * x.bias());
  Exponent exponent(x, 1);
  Number rest = x - exponent.whole();
  return exponent.scale(fma(exp2Tail(rest), rest, 1));
}

Number expm1(Number x) {
  Number within = atLeast(atMost(x, (x.bias() + 1.25) * M_LN2), -saturation(x));
  Exponent exponent(within, M_LOG2E);
  Number half = exponent.power(-1);
  Number result = fma(half, smallExpm1(reduced(within, exponent.whole())), half - 0.5) * 2;
  return select(abs(x) < 0x1p-60, x, result);
}

Number sinh(Number x) {
  Number grown = moderateExpm1(abs(x));
  return copySign(select(abs(x) < saturation(x), (grown + grown / (grown + 1)) * 0.5, halfExp(x)),
                  x);
}

Number cosh(Number x) {
  Number half = halfExp(x);
  return half + 0.25 / half;
}

Number tanh(Number x) {
  Number grown = moderateExpm1(atMost(abs(x) * 2, saturation(x)));
  return copySign(grown / (grown + 2), x);
}

// These two leave the exponential to an op, since the hardware may have it.

Number erf(Number x) {
  Number size = atMost(abs(x), x.pick(4, 6));
  Number nearOne = 1 - erfNearOne(size - 1).apply<math::Exp2Op>();
  return copySign(select(size < 1, fma(size, erfNearZero(size * size), size), nearOne), x);
}

Number erfc(Number x) {
  Number size = atMost(abs(x), x.pick(10.5, 27.5)), inverse = 1 / (size + 2);
  Number factor = scaledErfc(fma(size, inverse, -0.5)) * inverse;
  Number exponent = -size * size, excess = fma(size, size, exponent);
  Number tail = exponent.apply<math::ExpOp>() * fma(-excess, factor, factor);
  return select(x < 0, 2 - tail, tail);
}

} // namespace lh::maths
