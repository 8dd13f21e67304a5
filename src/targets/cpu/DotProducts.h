#pragma once

#include "targets/cpu/Loader.h"

namespace lh::cpu {

/// Rows that run along K, in the new kernel.
struct Rows {
  /// Of the old kernel.
  Value buffer;
  /// Of each row's first element.
  SmallVector<SmallVector<Value>> starts;
};

/// The dot product of each row of `a` with each of `b`, over `depth` elements. Each lane sums its
/// own share of K, so nothing is transposed but the sums. Returns them row by row, in registers.
/// `step` divides every group of a quantized b.
SmallVector<Value> dotProducts(const Loader &loader, const Rows &a, const Rows &b, Int depth,
                               int64_t step, Type sum);

} // namespace lh::cpu
