#pragma once

#include "support/Json.h"

namespace lh {

/// Values by the number of their slot.
using Patch = std::map<int, Json>;

/// The values of one point. A sweep changes them millions of times, so they can be borrowed.
class Env {
public:
  explicit Env(size_t slots) : owned(slots), values(slots) {
    for (size_t i = 0; i < slots; ++i)
      values[i] = &owned[i];
  }
  Env(Env &&) = default;

  const Json &operator[](int slot) const { return *values[slot]; }
  void set(int slot, Json value) { values[slot] = &(owned[slot] = std::move(value)); }
  /// `value` must outlive its use here.
  void borrow(int slot, const Json &value) { values[slot] = &value; }
  void borrow(const Patch &patch) {
    for (const auto &[slot, value] : patch)
      borrow(slot, value);
  }

private:
  std::vector<Json> owned;
  std::vector<const Json *> values;
};

} // namespace lh
