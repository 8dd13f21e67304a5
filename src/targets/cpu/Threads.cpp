#include "targets/cpu/Passes.h"

namespace lh::cpu {
namespace {

struct Threads : SimplePass<Threads, gpu::GPUDialect, memref::MemRefDialect> {
  static constexpr auto name = "lh-cpu-threads";
  static constexpr auto summary = "Share a kernel's tasks among threads, each with its own scratch";
  Option<int64_t> count{*this, "count", llvm::cl::desc("The most threads"), llvm::cl::init(1)};

  LogicalResult share(gpu::GPUFuncOp kernel) {
    gpu::LaunchFuncOp launch = launchOf(kernel);
    if (!launch || count < 1)
      return kernel.emitError("expected a kernel that is launched, and a 'count' of at least 1");
    ImplicitLocOpBuilder host(launch.getLoc(), launch);
    Int tasks =
        indexOf(host, launch.getGridSizeX()) * launch.getGridSizeY() * launch.getGridSizeZ();
    int64_t threads = std::min<int64_t>(count, tasks.known().value_or(count));
    launch.getBlockSizeXMutable().assign(indexConstant(host, threads));

    for (memref::AllocOp own : collect<memref::AllocOp>(kernel)) {
      MemRefType type = own.getType();
      if (!type.hasStaticShape())
        return own.emitError("a task's scratch must have a static shape");
      SmallVector<int64_t> shape = {threads};
      llvm::append_range(shape, type.getShape());
      Value all = addArgument(
          kernel, memref::AllocOp::create(host, MemRefType::get(shape, type.getElementType())));

      ImplicitLocOpBuilder b(own.getLoc(), own);
      SmallVector<OpFoldResult> offsets(shape.size(), b.getIndexAttr(0)),
          strides(shape.size(), b.getIndexAttr(1)), sizes = sizesOf(b, all);
      offsets[0] = gpu::ThreadIdOp::create(b, gpu::Dimension::x).getResult();
      sizes[0] = b.getIndexAttr(1);
      auto view = memref::SubViewOp::inferRankReducedResultType(
          type.getShape(), cast<MemRefType>(all.getType()), offsets, sizes, strides);
      own.replaceAllUsesWith(
          memref::SubViewOp::create(b, view, all, offsets, sizes, strides).getResult());
      own.erase();
    }
    return success();
  }

  LogicalResult run(Operation *root) {
    return rewriteEach<gpu::GPUFuncOp>(root, [&](auto kernel) { return share(kernel); });
  }
};

} // namespace

std::unique_ptr<Pass> createThreads() { return std::make_unique<Threads>(); }

} // namespace lh::cpu
