#pragma once

#include "targets/cuda/Kernels.h"

namespace lh::cuda {

/// Which thread holds what of a tile. Piece 2j + h is two neighbours in a row:
///
///                 row                          column
///     as wgmma    16 warp + 8h + lane / 4      8j + 2 (lane % 4)
///     swapped     8j + lane / 4                16 warp + 8h + 2 (lane % 4)
///
/// Kernels without a product take the first. But where one only copies 64 columns at a time, piece
/// i is at row 16 warp + i and column 2 lane, so that a warp reads whole lines.
class TileLayout {
public:
  TileLayout(ImplicitLocOpBuilder &b, gpu::GPUFuncOp kernel);

  int64_t pieceCount(VectorType tile) const;
  /// Which piece of a broadcast row lies above this piece of the tile.
  int64_t pieceOfRow(int64_t index) const { return swapped ? index % 2 : index / 2; }
  /// The first piece in the same row.
  int64_t pieceOfColumn(int64_t index) const { return swapped ? index / 2 * 2 : index % 2; }

  struct Offset {
    Int ofThread;
    int64_t constant;
  };
  /// Of a piece within the tile: its column, then its row.
  std::array<Offset, 2> offsetsOf(VectorType tile, int64_t piece) const;

  /// A piece's values, from the two sums that wgmma leaves at its index.
  std::array<Value, 2> fromSums(std::array<Value, 2> sums) const;

  struct Four {
    Value values;
    /// Columns from the left piece's to these.
    Int shift;
  };
  /// Neighbouring lanes trade 16-bit pieces 2j and 2j + 1 of a swapped tile, so that one store
  /// fills whole sectors of 32 bytes.
  Four joinPieces(Value left, Value right) const;

  const bool swapped;

private:
  ImplicitLocOpBuilder &b;
  Emitter emit;
  int64_t firstWarp;
  bool byRows;
};

} // namespace lh::cuda
