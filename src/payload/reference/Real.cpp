#include "payload/reference/Real.h"

#include <cmath>

namespace lh::payload::reference {

Value Real::in(ImplicitLocOpBuilder &b) const {
  if (value)
    return value;
  return LLVM::ConstantOp::create(b, b.getF64FloatAttr(number));
}

static ImplicitLocOpBuilder &builderOf(Real x, Real y) {
  return x.isKnown() ? *y.builder : *x.builder;
}

template <typename Op>
static Real binary(Real x, Real y, double ifKnown) {
  if (x.isKnown() && y.isKnown())
    return ifKnown;
  ImplicitLocOpBuilder &b = builderOf(x, y);
  Value left = x.in(b), right = y.in(b);
  return {b, Op::create(b, left, right)};
}

template <typename Op>
static Real unary(Real x, double ifKnown) {
  return x.isKnown() ? ifKnown : Real(*x.builder, Op::create(*x.builder, x.value));
}

Real operator+(Real x, Real y) {
  if (x.isZero() || y.isZero())
    return x.isZero() ? y : x;
  return binary<LLVM::FAddOp>(x, y, x.number + y.number);
}

Real operator-(Real x, Real y) { return binary<LLVM::FSubOp>(x, y, x.number - y.number); }

Real operator*(Real x, Real y) {
  return x.isZero() || y.isZero() ? 0 : binary<LLVM::FMulOp>(x, y, x.number * y.number);
}

Real operator/(Real x, Real y) {
  return x.isZero() ? 0 : binary<LLVM::FDivOp>(x, y, x.number / y.number);
}

Real abs(Real x) { return unary<LLVM::FAbsOp>(x, std::abs(x.number)); }
Real sqrt(Real x) { return unary<LLVM::SqrtOp>(x, std::sqrt(x.number)); }
Real square(Real x) { return x * x; }

Real larger(Real x, Real y) { return binary<LLVM::MaximumOp>(x, y, std::max(x.number, y.number)); }

Real finiteSquare(Real x) { return square(choose(abs(x) < HUGE_VAL, x, 0)); }

Real distance(Real x, Real y) { return choose(equal(x, y) | (isNan(x) & isNan(y)), 0, abs(x - y)); }

Real call(StringRef name, ArrayRef<Real> arguments) {
  ImplicitLocOpBuilder &b = builderOf(arguments.front(), arguments.back());
  auto module = b.getBlock()->getParentOp()->getParentOfType<ModuleOp>();
  auto function = module.lookupSymbol<LLVM::LLVMFuncOp>(name);
  if (!function) {
    auto top = ImplicitLocOpBuilder::atBlockBegin(b.getLoc(), module.getBody());
    SmallVector<Type> types(arguments.size(), b.getF64Type());
    function = LLVM::LLVMFuncOp::create(top, name, LLVM::LLVMFunctionType::get(types[0], types));
  }
  auto values = llvm::map_to_vector(arguments, [&](Real x) { return x.in(b); });
  return {b, LLVM::CallOp::create(b, function, values).getResult()};
}

static Flag compare(LLVM::FCmpPredicate predicate, Real x, Real y) {
  ImplicitLocOpBuilder &b = builderOf(x, y);
  Value left = x.in(b), right = y.in(b);
  return {&b, LLVM::FCmpOp::create(b, predicate, left, right)};
}

Flag operator<(Real x, Real y) { return compare(LLVM::FCmpPredicate::olt, x, y); }
Flag operator<=(Real x, Real y) { return compare(LLVM::FCmpPredicate::ole, x, y); }
Flag operator>(Real x, Real y) { return y < x; }
Flag equal(Real x, Real y) { return compare(LLVM::FCmpPredicate::oeq, x, y); }
Flag isNan(Real x) { return compare(LLVM::FCmpPredicate::uno, x, x); }

Flag operator&(Flag x, Flag y) {
  return {x.builder, LLVM::AndOp::create(*x.builder, x.value, y.value)};
}

Flag operator|(Flag x, Flag y) {
  return {x.builder, LLVM::OrOp::create(*x.builder, x.value, y.value)};
}

Flag operator!(Flag x) {
  return {x.builder, LLVM::XOrOp::create(*x.builder, x.value, intConstant(*x.builder, 1, 1))};
}

Real choose(Flag condition, Real ifTrue, Real ifFalse) {
  if (ifTrue.isZero() && ifFalse.isZero())
    return 0;
  ImplicitLocOpBuilder &b = *condition.builder;
  Value first = ifTrue.in(b), second = ifFalse.in(b);
  return {b, LLVM::SelectOp::create(b, condition.value, first, second)};
}

} // namespace lh::payload::reference
