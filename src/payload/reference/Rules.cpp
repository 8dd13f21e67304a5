#include "payload/reference/Rules.h"

#include "bundle/ReferenceCalls.h"
#include "payload/reference/Floats.h"
#include "payload/reference/Steps.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/Matchers.h>

namespace lh::payload::reference {
namespace {

constexpr double deviations = bundle::allowedDeviations;

/// The names in math that are also the C library's.
const llvm::StringSet<> smoothFunctions = {"acos",  "acosh", "asin", "asinh", "atan",  "atan2",
                                           "atanh", "cbrt",  "cos",  "cosh",  "erf",   "erfc",
                                           "exp2",  "expm1", "log",  "log10", "log1p", "log2",
                                           "sin",   "sinh",  "sqrt", "tan",   "tanh"};
const llvm::StringSet<> stepFunctions = {"ceil", "floor", "round", "roundeven", "trunc"};

class Rule {
public:
  Rule(ImplicitLocOpBuilder &b, Operation *op, ArrayRef<Scalar> operands)
      : b(b), op(op), operands(operands), chained(op->hasAttr(inChain)) {}

  Scalar apply() {
    auto isFloat = llvm::IsaPred<FloatType>;
    if (isa<arith::SelectOp>(op))
      return select();
    if (llvm::any_of(op->getOperandTypes(), isFloat))
      return ofFloats();
    return isFloat(op->getResult(0).getType()) ? toFloat() : ofIntegers();
  }

private:
  using Function = function_ref<Real(ArrayRef<Real>)>;

  Real real(const Scalar &x) const {
    Value value = x.value;
    if (value.getType().isIndex())
      value = arith::IndexCastOp::create(b, b.getI64Type(), value);
    return {b, value.getType().isF64() ? value : arith::SIToFPOp::create(b, b.getF64Type(), value)};
  }

  Scalar use(Scalar x, Type type) const {
    if (x.settled)
      return x;
    Real value = real(x);
    Floats(b, type).use(value, x.variance, chained);
    return {value.in(b), x.variance, true, x.origins};
  }
  Scalar used(unsigned operand) const {
    return use(operands[operand], op->getOperand(operand).getType());
  }

  /// The op itself, on other operands, without the flags that would let LLVM assume things.
  Value same(ArrayRef<Scalar> on) const {
    Operation *copy = b.clone(*op);
    copy->setOperands(llvm::map_to_vector(on, [](const Scalar &x) { return x.value; }));
    copy->setDiscardableAttrs(b.getDictionaryAttr({}));
    if (copy->getInherentAttr("overflowFlags"))
      copy->setAttr("overflowFlags", arith::IntegerOverflowFlagsAttr::get(b.getContext(), {}));
    if (copy->getInherentAttr("fastmath"))
      copy->setAttr("fastmath", arith::FastMathFlagsAttr::get(b.getContext(), {}));
    if (copy->getInherentAttr("isExact"))
      copy->removeAttr("isExact");
    if (isa<FloatType>(copy->getResult(0).getType()))
      copy->getResult(0).setType(b.getF64Type());
    return copy->getResult(0);
  }

  /// Of two errors, one from `x` and one from `y`.
  Real together(const Scalar &x, Real ofX, const Scalar &y, Real ofY) const {
    if (chained || (x.origins & y.origins) != 0)
      return ofX + ofY + 2 * sqrt(ofX * ofY);
    return ofX + ofY;
  }

  Real varianceOfProduct(const Scalar &x, const Scalar &y) const {
    return together(x, x.variance * finiteSquare(real(y)), y, y.variance * finiteSquare(real(x))) +
           x.variance * y.variance;
  }

  /// Whether a kernel could find them in another order. `variance` is of their difference.
  static Flag tooClose(Real x, Real y, Real variance) {
    return !(variance < HUGE_VAL) |
           ((variance > 0) & (square(x - y) <= variance * (deviations * deviations)));
  }

  static Real unknownIfOff(Real variance) {
    return variance.isZero() ? 0 : choose(equal(variance, 0), 0, HUGE_VAL);
  }

  /// Of a result that may jump by `gap`. Several jumps that meet must still be within the bound.
  static Real varianceOfJump(Real gap) { return square(gap) * 0.25; }

