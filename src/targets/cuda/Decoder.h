#pragma once

#include "passes/views/Views.h"
#include "targets/cuda/Kernels.h"

namespace lh::cuda {

/// Makes wgmma's first operand in registers, from a tile of codes in shared memory. A thread has
/// two rows, 8 apart. Of each 16 along K it has the two at 2 (lane % 4), and the two 8 further on.
class Decoder {
public:
  /// The tile has rows of `rowBytes` at `offset`, swizzled over that width. `row` is the thread's
  /// first, and `type` that of the weights.
  Decoder(ImplicitLocOpBuilder &b, const Quantized &view, Type type, Int offset, int64_t rowBytes,
          Int row);

  /// Of the thread's upper or lower row: two vectors of two numbers, from the 16 at `k`.
  std::array<Value, 2> numbersAt(int64_t half, int64_t k);

private:
  Int wordAt(int64_t half, int64_t byte);
  Int permute(Value low, Value high, Value selector);
  Value asFloats(Int word, int64_t mask, int64_t flipped);
  Value less(Value floats, double amount);
  Value fromNibbles(Int word);
  Value fromBytes(Int low, Int high);

  ImplicitLocOpBuilder &b;
  Emitter emit;
  const Quantized &view;
  VectorType pair;
  Int start, swizzle;
  int64_t rowBytes;
  /// By half and by their place in the row: 16 bytes each.
  std::map<std::pair<int64_t, int64_t>, Value> units;
};

} // namespace lh::cuda
