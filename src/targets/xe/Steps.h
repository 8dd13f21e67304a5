// The steps at workgroup level that a schedule places by itself, as transform ops.
#pragma once

#include "targets/xe/Passes.h"

namespace lh::xe {

/// Rows and columns.
using Pair = std::array<int32_t, 2>;
/// What one instruction moves, unless a schedule says otherwise.
constexpr Pair usualBlock = {maxBlockRows, 32};

/// A load in a K loop, and how many prefetches to keep in flight for it.
struct PrefetchedLoad {
  xegpu::LoadNdOp load;
  int64_t depth;
};
/// One prefetch covers `steps` trips, and the loop is unrolled as many times. The prefetches come
/// after the first `delay` of those, and before the last in any case.
LogicalResult prefetchLoads(scf::ForOp loop, ArrayRef<PrefetchedLoad> loads, int64_t steps,
                            int64_t delay = 0);

/// Gives each subgroup a `tile` of what the kernel stores, lays out all that this is computed from,
/// and sizes the launch.
LogicalResult shareTiles(gpu::GPUFuncOp kernel, Pair tile, int64_t registers);
/// These two follow it. `block` is the most that one instruction moves, as it lies in memory.
LogicalResult limitBlocks(xegpu::LoadNdOp load, Pair block);
/// A prefetch that has a layout keeps it.
LogicalResult sharePrefetch(xegpu::PrefetchNdOp prefetch, Pair block);

/// Those of the load's kernel that fetch from its matrix.
SmallVector<xegpu::PrefetchNdOp> prefetchesFor(xegpu::LoadNdOp load);

void registerAliases();
void registerTransformOps(DialectRegistry &registry);

} // namespace lh::xe
