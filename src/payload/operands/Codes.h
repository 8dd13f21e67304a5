#pragma once

#include "passes/views/Views.h"
#include "payload/Source.h"

namespace lh::payload {

/// A weight as it was traced, at the even or the odd k, or at all.
struct TracedWeight {
  Value weight;
  /// The byte of codes, and the parameters: arguments of the block that holds the arithmetic.
  Value byte;
  SmallVector<Value> parameters;
};

struct Decoding {
  /// All but its tensors.
  Quantized view;
  /// Whether the odd k is in the low bits.
  bool highFirst = false;
};

/// Finds the number that a code stands for, by trying the arithmetic on all 256 bytes, and makes
/// functions of what follows it. There is one weight for each code of a byte, and all must come to
/// the same functions. `narrow` is the type of the other operand.
std::optional<Decoding> decode(ArrayRef<TracedWeight> weights, Type narrow, ModuleOp module);

} // namespace lh::payload
