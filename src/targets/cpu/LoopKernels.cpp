#include "passes/loops/Pointers.h"
#include "passes/loops/Slices.h"
#include "passes/loops/Steps.h"
#include "passes/maths/Functions.h"
#include "targets/cpu/Extremes.h"
#include "targets/cpu/Passes.h"

#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::cpu {
namespace {

bool writesOnlyNarrowFloats(gpu::GPUFuncOp kernel) {
  return llvm::all_of(loops::accessesIn(kernel), [](const loops::Access &access) {
    return !access.stores || access.isLocal() ||
           (isa<FloatType>(getElementTypeOrSelf(access.type)) && access.elementBytes() <= 2);
  });
}

/// What is known of a softmax's operands saves a third of its instructions.
void shortenSoftmaxes(gpu::GPUFuncOp kernel) {
  bool isRounded = writesOnlyNarrowFloats(kernel);
  for (Operation *op : collect<Operation *>(kernel)) {
    if (!op->hasAttr(loops::softmaxAttribute) || !getElementTypeOrSelf(op->getResult(0)).isF32())
      continue;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    maths::Number x(b, op->getOperand(0)), y(b, op->getOperands().back());
    // The small terms of a sum, whose error is the largest, hardly count in it.
    bool isOnlySummed = op->hasOneUse() && isa<arith::AddFOp>(*op->user_begin()) &&
                        llvm::all_of(op->user_begin()->getUsers(), llvm::IsaPred<scf::YieldOp>);
    auto power = isRounded || isOnlySummed ? maths::roughExpOfNonPositive : maths::expOfNonPositive;
    maths::Number result = isa<math::ExpOp>(op) ? power(x) : select(x > y, x, y);
    op->getResult(0).replaceAllUsesWith(result.get());
    op->erase();
  }
}

/// Other threads see nontemporal stores in order only after a fence.
void fenceStreamedStores(LLVM::LLVMFuncOp function) {
  if (llvm::none_of(collect<LLVM::StoreOp>(function),
                    [](LLVM::StoreOp store) { return store.getNontemporal(); }))
    return;
  for (LLVM::ReturnOp exit : collect<LLVM::ReturnOp>(function)) {
    ImplicitLocOpBuilder b(exit.getLoc(), exit);
    LLVM::CallIntrinsicOp::create(b, b.getStringAttr("llvm.x86.sse.sfence"), ValueRange());
  }
}

struct LoopKernels
    : SimplePass<LoopKernels, LLVM::LLVMDialect, math::MathDialect, scf::SCFDialect> {
  static constexpr auto name = "lh-cpu-loop-kernels";
  static constexpr auto summary = "Give kernels of loops the calling convention of a CPU's tasks";

  static LogicalResult lower(gpu::GPUFuncOp kernel) {
    shortenSoftmaxes(kernel);
    shortenChainsOfExtremes(kernel);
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
    fenceStreamedStores(*function);
    return success();
  }

  static LogicalResult run(Operation *root) { return rewriteEach<gpu::GPUFuncOp>(root, lower); }
};

} // namespace

std::unique_ptr<Pass> createLoopKernels() { return std::make_unique<LoopKernels>(); }

} // namespace lh::cpu
