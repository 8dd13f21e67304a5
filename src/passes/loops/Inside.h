// Most windows lie wholly inside their padded tensor, and need not test each element.
#pragma once

#include "passes/Ir.h"

namespace lh::loops {

/// Puts the ops of `code` in its place. Where all `tests` hold, a copy runs that does not make
/// them.
void splitOffInside(ImplicitLocOpBuilder &b, scf::ExecuteRegionOp code, ArrayRef<Value> tests);

} // namespace lh::loops