  /// How far `function` moves, while its arguments move as far as they may.
  Real reachOf(Function function, ArrayRef<Scalar> arguments, Real result) const {
    Real total = 0;
    for (auto [i, argument] : llvm::enumerate(arguments)) {
      if (argument.variance.isZero())
        continue;
      auto moved = llvm::map_to_vector(arguments, [&](const Scalar &x) { return real(x); });
      Real centre = moved[i], by = sqrt(argument.variance) * deviations;
      moved[i] = centre + by;
      Real up = distance(function(moved), result);
      moved[i] = centre - by;
      total = total + choose(by < HUGE_VAL, larger(up, distance(function(moved), result)), by);
    }
    return total;
  }

  /// `reach` is what the operands' errors do to the result.
  Scalar approximated(Real result, Real reach) const {
    Real deviation = (reach + errorOfFunction(op, result)) * (1 / deviations);
    return {result.in(b), square(deviation) + bundle::leastVariance, false};
  }

  Scalar smooth(Function function, ArrayRef<Scalar> arguments) const {
    Real result = function(llvm::map_to_vector(arguments, [&](Scalar x) { return real(x); }));
    return approximated(result, reachOf(function, arguments, result));
  }

  Scalar stepwise(Function function, ArrayRef<Scalar> arguments) const {
    Real result = function(llvm::map_to_vector(arguments, [&](Scalar x) { return real(x); }));
    return {result.in(b), varianceOfJump(reachOf(function, arguments, result))};
  }

  static auto named(StringRef name) {
    return [name](ArrayRef<Real> arguments) { return call(name, arguments); };
  }

  Scalar select() const {
    const Scalar &condition = operands[0], &x = operands[1], &y = operands[2];
    Real variance = choose({&b, condition.value}, x.variance, y.variance);
    if (!condition.variance.isZero())
      variance = choose(equal(condition.variance, 0), variance,
                        x.variance + y.variance + varianceOfJump(distance(real(x), real(y))));
    return {same(operands), variance, x.settled && y.settled};
  }

  /// `result` is one of the two.
  Scalar extreme(Value result, const Scalar &x, const Scalar &y) const {
    Scalar chosen{result, 0, x.settled && y.settled};
    if (Real both = x.variance + y.variance; !both.isZero())
      chosen.variance = choose(tooClose(real(x), real(y), 2 * both), larger(x.variance, y.variance),
                               choose(equal(real(chosen), real(x)), x.variance, y.variance));
    return chosen;
  }

  Scalar compare() const {
    Scalar x = used(0), y = used(1);
    Real variance = together(x, x.variance, y, y.variance);
    if (variance.isZero())
      return {same({x, y})};
    Flag open = op->getOperand(0) == op->getOperand(1) ? !(variance < HUGE_VAL)
                                                       : tooClose(real(x), real(y), variance);
    return {same({x, y}), choose(open, 1, 0)};
  }

  Scalar product(const Scalar &x, const Scalar &y) const {
    return {(real(x) * real(y)).in(b), varianceOfProduct(x, y), false, x.origins | y.origins};
  }

  Scalar quotient(const Scalar &x, const Scalar &y) const {
    Real result = real(x) / real(y);
    Real ofTop = sqrt(together(x, x.variance, y, y.variance * finiteSquare(result))) * deviations;
    if (ofTop.isZero())
      return approximated(result, 0);
    Real least = abs(real(y)) - sqrt(y.variance) * deviations;
    Real reach = choose(least <= 0, HUGE_VAL, choose(isNan(real(y)), ofTop, ofTop / least));
    return approximated(result, choose(equal(x.variance + y.variance, 0), 0, reach));
  }

  Scalar power() const {
    Scalar x = used(0), exponent = used(1);
    APInt whole;
    APFloat number(0.0);
    Value written = op->getOperand(1);
    if ((matchPattern(written, m_ConstantInt(&whole)) && whole == 2) ||
        (matchPattern(written, m_ConstantFloat(&number)) && number.convertToDouble() == 2))
      return approximated(square(real(x)), sqrt(varianceOfProduct(x, x)) * deviations);
    return smooth(named("pow"), {x, exponent});
  }

  Scalar exponential() const {
    Scalar x = used(0);
    Real result = call("exp", {real(x)}), by = sqrt(x.variance) * deviations;
    if (by.isZero())
      return approximated(result, 0);
    return approximated(result,
                        choose(by < HUGE_VAL, distance(call("exp", {real(x) + by}), result), by));
  }

