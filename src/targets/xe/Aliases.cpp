// Passes that released schedules name. Each applies the step of a transform op wherever it fits.

#include "passes/Sizes.h"
#include "targets/xe/Steps.h"

namespace lh::xe {
namespace {

struct Prefetch : SimplePass<Prefetch> {
  static constexpr auto name = "lh-xe-prefetch";
  static constexpr auto summary = "An alias of transform.lh.xe.prefetch";
  Option<int64_t> steps{
      *this, "steps", llvm::cl::init(1),
      llvm::cl::desc("K steps that one prefetch covers; the loop is unrolled by it")};
  Option<int64_t> depth{*this, "depth", llvm::cl::init(1),
                        llvm::cl::desc("Prefetches that are kept in flight")};

  LogicalResult insertInto(scf::ForOp loop) {
    SmallVector<PrefetchedLoad> loads;
    for (auto dpas : loop.getOps<xegpu::DpasOp>())
      for (Value operand : {dpas.getLhs(), dpas.getRhs()})
        if (xegpu::LoadNdOp load = OperandLoad(operand).load)
          loads.push_back({load, depth});
    return prefetchLoads(loop, loads, steps);
  }

  LogicalResult run(Operation *root) {
    if (steps < 1 || depth < 0)
      return root->emitError("'steps' must be at least 1, and 'depth' at least 0");
    return rewriteEach<scf::ForOp>(root, [&](auto loop) { return insertInto(loop); });
  }
};

struct AssignLayouts : SimplePass<AssignLayouts, xegpu::XeGPUDialect> {
  static constexpr auto name = "lh-xe-assign-layouts";
  static constexpr auto summary =
      "An alias of transform.lh.xe.share_tiles, limit_blocks and share_prefetches";
  ListOption<int32_t> subgroupTile{*this, "sg-tile",
                                   llvm::cl::desc("One subgroup's part of the result")};
  ListOption<int32_t> loadA{*this, "load-a", llvm::cl::desc("The largest block in one load of a")};
  ListOption<int32_t> loadB{*this, "load-b", llvm::cl::desc("The largest block in one load of b")};
  ListOption<int32_t> prefetchA{*this, "prefetch-a",
                                llvm::cl::desc("The same for a prefetch of a")};
  ListOption<int32_t> prefetchB{*this, "prefetch-b",
                                llvm::cl::desc("The same for a prefetch of b")};
  Option<int> registers{*this, "registers", llvm::cl::desc("128 or 256"), llvm::cl::init(128)};

  static Pair pairOr(ArrayRef<int32_t> given, Pair fallback = usualBlock) {
    return given.size() == 2 && given[0] > 0 && given[1] > 0 ? Pair{given[0], given[1]} : fallback;
  }

  LogicalResult assignOperand(Value operand, Pair loadBlock, Pair prefetchBlock) {
    xegpu::LoadNdOp load = OperandLoad(operand).load;
    if (!load)
      return success();
    for (xegpu::PrefetchNdOp prefetch : prefetchesFor(load))
      if (failed(sharePrefetch(prefetch, prefetchBlock)))
        return failure();
    return limitBlocks(load, loadBlock);
  }

  LogicalResult assign(gpu::GPUFuncOp kernel) {
    if (failed(shareTiles(kernel, pairOr(subgroupTile, {}), registers)))
      return failure();
    for (auto dpas : collect<xegpu::DpasOp>(kernel))
      if (failed(assignOperand(dpas.getLhs(), pairOr(loadA), pairOr(prefetchA))) ||
          failed(assignOperand(dpas.getRhs(), pairOr(loadB), pairOr(prefetchB))))
        return failure();
    return rewriteEach<xegpu::PrefetchNdOp>(
        kernel, [&](auto prefetch) { return sharePrefetch(prefetch, pairOr(prefetchB)); });
  }

  LogicalResult run(Operation *root) {
    return rewriteEach<gpu::GPUFuncOp>(
        root, [&](gpu::GPUFuncOp kernel) { return launchOf(kernel) ? assign(kernel) : success(); });
  }
};

} // namespace

void registerAliases() { registerEach<Prefetch, AssignLayouts>(); }

} // namespace lh::xe
