#include "payload/operands/Separable.h"

#include <numeric>

namespace lh::payload {

Separable Separable::along(unsigned axis, int64_t size) {
  Table values(size);
  std::iota(values.begin(), values.end(), 0);
  return fromTable(axis, std::move(values));
}

Separable Separable::fromTable(unsigned axis, Table values) {
  Separable sum{values.front()};
  for (int64_t &value : values)
    value -= sum.constant;
  if (!llvm::all_equal(values))
    sum.terms[axis] = std::move(values);
  return sum;
}

int64_t Separable::at(unsigned axis, int64_t coordinate) const {
  auto term = terms.find(axis);
  return term == terms.end() ? 0 : term->second[coordinate];
}

std::pair<int64_t, int64_t> Separable::range() const {
  std::pair<int64_t, int64_t> ends = {constant, constant};
  for (const auto &[axis, values] : terms) {
    ends.first += *llvm::min_element(values);
    ends.second += *llvm::max_element(values);
  }
  return ends;
}

Separable Separable::operator+(const Separable &other) const {
  Separable sum = *this;
  sum.constant += other.constant;
  for (const auto &[axis, values] : other.terms) {
    Table &own = sum.terms[axis];
    own.resize(values.size());
    for (auto [total, value] : llvm::zip(own, values))
      total += value;
    if (llvm::all_equal(own))
      sum.terms.erase(axis);
  }
  return sum;
}

Separable Separable::operator*(int64_t factor) const {
  if (factor == 0)
    return {};
  Separable product = *this;
  product.constant *= factor;
  for (auto &[axis, values] : product.terms)
    for (int64_t &value : values)
      value *= factor;
  return product;
}

/// The terms can be divided one by one if their remainders never add up to the divisor.
std::optional<Separable> Separable::quotient(int64_t divisor) const {
  if (divisor < 1)
    return std::nullopt;
  if (isConstant())
    return Separable{llvm::divideFloorSigned(constant, divisor)};
  Separable result;
  int64_t remainders = 0, pending = constant;
  // The constant goes with the last axis, along which neighbours lie.
  for (auto [axis, values] : llvm::reverse(terms)) {
    int64_t largest = 0;
    for (int64_t &value : values) {
      largest = std::max(largest, llvm::mod(value + pending, divisor));
      value = llvm::divideFloorSigned(value + pending, divisor);
    }
    pending = 0;
    remainders += largest;
    result = result + fromTable(axis, values);
  }
  return remainders < divisor ? std::optional(result) : std::nullopt;
}

std::optional<Separable> Separable::remainder(int64_t divisor) const {
  std::optional<Separable> whole = quotient(divisor);
  return whole ? std::optional(*this + *whole * -divisor) : std::nullopt;
}

} // namespace lh::payload
