#pragma once

#include "runtime/cpu/Team.h"

namespace lh::cpu {

/// The GFLOP/s of nothing but the widest multiply-adds in f32, or else the dot products of bf16
/// pairs: the best of some short runs.
double measurePeakGflops(Team &team, int64_t threads, bool ofPairs);

/// The GB/s of reading memory or of copying it, whichever is more: the best of a few runs over
/// buffers several times the cache. A copy counts the bytes read and the bytes written.
double measurePeakGbPerS(Team &team, int64_t threads, uint64_t cacheBytes);

} // namespace lh::cpu
