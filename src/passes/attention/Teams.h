#pragma once

#include "passes/Ir.h"

namespace lh::attention {

std::unique_ptr<Pass> createTeams();

} // namespace lh::attention
