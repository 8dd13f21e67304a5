#pragma once

#include "passes/Ir.h"

namespace lh::amd {

std::unique_ptr<Pass> createRecode();
std::unique_ptr<Pass> createOrderForChiplets();
std::unique_ptr<Pass> createLowerTiles();
std::unique_ptr<Pass> createLoopKernels();
std::unique_ptr<Pass> createAttention();

} // namespace lh::amd
