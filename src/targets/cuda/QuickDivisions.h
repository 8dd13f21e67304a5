#pragma once

#include "passes/Passes.h"

namespace lh::cuda {

std::unique_ptr<Pass> createQuickDivisions();

} // namespace lh::cuda
