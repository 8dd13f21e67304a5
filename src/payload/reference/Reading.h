// Where a payload's values come from.
#pragma once

#include "payload/Source.h"

#include <mlir/Dialect/Linalg/IR/Linalg.h>

namespace lh::payload::reference {

/// Null, or the value whose elements this one has, moved or converted.
Value movedFrom(Value value);
/// The first of these.
Value originOf(Value value);
/// If all its elements are one constant.
std::optional<double> constantIn(Value value);
/// Without the casts that keep every number as it is.
Value beforeWidening(Value value);

/// `sum + term` in a reduction, where nothing else reads the sum.
struct Summation {
  Value term;
  /// Null, or the op that multiplies the term's two factors.
  Operation *product;
};
std::optional<Summation> summationOf(linalg::LinalgOp op, OpOperand &init);

} // namespace lh::payload::reference
