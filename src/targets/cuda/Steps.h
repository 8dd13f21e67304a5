#pragma once

// The way from whole tiles to Hopper's instructions, in order. Each step but the first is a
// transform op.

#include "targets/cuda/Kernels.h"

namespace lh::cuda {

std::unique_ptr<Pass> createStackProducts();
LogicalResult swapOperands(vector::ContractionOp product);
LogicalResult shiftEdges(scf::ForallOp tiles);
LogicalResult clusterTiles(scf::ForallOp tiles, Cluster cluster);
LogicalResult makePersistent(gpu::GPUFuncOp kernel, int64_t blocks, Cluster cluster);
LogicalResult overlapLaunch(gpu::GPUFuncOp kernel);
LogicalResult spreadBlocks(gpu::GPUFuncOp kernel, int64_t sms, int64_t sharedBytes);
LogicalResult pipelineOperands(vector::ContractionOp product, int64_t stages);
/// Erases the product. `inWarps` has each warp multiply quantized weights by itself, by mma.sync.
LogicalResult lowerToWgmma(vector::ContractionOp product, bool inWarps = false);
/// What that does where b is quantized.
LogicalResult lowerToQuantizedWgmma(vector::ContractionOp product, const Quantized &view,
                                    bool inWarps);

struct EpilogueOptions {
  bool byTma, earlyRows;
  int64_t lateChunks;
  /// The most that a block may have.
  int64_t sharedBytes;
};

/// Replaces the kernel with an llvm.func.
LogicalResult lowerEpilogue(gpu::GPUFuncOp kernel, const EpilogueOptions &options);

void registerAliases();
void registerTransformOps(DialectRegistry &registry);

} // namespace lh::cuda
