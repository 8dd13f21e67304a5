#include "passes/Sizes.h"
#include "passes/loops/Pointers.h"
#include "targets/xe/Builtins.h"
#include "targets/xe/Hardware.h"
#include "targets/xe/Passes.h"

namespace lh::xe {
namespace {

struct LoopKernels : SimplePass<LoopKernels, LLVM::LLVMDialect, vector::VectorDialect> {
  static constexpr auto name = "lh-xe-loop-kernels";
  static constexpr auto summary = "Turn kernels of loops into scalar code with OpenCL's builtins";

  template <typename IdOp>
  static void replaceIds(Operation *function, const char *builtin) {
    loops::replaceEach<IdOp>(function, [&](ImplicitLocOpBuilder &b, IdOp id) {
      Value dimension = intConstant(b, static_cast<int64_t>(id.getDimension()));
      return arith::IndexCastUIOp::create(b, id.getType(),
                                          callBuiltin(b, builtin, "j", b.getI64Type(), dimension));
    });
  }

  static LogicalResult lower(gpu::GPUFuncOp kernel) {
    gpu::LaunchFuncOp launch = launchOf(kernel);
    std::optional<int64_t> items =
        launch ? getConstantIntValue(launch.getBlockSizeX()) : std::nullopt;
    if (!items)
      return kernel.emitError(
          "expected a kernel that is launched in workgroups of a constant size");
    FailureOr<LLVM::LLVMFuncOp> lowered = loops::lowerToPointers(kernel, {1, 3, /*aligned=*/true});
    if (failed(lowered))
      return failure();
    LLVM::LLVMFuncOp function = *lowered;
    function.setCConv(LLVM::CConv::SPIR_KERNEL);
    function.setIntelReqdSubGroupSize(lanes);
    function.setReqdWorkGroupSize(ArrayRef<int32_t>{static_cast<int32_t>(*items), 1, 1});

    replaceIds<gpu::ThreadIdOp>(function, "get_local_id");
    replaceIds<gpu::BlockIdOp>(function, "get_group_id");
    loops::replaceEach<gpu::BarrierOp>(function, [](ImplicitLocOpBuilder &b, auto) {
      constexpr int64_t localMemoryFence = 1;
      return callBuiltin(b, "barrier", "j", nullptr, intConstant(b, localMemoryFence));
    });
    loops::replaceEach<gpu::ShuffleOp>(
        function, [](ImplicitLocOpBuilder &b, gpu::ShuffleOp shuffle) {
          return callBuiltin(b, "sub_group_shuffle_xor", "jj", b.getI32Type(),
                             {shuffle.getValue(), shuffle.getOffset()});
        });
    loops::scalarizeArithmetic(function);
    return success();
  }

  static LogicalResult run(Operation *root) { return rewriteEach<gpu::GPUFuncOp>(root, lower); }
};

} // namespace

std::unique_ptr<Pass> createLoopKernels() { return std::make_unique<LoopKernels>(); }

} // namespace lh::xe
