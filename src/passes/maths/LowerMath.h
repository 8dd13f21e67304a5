#pragma once

#include "passes/Ir.h"

namespace lh {

std::unique_ptr<Pass> createLowerMath();

} // namespace lh
