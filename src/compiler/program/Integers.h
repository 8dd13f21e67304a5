#pragma once

#include "passes/Ir.h"

namespace lh {

/// The result, of `width` bits, of an op of the LLVM dialect on integers or addresses. Nothing for
/// any other op, and for a division by zero. The dialect itself folds only a few of them.
std::optional<APInt> computeInteger(Operation *op, ArrayRef<APInt> operands, unsigned width);

} // namespace lh
