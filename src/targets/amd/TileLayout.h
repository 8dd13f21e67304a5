#pragma once

#include "targets/amd/Mfma.h"

namespace lh::amd {

/// Which thread holds what of a tile. The waves lie row by row, each over some squares of 16 x 16.
/// A piece is a lane's four neighbours in a square, and the pieces count row by row.
struct TileLayout {
  /// Of the whole tile, and of one wave's part.
  std::array<int64_t, 2> tile, ofWave;
  /// Whether a square lies as an MFMA leaves it. If not, neighbouring lanes share a row.
  bool asMfma;

  int64_t waves(size_t side) const { return tile[side] / ofWave[side]; }
  int64_t threads() const { return waves(0) * waves(1) * waveLanes; }
  int64_t squares(size_t side) const { return ofWave[side] / squareSide; }
  int64_t pieces() const { return squares(0) * squares(1); }

  /// The first row or column of the wave.
  Int startOfWave(const Emitter &emit, size_t side) const {
    return (side == 0 ? emit.wave() / waves(1) : emit.wave() % waves(1)) * ofWave[side];
  }
  /// From there to a piece's square.
  int64_t startOfSquare(int64_t piece, size_t side) const {
    return (side == 0 ? piece / squares(1) : piece % squares(1)) * squareSide;
  }
  /// From there to the piece.
  Int startOfLane(const Emitter &emit, size_t side) const {
    constexpr int64_t perRow = squareSide / laneSums;
    if (side == 0)
      return asMfma ? emit.lane() % squareSide : emit.lane() / perRow;
    return (asMfma ? emit.lane() / squareSide : emit.lane() % perRow) * laneSums;
  }
};

} // namespace lh::amd
