#include "passes/loops/Pointers.h"
#include "targets/amd/Emitter.h"
#include "targets/amd/Passes.h"

namespace lh::amd {
namespace {

/// What the lane has whose number differs in the bits of `distance`, by the cheapest way there is.
Value exchange(ImplicitLocOpBuilder &b, Value value, Value distance) {
  Emitter emit(b);
  // Two permutations of four lanes, and a rotation of sixteen by half.
  static const std::map<int64_t, uint32_t> withinRows = {{1, 0xB1}, {2, 0x4E}, {8, 0x128}};
  int64_t known = getConstantIntValue(distance).value_or(waveLanes);
  if (withinRows.contains(known))
    return ROCDL::DPPUpdateOp::create(b, value.getType(), value, value, withinRows.at(known), 0xF,
                                      0xF, /*boundCtrl=*/true);
  if (known < 32)
    return ROCDL::DsSwizzleOp::create(b, value.getType(), value, emit.number(known << 10 | 31));
  return ROCDL::DsBpermuteOp::create(b, value.getType(), (emit.lane() ^ distance) * 4, value);
}

struct LoopKernels : SimplePass<LoopKernels, amdgpu::AMDGPUDialect, LLVM::LLVMDialect,
                                ROCDL::ROCDLDialect, vector::VectorDialect> {
  static constexpr auto name = "lh-amd-loop-kernels";
  static constexpr auto summary = "Turn kernels of loops into scalar code with ROCDL's builtins";

  static LogicalResult lower(gpu::GPUFuncOp kernel) {
    gpu::LaunchFuncOp launch = launchOf(kernel);
    std::optional<int64_t> threads =
        launch ? getConstantIntValue(launch.getBlockSizeX()) : std::nullopt;
    if (!threads)
      return kernel.emitError("expected a kernel that is launched in blocks of a constant size");
    FailureOr<LLVM::LLVMFuncOp> lowered =
        loops::lowerToPointers(kernel, {globalSpace, ldsSpace, /*aligned=*/true});
    if (failed(lowered))
      return failure();
    LLVM::LLVMFuncOp function = *lowered;
    markKernel(function, *threads);

    loops::replaceEach<gpu::ThreadIdOp>(function, [](ImplicitLocOpBuilder &b, auto id) {
      return Emitter(b).thread().as(id.getType()).value;
    });
    loops::replaceEach<gpu::BlockIdOp>(function, [](ImplicitLocOpBuilder &b, auto id) {
      return Emitter(b).workgroup(id.getDimension()).as(id.getType()).value;
    });
    loops::replaceEach<gpu::BarrierOp>(function, [](ImplicitLocOpBuilder &b, auto) {
      amdgpu::LDSBarrierOp::create(b);
      return Value();
    });
    loops::replaceEach<gpu::ShuffleOp>(function, [](ImplicitLocOpBuilder &b, auto shuffle) {
      return exchange(b, shuffle.getValue(), shuffle.getOffset());
    });
    loops::scalarizeArithmetic(function);
    return success();
  }

  static LogicalResult run(Operation *root) { return rewriteEach<gpu::GPUFuncOp>(root, lower); }
};

} // namespace

std::unique_ptr<Pass> createLoopKernels() { return std::make_unique<LoopKernels>(); }

} // namespace lh::amd
