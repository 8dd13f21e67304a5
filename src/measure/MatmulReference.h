#pragma once

#include "measure/Reference.h"

namespace lh {

/// Of a single product, in f64, with no code of the compiler's. `exactSums` says that the inputs
/// are such that no sum is rounded; the range is then a single value, unless a post-op rounds.
Reference computeReference(const Matmul &workload, const Tensors &inputs, bool exactSums);

/// Of an MLP whose bundle has no reference of its own, as those of version 0.1.
Reference referenceByLayers(const Matmul &mlp, const Tensors &inputs);

} // namespace lh
