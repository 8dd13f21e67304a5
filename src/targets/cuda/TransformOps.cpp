#include "targets/cuda/Steps.h"

#include <mlir/Dialect/Transform/IR/TransformDialect.h>
#include <mlir/Dialect/Transform/Interfaces/TransformInterfaces.h>

#define GET_OP_CLASSES
#include <CudaTransformOps.h.inc>
#define GET_OP_CLASSES
#include <CudaTransformOps.cpp.inc>

namespace lh::cuda {
namespace {

using Outcome = DiagnosedSilenceableFailure;
using Rewriter = transform::TransformRewriter;
using Results = transform::ApplyToEachResultList;
using State = transform::TransformState;

/// The step has said why, at the payload; this adds the place in the schedule. A step may have
/// changed the payload before it failed, so no failure can be silenced.
Outcome outcomeOf(Operation *op, LogicalResult step) {
  if (failed(step))
    return emitDefiniteFailure(op) << op->getName() << " does not apply";
  return Outcome::success();
}

struct Extension : transform::TransformDialectExtension<Extension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Extension)

  void init() { // NOLINT(bugprone-derived-method-shadowing-base-method): the base calls it
    declareGeneratedDialect<affine::AffineDialect>();
    declareGeneratedDialect<arith::ArithDialect>();
    declareGeneratedDialect<LLVM::LLVMDialect>();
    declareGeneratedDialect<NVVM::NVVMDialect>();
    declareGeneratedDialect<scf::SCFDialect>();
    registerTransformOps<SwapOperandsOp, SpreadBlocksOp, ShiftEdgesOp, ClusterTilesOp,
                         PersistentGridOp, OverlapLaunchOp, PipelineOp, MmaOp, EpilogueOp>();
  }
};

} // namespace

Outcome SwapOperandsOp::applyToOne(Rewriter &, vector::ContractionOp product, Results &results,
                                   State &) {
  results.push_back(product);
  return outcomeOf(*this, swapOperands(product));
}

Outcome ShiftEdgesOp::applyToOne(Rewriter &, scf::ForallOp tiles, Results &results, State &) {
  results.push_back(tiles);
  return outcomeOf(*this, shiftEdges(tiles));
}

Outcome ClusterTilesOp::applyToOne(Rewriter &, scf::ForallOp tiles, Results &results, State &) {
  results.push_back(tiles);
  return outcomeOf(*this, clusterTiles(tiles, {int64_t(getSize()), int64_t(getAcross())}));
}

Outcome PersistentGridOp::applyToOne(Rewriter &, gpu::GPUFuncOp kernel, Results &results, State &) {
  results.push_back(kernel);
  return outcomeOf(
      *this, makePersistent(kernel, getBlocks(), {int64_t(getCluster()), int64_t(getAcross())}));
}

Outcome OverlapLaunchOp::applyToOne(Rewriter &, gpu::GPUFuncOp kernel, Results &results, State &) {
  results.push_back(kernel);
  return outcomeOf(*this, overlapLaunch(kernel));
}

Outcome SpreadBlocksOp::applyToOne(Rewriter &, gpu::GPUFuncOp kernel, Results &results, State &) {
  results.push_back(kernel);
  return outcomeOf(*this, spreadBlocks(kernel, getSms(), getSharedBytes()));
}

Outcome PipelineOp::applyToOne(Rewriter &, vector::ContractionOp product, Results &results,
                               State &) {
  results.push_back(product);
  return outcomeOf(*this, pipelineOperands(product, getStages()));
}

Outcome MmaOp::applyToOne(Rewriter &, vector::ContractionOp product, Results &, State &) {
  return outcomeOf(*this, lowerToWgmma(product, getInWarps()));
}

Outcome EpilogueOp::applyToOne(Rewriter &, gpu::GPUFuncOp kernel, Results &, State &) {
  return outcomeOf(*this,
                   lowerEpilogue(kernel, {getTmaStore(), getEarlyRows(), int64_t(getLateChunks()),
                                          int64_t(getSharedBytes())}));
}

void registerTransformOps(DialectRegistry &registry) { registry.addExtensions<Extension>(); }

} // namespace lh::cuda
