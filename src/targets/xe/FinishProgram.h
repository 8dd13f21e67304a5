#pragma once

#include "passes/Ir.h"

namespace lh::xe {

std::unique_ptr<Pass> createFinishProgram();

} // namespace lh::xe