  Scalar truncate(arith::TruncFOp truncation) const {
    Scalar x = used(0);
    auto mode = truncation.getRoundingmode().value_or(arith::RoundingMode::to_nearest_even);
    Floats floats(b, truncation.getType());
    if (op->hasAttr(anyScale)) {
      // A step is from a half to one epsilon of a number, and a kernel's need not be this one's.
      Real least = finiteSquare(real(x) * (0.75 * floats.epsilon));
      Real own = square(floats.stepAt(real(x)));
      x.variance = x.variance + choose(least > own, least - own, 0) * (1.0 / 12);
    }
    if (mode == arith::RoundingMode::to_nearest_even)
      return {x.value, x.variance, false};
    return stepwise([&](ArrayRef<Real> at) { return floats.round(at[0], mode); }, {x});
  }

  Scalar toInteger(bool isSigned) const {
    Scalar whole = stepwise(named("trunc"), {used(0)});
    double end =
        std::ldexp(1.0, int(op->getResult(0).getType().getIntOrFloatBitWidth()) - isSigned);
    // Outside its range, the result is undefined.
    Real value = real(whole), reach = 2 * sqrt(whole.variance);
    Flag inside = ((isSigned ? -end : 0) <= value - reach) & (value + reach < end);
    return {same({{choose(inside, value, 0).in(b)}}), choose(inside, whole.variance, HUGE_VAL)};
  }

  Scalar bitcast() const {
    Type from = op->getOperand(0).getType(), to = op->getResult(0).getType();
    Scalar x = operands[0];
    if (isa<FloatType>(from)) {
      Floats floats(b, from);
      auto nearest = [&](ArrayRef<Real> at) {
        return floats.round(at[0], arith::RoundingMode::to_nearest_even);
      };
      x = stepwise(nearest, {x});
      x.value = floats.encode(real(x));
    }
    return {isa<FloatType>(to) ? Floats(b, to).decode(x.value).in(b) : x.value,
            unknownIfOff(x.variance)};
  }

  Scalar ofFloats() const {
    StringRef name = op->getName().stripDialect();
    auto allUsed = [&] {
      return llvm::map_to_vector(llvm::seq(op->getNumOperands()),
                                 [&](unsigned i) { return used(i); });
    };
    if (op->hasAttr(anyShift)) {
      // Dropping its low bits makes it a value of its type, which nothing is charged for.
      Floats floats(b, op->getResult(0).getType());
      return {floats.round({b, same(operands)}, arith::RoundingMode::toward_zero).in(b)};
    }
    if (smoothFunctions.contains(name))
      return smooth(named(name), allUsed());
    if (stepFunctions.contains(name))
      return stepwise(named(name), allUsed());
    return TypeSwitch<Operation *, Scalar>(op)
        .Case<arith::AddFOp, arith::SubFOp>([&](auto) -> Scalar {
          Scalar x = used(0), y = used(1);
          return {same({x, y}), together(x, x.variance, y, y.variance), false};
        })
        .Case([&](arith::MulFOp) { return product(used(0), used(1)); })
        .Case([&](math::FmaOp fma) -> Scalar {
          Scalar x = use(product(used(0), used(1)), fma.getType()), y = used(2);
          return {(real(x) + real(y)).in(b), together(x, x.variance, y, y.variance), false};
        })
        .Case([&](arith::DivFOp) { return quotient(used(0), used(1)); })
        .Case([&](arith::RemFOp) { return stepwise(named("fmod"), allUsed()); })
        .Case<arith::NegFOp, math::AbsFOp>([&](auto) -> Scalar {
          return {same(operands), operands[0].variance, operands[0].settled};
        })
        .Case([&](math::CopySignOp) -> Scalar {
          const Scalar &x = operands[0], &y = operands[1];
          Real flip =
              y.variance.isZero() ? 0 : choose(tooClose(real(y), 0, y.variance), real(x), 0);
          return {same(operands), x.variance + square(flip), x.settled};
        })
        .Case<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp, arith::MinNumFOp>(
            [&](auto) { return extreme(same(operands), operands[0], operands[1]); })
        .Case([&](math::ClampFOp) {
          const Scalar &x = operands[0], &low = operands[1], &high = operands[2];
          Scalar below = extreme(arith::MinimumFOp::create(b, x.value, high.value), x, high);
          return extreme(arith::MaximumFOp::create(b, below.value, low.value), below, low);
        })
        .Case([&](arith::CmpFOp) { return compare(); })
        .Case<math::IsNaNOp, math::IsInfOp, math::IsFiniteOp>([&](auto) -> Scalar {
          Scalar x = used(0);
          return {same({x}), x.variance.isZero() ? 0 : choose(x.variance < HUGE_VAL, 0, 1)};
        })
        .Case([&](math::IsNormalOp) -> Scalar {
          Scalar x = used(0);
          double least = Floats(b, op->getOperand(0).getType()).leastNormal;
          Real size = abs(real(x));
          return {((least <= size) & (size < HUGE_VAL)).value,
                  x.variance.isZero() ? 0 : choose(tooClose(size, least, x.variance), 1, 0)};
        })
        .Case([&](arith::ExtFOp) { return used(0); })
        .Case([&](arith::TruncFOp truncation) { return truncate(truncation); })
        .Case([&](arith::FPToSIOp) { return toInteger(true); })
        .Case([&](arith::FPToUIOp) { return toInteger(false); })
        .Case([&](arith::BitcastOp) { return bitcast(); })
        .Case([&](math::ExpOp) { return exponential(); })
        .Case([&](math::RsqrtOp) {
          return smooth([](ArrayRef<Real> at) { return 1 / sqrt(at[0]); }, allUsed());
        })
        .Case<math::PowFOp, math::FPowIOp>([&](auto) { return power(); })
        .Default([&](Operation *) -> Scalar {
          refuse(op->getLoc(), "the check has no reference for '", nameOf(op),
                 "'; write it with other ops");
        });
  }

