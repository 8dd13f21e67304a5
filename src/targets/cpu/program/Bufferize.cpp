#include "passes/RunPipeline.h"
#include "targets/cpu/program/Program.h"

#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Linalg/Utils/Utils.h>

namespace lh::cpu {
namespace {

bool hasTensors(ModuleOp module) {
  return llvm::any_of(collect<Operation *>(module), [](Operation *op) {
    return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>);
  });
}

struct BufferizeProgram : PipelinePass<BufferizeProgram> {
  static constexpr auto name = "lh-cpu-bufferize-program";
  static constexpr auto summary =
      "Put whatever is still a tensor or a large vector in memory, without writing to an input";
  static constexpr auto widestPipeline =
      "convert-elementwise-to-linalg,convert-tensor-to-linalg,empty-tensor-to-alloc-tensor,"
      "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
      "function-boundary-type-conversion=identity-layout-map},"
      "scf-forall-to-for,canonicalize,buffer-deallocation-pipeline,convert-bufferization-to-memref,"
      "convert-linalg-to-loops";

  LogicalResult run(ModuleOp module) {
    IRRewriter rewriter(&getContext());
    for (auto function : module.getOps<func::FuncOp>()) {
      if (failed(turnTilesIntoTensors(function)))
        return failure();
      for (auto [i, type] : llvm::enumerate(function.getArgumentTypes()))
        if (isa<TensorType>(type))
          function.setArgAttr(i, bufferization::BufferizationDialect::kWritableAttrName,
                              rewriter.getBoolAttr(false));
    }
    if (hasTensors(module)) {
      module.walk([](memref::DeallocOp op) { op.erase(); }); // the pipeline places them all
      if (failed(runInside(module, widestPipeline)))
        return failure();
    }
    // A copy with strides would call a library of upstream's, which a bundle does not have.
    for (memref::CopyOp copy : collect<memref::CopyOp>(module)) {
      rewriter.setInsertionPoint(copy);
      rewriter.replaceOp(copy, linalg::makeMemRefCopyOp(rewriter, copy.getLoc(), copy.getSource(),
                                                        copy.getTarget()));
    }
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createBufferizeProgram() { return std::make_unique<BufferizeProgram>(); }

} // namespace lh::cpu
