// The forms that a contraction may have besides the plain one. docs/internals/products.md describes
// them.
#pragma once

#include "workload/Cut.h"

namespace lh {

/// Whether it is a contraction of such a form. Its cut then has an `unfused` one.
inline bool hasFusedOperands(const Kernel &kernel) {
  return kernel.matmul && kernel.traits.contains("form");
}

/// What a schedule reads of a plain product as `operands.KEY`. A kernel's traits override these.
inline const Json &plainOperands() {
  static const Json traits = {
      {"form", "plain"}, {"constant_b", false}, {"products", 1},   {"bits", 0},
      {"group", 0},      {"weight_type", ""},   {"scaled", false}, {"groups", 1},
      {"channels", 0},   {"taps", 1},           {"axes", 0},       {"reach", 0},
      {"stride", 1},     {"row_windows", 1},    {"run", 1},        {"pixels", 1}};
  return traits;
}

} // namespace lh
