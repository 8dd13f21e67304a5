#include "passes/maths/Number.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::maths {

using FloatTest = arith::CmpFPredicate;
using IntegerTest = arith::CmpIPredicate;

int Number::fractionBits() const { return cast<FloatType>(element()).getFPMantissaWidth() - 1; }

int Number::bias() const {
  return 1 - APFloat::semanticsMinExponent(cast<FloatType>(element()).getFloatSemantics());
}

Number Number::like(Number other) const {
  if (!other.isLiteral())
    return other;
  Location place = b->getLoc();
  if (isFloat())
    return {*b, createScalarOrSplatConstant(*b, place, value.getType(),
                                            b->getFloatAttr(element(), other.literal).getValue())};
  uint64_t word = other.literal < 0 ? uint64_t(int64_t(other.literal)) : uint64_t(other.literal);
  return {*b, createScalarOrSplatConstant(*b, place, value.getType(),
                                          APInt(64, word).sextOrTrunc(width()))};
}

Type Number::shapedLike(Type element) const {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.clone(element) : element;
}

Number Number::bits() const { return to<arith::BitcastOp>(b->getIntegerType(width())); }
Number Number::asFloat(Type type) const { return to<arith::BitcastOp>(type); }

static Number typed(Number x, Number y) { return x.isLiteral() ? y.like(x) : x; }

template <typename FloatOp, typename IntegerOp>
static Number either(Number x, Number y) {
  x = typed(x, y);
  return x.isFloat() ? x.apply<FloatOp>(y) : x.apply<IntegerOp>(y);
}

Number operator+(Number x, Number y) { return either<arith::AddFOp, arith::AddIOp>(x, y); }
Number operator-(Number x, Number y) { return either<arith::SubFOp, arith::SubIOp>(x, y); }
Number operator-(Number x) { return x.isFloat() ? x.apply<arith::NegFOp>() : 0 - x; }
Number operator*(Number x, Number y) { return either<arith::MulFOp, arith::MulIOp>(x, y); }
Number operator/(Number x, Number y) { return typed(x, y).apply<arith::DivFOp>(y); }
Number operator%(Number x, Number y) { return typed(x, y).apply<arith::RemUIOp>(y); }
Number operator>>(Number x, Number y) { return typed(x, y).apply<arith::ShRUIOp>(y); }
Number operator<<(Number x, Number y) { return typed(x, y).apply<arith::ShLIOp>(y); }
Number operator&(Number x, Number y) { return x.apply<arith::AndIOp>(y); }
Number operator|(Number x, Number y) { return x.apply<arith::OrIOp>(y); }
Number operator^(Number x, Number y) { return x.apply<arith::XOrIOp>(y); }

Number compare(FloatTest predicate, Number x, Number y) {
  return {x.builder(),
          x.builder().createOrFold<arith::CmpFOp>(predicate, x.get(), x.like(y).get())};
}

Number compare(IntegerTest predicate, Number x, Number y) {
  return {x.builder(),
          x.builder().createOrFold<arith::CmpIOp>(predicate, x.get(), x.like(y).get())};
}

static Number test(FloatTest ofFloats, IntegerTest ofIntegers, Number x, Number y) {
  return x.isFloat() ? compare(ofFloats, x, y) : compare(ofIntegers, x, y);
}

Number operator<(Number x, Number y) { return test(FloatTest::OLT, IntegerTest::slt, x, y); }
Number operator>(Number x, Number y) { return test(FloatTest::OGT, IntegerTest::sgt, x, y); }
Number operator==(Number x, Number y) { return test(FloatTest::OEQ, IntegerTest::eq, x, y); }
Number operator!=(Number x, Number y) { return test(FloatTest::UNE, IntegerTest::ne, x, y); }

Number select(Number condition, Number ifTrue, Number ifFalse) {
  ifTrue = typed(ifTrue, ifFalse);
  return condition.apply<arith::SelectOp>(ifTrue, ifTrue.like(ifFalse));
}

Number fma(Number x, Number y, Number z) { return x.apply<math::FmaOp>(y, z); }
Number abs(Number x) { return x.isFloat() ? x.apply<math::AbsFOp>() : select(x < 0, -x, x); }
Number sqrt(Number x) { return x.apply<math::SqrtOp>(); }
Number copySign(Number magnitude, Number sign) { return magnitude.apply<math::CopySignOp>(sign); }
Number isNaN(Number x) { return compare(FloatTest::UNO, x, x); }
Number hasSignBit(Number x) { return x.bits() < 0; }
Number atMost(Number x, Number limit) { return select(x > limit, limit, x); }
Number atLeast(Number x, Number limit) { return select(x < limit, limit, x); }

Number Polynomial::operator()(Number x) const {
  ArrayRef<double> coefficients = x.width() == 32 ? f32 : f64;
  Number sum = x.like(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = fma(sum, x, coefficient);
  return sum;
}

Pair exactSum(Number x, Number y) {
  Number sum = x + y, partOfY = sum - x;
  return {sum, (x - (sum - partOfY)) + (y - partOfY)};
}

Pair exactProduct(Number x, Number y) {
  // A driver's compiler may fuse a plain product into the sum that follows, which must not happen.
  Number product = fma(x, y, 0);
  return {product, fma(x, y, -product)};
}

Pair operator+(Pair x, Pair y) {
  Pair sum = exactSum(x.high, y.high);
  return exactSum(sum.high, sum.low + (x.low + y.low));
}

Pair operator*(Pair x, Pair y) {
  Pair product = exactProduct(x.high, y.high);
  return {product.high, fma(x.high, y.low, fma(x.low, y.high, product.low))};
}

Pair LongConstant::like(Number x) const {
  double leading = x.pick(float(high), high);
  return {x.like(leading), x.like(high - leading + low)};
}

} // namespace lh::maths
