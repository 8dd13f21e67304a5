#pragma once

#include "passes/views/Views.h"
#include "payload/kernels/KernelFunction.h"

namespace lh::payload {

/// The same view of the kernel's own arguments. Adds what a schedule must know of it to `traits`.
Value addView(KernelFunction &function, Value matrix, Json &traits);

} // namespace lh::payload
