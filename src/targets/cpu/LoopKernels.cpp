#include "passes/loops/Pointers.h"
#include "targets/cpu/Passes.h"

namespace lh::cpu {
namespace {

struct LoopKernels : SimplePass<LoopKernels, LLVM::LLVMDialect> {
  static constexpr auto name = "lh-cpu-loop-kernels";
  static constexpr auto summary = "Give kernels of loops the calling convention of a CPU's tasks";

  static LogicalResult lower(gpu::GPUFuncOp kernel) {
    // The task's three coordinates and the thread's number follow the launch's arguments.
    unsigned task = kernel.getNumArguments();
    SmallVector<Type> place(4, IntegerType::get(kernel.getContext(), 64));
    FailureOr<LLVM::LLVMFuncOp> function =
        loops::lowerToPointers(kernel, {0, 0, /*aligned=*/false}, place);
    if (failed(function))
      return failure();
    loops::replaceEach<gpu::BlockIdOp>(*function, [&](ImplicitLocOpBuilder &b, gpu::BlockIdOp id) {
      return arith::IndexCastOp::create(b, id.getType(),
                                        function->getArgument(task + unsigned(id.getDimension())));
    });
    return success();
  }

  static LogicalResult run(Operation *root) { return rewriteEach<gpu::GPUFuncOp>(root, lower); }
};

} // namespace

std::unique_ptr<Pass> createLoopKernels() { return std::make_unique<LoopKernels>(); }

} // namespace lh::cpu
