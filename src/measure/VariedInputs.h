#pragma once

#include "measure/Tensor.h"

namespace lh {

/// Inputs in which a few terms carry each sum, and which differ in scale from run to run. A fault
/// that is one part in a hundred of an even sum is then most of it somewhere. Integers, and inputs
/// with a range, are only drawn anew.
Tensors variedInputs(const Workload &workload, uint64_t run);

} // namespace lh
