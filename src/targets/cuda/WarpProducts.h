#pragma once

#include "targets/cuda/Instructions.h"

namespace lh::cuda {

/// Products of one warp, by mma.sync, of weights in registers and a tile of a in shared memory.
/// Unlike wgmma, it takes both operands from registers, so K may come in any order. A lane can
/// thus decode whole words: of each 32 along K, it has the 8 at 8 (lane % 4).
class WarpProducts {
public:
  static constexpr int64_t depth = 32;
  /// Of the lane's upper and its lower row of weights.
  using Weights = std::array<std::array<Value, 4>, 2>;

  /// Belongs before the K loop. The tile of a has `rows`.
  WarpProducts(const Instructions &emit, int64_t rows);

  /// Adds the products of the 32 at `k`, where a lies at `tile`. No sums stand for zeros.
  Values multiply(Values sums, const Weights &weights, Int tile, int64_t k) const;
  /// From the order that `multiply` keeps, to that of wgmma.
  Values inOrder(ValueRange sums) const;

private:
  const Instructions &emit;
  int64_t rows;
  /// Within the tile, of the first 16 bytes that the lane reads.
  Int first;
};

} // namespace lh::cuda
