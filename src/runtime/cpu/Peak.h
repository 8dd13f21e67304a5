#pragma once

#include "runtime/cpu/Team.h"

namespace lh::cpu {

/// The GFLOP/s of nothing but the widest multiply-adds in f32, or else the dot products of bf16
/// pairs: the best of some short runs.
double measurePeakGflops(Team &team, int64_t threads, bool ofPairs);

} // namespace lh::cpu
