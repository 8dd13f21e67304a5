#pragma once

#include "passes/Ir.h"

namespace lh {

/// On an scf.forall and then on its launch: it only fills scratch from inputs, and nothing else
/// writes that scratch. So it runs once if those inputs are constant.
constexpr StringLiteral preparesAttribute = "lh.prepares";

} // namespace lh
