#pragma once

#include "passes/Ir.h"

namespace lh {

/// Takes 16-bit integers whose high byte is an 8-bit float of `type`, and whose low byte is zero.
/// Gives the same numbers in f16, which holds them all.
Value widenFloat8(ImplicitLocOpBuilder &b, Value bits, Type type);

} // namespace lh
