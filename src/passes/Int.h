#pragma once

#include "passes/Ir.h"

namespace lh {

/// An index or an unsigned integer, on which C++'s operators emit arithmetic. Constants fold.
struct Int {
  ImplicitLocOpBuilder *b;
  Value value;

  operator Value() const { return value; }
  Value like(Value other) const { return other; }
  Value like(int64_t other) const {
    return arith::ConstantOp::create(*b, b->getIntegerAttr(value.getType(), other));
  }
  template <typename Op>
  Int with(auto other) const {
    return {b, b->createOrFold<Op>(value, like(other))};
  }
  Int operator+(auto other) const { return with<arith::AddIOp>(other); }
  Int operator-(auto other) const { return with<arith::SubIOp>(other); }
  Int operator*(auto other) const { return with<arith::MulIOp>(other); }
  Int operator/(auto other) const { return with<arith::DivUIOp>(other); }
  Int operator%(auto other) const { return with<arith::RemUIOp>(other); }
  Int operator^(auto other) const { return with<arith::XOrIOp>(other); }
  Int min(auto other) const { return with<arith::MinUIOp>(other); }
  Int max(auto other) const { return with<arith::MaxUIOp>(other); }
  Int ceilDiv(int64_t divisor) const { return (*this + (divisor - 1)) / divisor; }
  Int roundUp(int64_t multiple) const { return ceilDiv(multiple) * multiple; }
  Value below(auto limit) const {
    return b->createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, value, like(limit));
  }
  /// Nothing unless it is a constant.
  std::optional<int64_t> known() const { return getConstantIntValue(value); }
  /// Only for a value that fits.
  Int as(Type type) const {
    if (type == value.getType())
      return *this;
    return {b, type.isIndex() || value.getType().isIndex()
                   ? b->createOrFold<arith::IndexCastUIOp>(type, value)
                   : b->createOrFold<arith::ExtUIOp>(type, value)};
  }
};

inline Int indexOf(ImplicitLocOpBuilder &b, OpFoldResult value) {
  std::optional<int64_t> constant = getConstantIntValue(value);
  return {&b, constant ? indexConstant(b, *constant) : cast<Value>(value)};
}

inline Int indexOf(ImplicitLocOpBuilder &b, int64_t value) { return {&b, indexConstant(b, value)}; }

/// Emits `body` under a condition, and goes on after it.
inline void emitIf(ImplicitLocOpBuilder &b, Value condition, function_ref<void()> body) {
  auto branch = scf::IfOp::create(b, condition, /*withElseRegion=*/false);
  b.setInsertionPoint(branch.thenYield());
  body();
  b.setInsertionPointAfter(branch);
}

} // namespace lh
