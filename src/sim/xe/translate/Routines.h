#pragma once

// The common operations, compiled for each type as loops over the lanes. Bools are bytes.

#include "sim/xe/Program.h"

namespace lh::sim::xe {

/// For an operation whose last operand has that type. Null if there is none. Floats are of 32 or
/// 64 bits.
Step::Routine arithmeticRoutine(Op opcode, Scalar type);
/// Rounds to the nearest float, or toward zero to an integer, which saturates as on a card. Null
/// for the pairs of types that need more than one rounding.
Step::Routine conversionRoutine(Scalar from, Scalar to, bool isSigned);
/// Adds an index of that type, times a stride, to a pointer.
Step::Routine offsetRoutine(Scalar index);
Step::Routine copyRoutine(uint32_t bytes, int lanes);
Mask lanesWhere(const std::byte *conditions, int lanes);

} // namespace lh::sim::xe
