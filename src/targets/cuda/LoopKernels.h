#pragma once

#include "passes/Ir.h"

namespace lh::cuda {

std::unique_ptr<Pass> createLoopKernels();

} // namespace lh::cuda
