#include "targets/cuda/Steps.h"

namespace lh::cuda {
namespace {

template <typename Derived>
using StepPass = SimplePass<Derived, NVVM::NVVMDialect, LLVM::LLVMDialect, affine::AffineDialect,
                            memref::MemRefDialect, scf::SCFDialect>;

template <typename OpType, typename Step>
LogicalResult aroundProducts(Operation *root, Step step) {
  return rewriteEach<OpType>(root,
                             [&](OpType op) { return hasProduct(op) ? step(op) : success(); });
}

struct StackProducts : StepPass<StackProducts> {
  static constexpr auto name = "lh-cuda-stack-products";
  static constexpr auto summary = "Make one wide product of several on the same a";

  static LogicalResult run(Operation *root) {
    return aroundProducts<scf::ForallOp>(root, stackProducts);
  }
};

struct ShiftEdges : StepPass<ShiftEdges> {
  static constexpr auto name = "lh-cuda-shift-edges";
  static constexpr auto summary = "Move a product's last tiles back, to end at the matrix's edge";

  static LogicalResult run(Operation *root) {
    return aroundProducts<scf::ForallOp>(
        root, [](auto tiles) { return tiles.getRank() < 2 ? success() : shiftEdges(tiles); });
  }
};

struct ClusterTiles : StepPass<ClusterTiles> {
  static constexpr auto name = "lh-cuda-cluster-tiles";
  static constexpr auto summary = "Give each trip of a product's scf.forall to a cluster of blocks";
  Option<int64_t> size{*this, "size", llvm::cl::desc("Blocks one above the other"),
                       llvm::cl::init(2)};
  Option<int64_t> across{*this, "across", llvm::cl::desc("Blocks side by side"), llvm::cl::init(1)};

  LogicalResult run(Operation *root) {
    return aroundProducts<scf::ForallOp>(
        root, [&](auto tiles) { return clusterTiles(tiles, {size, across}); });
  }
};

struct PersistentGrid : StepPass<PersistentGrid> {
  static constexpr auto name = "lh-cuda-persistent-grid";
  static constexpr auto summary = "Let a fixed number of blocks loop over a product's tiles";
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

struct OverlapLaunches : StepPass<OverlapLaunches> {
  static constexpr auto name = "lh-cuda-overlap-launches";
  static constexpr auto summary =
      "Let kernels start early, and wait for the one before until they touch memory";

  static LogicalResult run(Operation *root) {
    return rewriteEach<gpu::GPUFuncOp>(root, overlapLaunch);
  }
};

struct Pipeline : StepPass<Pipeline> {
  static constexpr auto name = "lh-cuda-pipeline";
  static constexpr auto summary = "Load a product's operands by TMA, in a producer warpgroup";
  Option<int64_t> stages{*this, "stages", llvm::cl::desc("K steps that shared memory holds"),
                         llvm::cl::init(4)};

  LogicalResult run(Operation *root) {
    return rewriteEach<vector::ContractionOp>(
        root, [&](auto product) { return pipelineOperands(product, stages); });
  }
};

struct Mma : StepPass<Mma> {
  static constexpr auto name = "lh-cuda-mma";
  static constexpr auto summary = "Turn a contraction of tiles in shared memory into wgmma";

  static LogicalResult run(Operation *root) {
    return rewriteEach<vector::ContractionOp>(root,
                                              [](auto product) { return lowerToWgmma(product); });
  }
};

struct Epilogue : StepPass<Epilogue> {
  static constexpr auto name = "lh-cuda-epilogue";
  static constexpr auto summary =
      "Compute and store what is still on whole tiles, from each thread's registers";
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

template <typename... Passes>
void registerEach() {
  (registerPass([] { return std::make_unique<Passes>(); }), ...);
}

} // namespace

void registerStepPasses() {
  registerEach<StackProducts, ShiftEdges, ClusterTiles, PersistentGrid, OverlapLaunches, Pipeline,
               Mma, Epilogue>();
}

} // namespace lh::cuda
