// Passes that released schedules name. Each applies the step of a transform op wherever it fits.

#include "targets/cuda/Steps.h"

namespace lh::cuda {
namespace {

template <typename Derived>
using Alias = SimplePass<Derived, NVVM::NVVMDialect, LLVM::LLVMDialect, affine::AffineDialect,
                         memref::MemRefDialect, scf::SCFDialect>;

template <typename OpType, typename Step>
LogicalResult aroundProducts(Operation *root, Step step) {
  return rewriteEach<OpType>(root,
                             [&](OpType op) { return hasProduct(op) ? step(op) : success(); });
}

struct ShiftEdges : Alias<ShiftEdges> {
  static constexpr auto name = "lh-cuda-shift-edges";
  static constexpr auto summary = "An alias of transform.lh.cuda.shift_edges";

  static LogicalResult run(Operation *root) {
    return aroundProducts<scf::ForallOp>(
        root, [](auto tiles) { return tiles.getRank() < 2 ? success() : shiftEdges(tiles); });
  }
};

struct ClusterTiles : Alias<ClusterTiles> {
  static constexpr auto name = "lh-cuda-cluster-tiles";
  static constexpr auto summary = "An alias of transform.lh.cuda.cluster_tiles";
  Option<int64_t> size{*this, "size", llvm::cl::desc("Blocks one above the other"),
                       llvm::cl::init(2)};
  Option<int64_t> across{*this, "across", llvm::cl::desc("Blocks side by side"), llvm::cl::init(1)};

  LogicalResult run(Operation *root) {
    return aroundProducts<scf::ForallOp>(
        root, [&](auto tiles) { return clusterTiles(tiles, {size, across}); });
  }
};

struct PersistentGrid : Alias<PersistentGrid> {
  static constexpr auto name = "lh-cuda-persistent-grid";
  static constexpr auto summary = "An alias of transform.lh.cuda.persistent_grid";
  Option<int64_t> blocks{*this, "blocks", llvm::cl::desc("The most blocks"), llvm::cl::init(132)};
  Option<int64_t> cluster{*this, "cluster",
                          llvm::cl::desc("A cluster's blocks one above the other"),
                          llvm::cl::init(1)};
  Option<int64_t> across{*this, "across", llvm::cl::desc("A cluster's blocks side by side"),
                         llvm::cl::init(1)};

  LogicalResult run(Operation *root) {
    return aroundProducts<gpu::GPUFuncOp>(
        root, [&](auto kernel) { return makePersistent(kernel, blocks, {cluster, across}); });
  }
};

struct OverlapLaunches : Alias<OverlapLaunches> {
  static constexpr auto name = "lh-cuda-overlap-launches";
  static constexpr auto summary = "An alias of transform.lh.cuda.overlap_launch";

  static LogicalResult run(Operation *root) {
    return rewriteEach<gpu::GPUFuncOp>(root, overlapLaunch);
  }
};

struct Pipeline : Alias<Pipeline> {
  static constexpr auto name = "lh-cuda-pipeline";
  static constexpr auto summary = "An alias of transform.lh.cuda.pipeline";
  Option<int64_t> stages{*this, "stages", llvm::cl::desc("K steps that shared memory holds"),
                         llvm::cl::init(4)};

  LogicalResult run(Operation *root) {
    return rewriteEach<vector::ContractionOp>(
        root, [&](auto product) { return pipelineOperands(product, stages); });
  }
};

struct Mma : Alias<Mma> {
  static constexpr auto name = "lh-cuda-mma";
  static constexpr auto summary = "An alias of transform.lh.cuda.mma";

  static LogicalResult run(Operation *root) {
    return rewriteEach<vector::ContractionOp>(root,
                                              [](auto product) { return lowerToWgmma(product); });
  }
};

struct Epilogue : Alias<Epilogue> {
  static constexpr auto name = "lh-cuda-epilogue";
  static constexpr auto summary = "An alias of transform.lh.cuda.epilogue";
  Option<bool> byTma{*this, "tma-store",
                     llvm::cl::desc("Store a product's tiles through shared memory and TMA")};
  Option<bool> earlyRows{*this, "early-rows", llvm::cl::desc("Load a bias before the K loop")};
  Option<int64_t> lateChunks{
      *this, "late-chunks",
      llvm::cl::desc("Chunks of 16 registers that TMA stores during the next tile")};
  Option<int64_t> sharedBytes{*this, "shared-bytes",
                              llvm::cl::desc("The most shared memory of a block"),
                              llvm::cl::init(232448)};

  LogicalResult run(Operation *root) {
    return rewriteEach<gpu::GPUFuncOp>(root, [&](auto kernel) {
      return lowerEpilogue(kernel, {byTma, earlyRows, lateChunks, sharedBytes});
    });
  }
};

} // namespace

void registerAliases() {
  registerEach<ShiftEdges, ClusterTiles, PersistentGrid, OverlapLaunches, Pipeline, Mma,
               Epilogue>();
}

} // namespace lh::cuda
