#pragma once

// From cl_intel_subgroup_2d_block_io and cl_intel_subgroup_matrix_multiply_accumulate.

#include <cstdint>

namespace lh::xe {

constexpr int64_t lanes = 16;
constexpr int64_t registerBytes = 64;
constexpr int64_t maxDpasRows = 8;
/// A DPAS takes this many bytes along K: 16 halves, or 32 bytes.
constexpr int64_t dpasDepthBytes = 32;
constexpr int64_t maxBlockRows = 32;
constexpr int64_t maxBlockBytes = 64;
constexpr int64_t baseAlignment = 64;
constexpr int64_t pitchAlignment = 16;

/// Whether block accesses may be used on a row-major matrix. A card does not check: it returns
/// garbage. `batchStride` is the distance to the next matrix of the same buffer, or 0.
constexpr bool allowsBlockAccess(int64_t rows, int64_t widthBytes, int64_t pitchBytes,
                                 int64_t batchStride) {
  // The limit itself is allowed: an instruction holds each size less one, in 24 bits.
  constexpr int64_t most = 1 << 24;
  // With one row, any pitch will do, so a legal one can be given.
  return rows <= most && widthBytes >= 64 && widthBytes % 4 == 0 && pitchBytes <= most &&
         (rows == 1 || pitchBytes % pitchAlignment == 0) && batchStride % baseAlignment == 0;
}

} // namespace lh::xe
