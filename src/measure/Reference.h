#pragma once

#include "measure/Tensor.h"

namespace lh {

/// The right output, and for each element the range that honest rounding could reach.
struct Reference {
  Tensor expected, lowest, highest;
};

/// Computed in f64, with no code of the compiler's. `exactSums` says that the inputs are such that
/// no sum is rounded; the range is then a single value, unless a post-op rounds.
Reference computeReference(const Matmul &workload, const Tensors &inputs, bool exactSums);

} // namespace lh
