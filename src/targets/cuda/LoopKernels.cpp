#include "targets/cuda/LoopKernels.h"

#include "passes/Sizes.h"
#include "passes/loops/Pointers.h"
#include "targets/cuda/Kernels.h"

namespace lh::cuda {
namespace {

struct LoopKernels
    : SimplePass<LoopKernels, LLVM::LLVMDialect, NVVM::NVVMDialect, vector::VectorDialect> {
  static constexpr auto name = "lh-cuda-loop-kernels";
  static constexpr auto summary = "Turn kernels of loops into scalar code with NVVM's builtins";

  static LogicalResult lower(gpu::GPUFuncOp kernel) {
    gpu::LaunchFuncOp launch = launchOf(kernel);
    std::optional<int64_t> threads =
        launch ? getConstantIntValue(launch.getBlockSizeX()) : std::nullopt;
    if (!threads)
      return kernel.emitError("expected a kernel that is launched in blocks of a constant size");
    FailureOr<LLVM::LLVMFuncOp> lowered = loops::lowerToPointers(kernel, {1, 3, /*aligned=*/true});
    if (failed(lowered))
      return failure();
    LLVM::LLVMFuncOp function = *lowered;
    keepTensorMapsInPlace(function);
    Builder attributes(function);
    function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), attributes.getUnitAttr());
    function->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                      attributes.getDenseI32ArrayAttr({static_cast<int32_t>(*threads), 1, 1}));

    loops::replaceEach<gpu::ThreadIdOp>(function, [](ImplicitLocOpBuilder &b, auto id) {
      return arith::IndexCastUIOp::create(b, id.getType(),
                                          NVVM::ThreadIdXOp::create(b, b.getI32Type()));
    });
    loops::replaceEach<gpu::BlockIdOp>(function, [](ImplicitLocOpBuilder &b, auto id) {
      return arith::IndexCastUIOp::create(b, id.getType(),
                                          NVVM::BlockIdXOp::create(b, b.getI32Type()));
    });
    loops::replaceEach<gpu::BarrierOp>(function, [](ImplicitLocOpBuilder &b, auto) {
      NVVM::Barrier0Op::create(b);
      return Value();
    });
    loops::replaceEach<gpu::ShuffleOp>(
        function, [](ImplicitLocOpBuilder &b, gpu::ShuffleOp shuffle) {
          constexpr int64_t allLanes = -1, lastLane = 31;
          return NVVM::ShflOp::create(b, b.getI32Type(), intConstant(b, allLanes),
                                      shuffle.getValue(), shuffle.getOffset(),
                                      intConstant(b, lastLane), NVVM::ShflKind::bfly, nullptr);
        });
    loops::scalarizeArithmetic(function);
    return success();
  }

  static LogicalResult run(Operation *root) { return rewriteEach<gpu::GPUFuncOp>(root, lower); }
};

} // namespace

std::unique_ptr<Pass> createLoopKernels() { return std::make_unique<LoopKernels>(); }

} // namespace lh::cuda