  Scalar toFloat() const {
    if (auto constant = dyn_cast<arith::ConstantFloatOp>(op))
      return {Real(constant.value().convertToDouble()).in(b)};
    if (isa<arith::BitcastOp>(op))
      return bitcast();
    return {same(operands), operands[0].variance, false};
  }

  Scalar ofIntegers() const {
    Real any = 0;
    for (const Scalar &operand : operands)
      any = any + operand.variance;
    if (isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op)) {
      // A shift by the width or more is undefined.
      Type type = op->getResult(0).getType();
      Value width = arith::ConstantOp::create(
          b, b.getIntegerAttr(type, type.isIndex() ? 64 : type.getIntOrFloatBitWidth()));
      Value inside =
          b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, operands[1].value, width);
      if (!matchPattern(inside, m_One()))
        return {arith::SelectOp::create(b, inside, same(operands), operands[0].value),
                choose({&b, inside}, unknownIfOff(any), HUGE_VAL)};
    }
    if (any.isZero())
      return {same(operands)};
    if (isa<arith::CmpIOp>(op))
      return compare();
    if (isa<arith::MinSIOp, arith::MaxSIOp>(op))
      return extreme(same(operands), operands[0], operands[1]);
    if (isa<arith::MulIOp>(op))
      return {same(operands), varianceOfProduct(operands[0], operands[1])};
    if (isa<arith::AddIOp, arith::SubIOp>(op))
      return {same(operands), square(sqrt(operands[0].variance) + sqrt(operands[1].variance))};
    if (isa<CastOpInterface, math::AbsIOp>(op) || op->getResult(0).getType().isInteger(1))
      return {same(operands), any};
    return {same(operands), unknownIfOff(any)};
  }

  ImplicitLocOpBuilder &b;
  Operation *op;
  ArrayRef<Scalar> operands;
  bool chained;
};

} // namespace

Scalar applyRule(ImplicitLocOpBuilder &b, Operation *op, ArrayRef<Scalar> operands) {
  Scalar result = Rule(b, op, operands).apply();
  for (const Scalar &operand : operands)
    result.origins |= operand.origins;
  return result;
}

Real errorOfFunction(Operation *op, Real result) {
  ImplicitLocOpBuilder &b = *result.builder;
  Floats floats(b, op->getResult(0).getType().isF64() ? b.getF64Type() : b.getF32Type());
  // docs/reference/maths.md promises 6 at most. A sum of such errors must still be within the
  // bound.
  double units = isa<arith::DivFOp, math::SqrtOp, math::RsqrtOp>(op) ? 4 : 16;
  // A result that is subnormal may be flushed.
  return choose(abs(result) < HUGE_VAL, abs(result), 0) * (units * floats.epsilon) +
         floats.leastNormal;
}

} // namespace lh::payload::reference
