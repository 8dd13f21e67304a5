#pragma once

#include "support/Json.h"

namespace lh {

/// Every name that an expression can read has a numbered slot. The workload's come first; a
/// schedule's parameters follow, from `FirstParam`.
namespace slot {
enum : int {
  M,
  N,
  K,
  Batch,
  Batched,
  TypeA,
  TypeB,
  TypeAcc,
  TypeOut,
  TransposeA,
  TransposeB,
  Accumulate,
  PostOps,
  Dynamic,
  Layers,
  Source,
  BoundOfM,
  BoundOfN,
  BoundOfK,
  Arch,
  Schedule,
  FirstParam
};
} // namespace slot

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
