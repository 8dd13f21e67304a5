#pragma once

// The way from whole tiles to Hopper's instructions, in order. Each step is a transform op; most
// are also a pass, which applies it wherever it fits.

#include "targets/cuda/Kernels.h"

namespace lh::cuda {

LogicalResult stackProducts(scf::ForallOp tiles);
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

void registerStepPasses();
void registerTransformOps(DialectRegistry &registry);

} // namespace lh::cuda
