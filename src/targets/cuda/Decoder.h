#pragma once

#include "passes/views/Views.h"
#include "targets/cuda/Instructions.h"

namespace lh::cuda {

/// Makes a product's first operand in registers, from a tile of codes in shared memory. A thread
/// has two rows, 8 apart.
class Decoder {
public:
  /// Belongs before the K loop. The tile has rows of `rowBytes`, swizzled over that width. `row` is
  /// the thread's first, and `type` that of the weights.
  Decoder(const Instructions &emit, const Quantized &view, Type type, int64_t rowBytes, Int row);

  /// Where the codes of this K step lie.
  void readFrom(Int offset) { tile = offset; }

  /// The numbers come out this many times too small. It is a power of two.
  static double shortfall(const Quantized &view, Type type);

  /// For wgmma, of the thread's upper or lower row: two vectors of two numbers. Of the 16 at `k`,
  /// they are those at 2 (lane % 4), and the two 8 further on.
  std::array<Value, 2> numbersAt(int64_t half, int64_t k);
  /// Only of 4 bits. Of the 32 at `k`, the 8 at 8 (lane % 4), in four such vectors.
  std::array<Value, 4> wordOfNumbersAt(int64_t half, int64_t k);

private:
  Int startOf(Int row) const;
  Int wordAt(int64_t half, int64_t byte);
  Int ownWordAt(int64_t half, int64_t unit);
  Int permute(Value low, Value high, Value selector);
  Int masked(Int word, uint32_t mask, uint32_t flipped);
  Value asFloats(Int word, int64_t mask, int64_t flipped);
  Value pairOf(double low, double high);
  Value less(Value floats, double amount);
  Value fromSubnormals(Int nibbles);
  Value fromNibbles(Int word);
  Value fromBytes(Int low, Int high);

  ImplicitLocOpBuilder &b;
  const Instructions &emit;
  const Quantized &view;
  VectorType pair;
  int64_t rowBytes;
  /// Within the tile, of the first 16 bytes of the thread's row, and of the row that it names to
  /// ldmatrix. The swizzle leaves the others an exclusive or away.
  Int ownRow, namedRow;
  Int selector, tile;
  /// What `fromSubnormals` multiplies with.
  Value powers;
  /// By half and by their place in the row: 16 bytes each.
  std::map<std::pair<int64_t, int64_t>, Value> units;
  /// By their place in the row: the thread's words of two such units, in both halves.
  std::map<int64_t, Value> ownWords;
};

} // namespace lh::cuda
