#pragma once

#include "measure/Tensor.h"

namespace lh {

/// What is only summed gets small whole numbers, never zero, times a power of two that brings the
/// sums near 1. Every sum is then exact in any order, every product counts, and no function
/// saturates. The rest gets numbers near 1 that seldom tie. An input's `draw` comes first.
Tensors checkInputs(const Workload &workload, uint64_t seed);

/// Whether its `draw` says from where to where its values go.
bool hasRange(const Declaration &input);
/// Of the weights of a product, the length of its sums. Of any other input, 1.
double termsWeighedBy(const Declaration &input, const Workload &workload);

/// Random in every bit: simple data is compressed in memory, draws less power, and runs faster.
Tensors timingInputs(const Workload &workload);

/// NAME.npy for each input, converted to the workload's types.
Tensors loadInputs(const Workload &workload, const fs::path &folder);

} // namespace lh
