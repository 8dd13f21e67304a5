#pragma once

#include "payload/Source.h"

namespace lh::payload {

/// An integer at every point of a box, as a constant plus a term for each axis. Indices are such
/// sums however a payload spells them, and so can be compared at all points at little cost.
struct Separable {
  using Table = std::vector<int64_t>;

  /// The coordinate along one axis.
  static Separable along(unsigned axis, int64_t size);
  static Separable fromTable(unsigned axis, Table values);

  bool isConstant() const { return terms.empty(); }
  /// Of the term of an axis.
  int64_t at(unsigned axis, int64_t coordinate) const;
  /// The least and the largest value.
  std::pair<int64_t, int64_t> range() const;

  Separable operator+(const Separable &other) const;
  Separable operator*(int64_t factor) const;
  /// Both round down. Nothing if the result is no such sum.
  std::optional<Separable> quotient(int64_t divisor) const;
  std::optional<Separable> remainder(int64_t divisor) const;
  bool operator==(const Separable &) const = default;

  int64_t constant = 0;
  /// By axis. Each starts with 0, and is not 0 throughout.
  std::map<unsigned, Table> terms;
};

} // namespace lh::payload
