// How each scalar op passes errors on. bundle/ReferenceCalls.h says what the numbers mean.
//
// A rounding is charged by the op that uses the result. So ops that only move or choose a number
// add nothing, and an output is held to its one last rounding.
#pragma once

#include "payload/reference/Real.h"

namespace lh::payload::reference {

struct Scalar {
  /// An f64 for any float; an integer keeps its type.
  Value value;
  Real variance;
  /// Of a float: whether a kernel has nothing left to round.
  bool settled = true;
  /// A bit for each load that it comes from. Errors with a bit in common may be the same error.
  uint64_t origins = 0;
};

/// The result of an op of arith or math. Its code goes where `b` points.
Scalar applyRule(ImplicitLocOpBuilder &b, Operation *op, ArrayRef<Scalar> operands);

/// What a kernel's result of that op may be off by, in its own arithmetic, given an exact operand.
Real errorOfFunction(Operation *op, Real result);

} // namespace lh::payload::reference
