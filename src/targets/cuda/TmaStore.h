#pragma once

#include "targets/cuda/Kernels.h"

namespace lh::cuda {

/// Sends a warp's part of a tile out through shared memory, in chunks of 128 bytes a row.
class TmaStore {
public:
  static constexpr int64_t slabBytes = warpRows * rowBytes;
  struct Slabs {
    /// With two, a warp fills one while the other is sent.
    int64_t perWarp;
    /// Where the block's begin in shared memory.
    int64_t start;
  };
  /// Two for each warp, if `sharedBytes` has room for them.
  static Slabs reserveSlabs(gpu::GPUFuncOp kernel, int64_t warps, int64_t sharedBytes);

  /// The matrix that is written. The functions emit at the builder's place.
  struct Destination {
    /// Null where TMA cannot take its rows. The warp then copies each row of a chunk by itself.
    Value map;
    /// Whether it may end before the map does. The warp that has the end then does so too.
    bool isClipped;
    /// Of its columns, -1, or of its rows, -2.
    std::function<Int(int64_t)> sizeOf;
    std::function<Value(ArrayRef<Value> coordinates)> pointerTo;
  };

  TmaStore(ImplicitLocOpBuilder &b, VectorType tile, Destination destination, Slabs slabs);

  /// At the builder's place, which is after the tile's K loop. `coordinates` start with the column.
  /// All SMs end a tile at once, and memory takes their stores far more slowly than they come. So
  /// up to `late` chunks stay in registers, and leave during the next tile's K loop.
  LogicalResult emit(function_ref<Value(int64_t)> pieceAt, ArrayRef<Value> coordinates,
                     int64_t late);

  /// Chunks whose pieces are computed before any is sent. No load can pass the barriers of a store,
  /// so more is faster, as far as the registers go.
  int64_t together = INT32_MAX;

private:
  /// The last chunk ends with the tile, and so may overlap the one before it.
  int64_t firstColumnOf(int64_t chunk) const {
    return std::min(chunk * chunkColumns, columns - chunkColumns);
  }
  void send(int64_t chunk, ArrayRef<Value> pieces, ArrayRef<Value> coordinates);
  void copyRows(Int slab, ArrayRef<Value> corner);
  /// Returns a function that gives the values back, wherever the builder then is.
  std::function<SmallVector<Value>()> keep(ArrayRef<Value> values);

  ImplicitLocOpBuilder &b;
  Emitter emitter;
  Destination destination;
  Slabs slabs;
  int64_t elementBytes, columns, chunkColumns, chunks;
};

} // namespace lh::cuda
