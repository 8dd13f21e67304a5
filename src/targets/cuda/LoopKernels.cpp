#include "targets/cuda/LoopKernels.h"

#include "passes/Sizes.h"
#include "passes/loops/Pointers.h"
#include "passes/loops/Slices.h"
#include "passes/loops/Steps.h"
#include "passes/maths/Number.h"
#include "targets/cuda/Kernels.h"

#include <mlir/Dialect/LLVMIR/NVVMDialect.h>
#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::cuda {
namespace {

/// Each block leaves the word in its shared memory, where the others read it.
Value fetchFromCluster(LLVM::LLVMFuncOp function, gpu::ShuffleOp shuffle, size_t number) {
  constexpr unsigned blockSpace = 3;
  ImplicitLocOpBuilder b(shuffle.getLoc(), function);
  auto slot = LLVM::GlobalOp::create(b, b.getI32Type(), /*isConstant=*/false,
                                     LLVM::Linkage::Internal, ("offer" + Twine(number)).str(),
                                     Attribute(), /*alignment=*/4, blockSpace);
  b.setInsertionPoint(shuffle);
  Value own = LLVM::AddressOfOp::create(b, slot);
  emitIf(b, Int{&b, NVVM::ThreadIdXOp::create(b, b.getI32Type())}.below(1),
         [&] { LLVM::StoreOp::create(b, shuffle.getValue(), own); });
  NVVM::ClusterArriveOp::create(b, b.getUnitAttr());
  NVVM::ClusterWaitOp::create(b, b.getUnitAttr());
  Value other = NVVM::MapaOp::create(b, b.getType<LLVM::LLVMPointerType>(clusterSpace), own,
                                     shuffle.getOffset());
  return LLVM::LoadOp::create(b, b.getI32Type(), other);
}

void lowerClusterShuffles(LLVM::LLVMFuncOp function) {
  auto shuffles = llvm::filter_to_vector(collect<gpu::ShuffleOp>(function), [](Operation *op) {
    return op->hasAttr(loops::clusterAttribute);
  });
  if (shuffles.empty())
    return;
  ImplicitLocOpBuilder b(function.getLoc(), function.getContext());
  auto blocks = static_cast<int32_t>(getConstantIntValue(shuffles.front().getWidth()).value_or(1));
  function->setAttr(NVVM::NVVMDialect::getClusterDimAttrName(),
                    b.getDenseI32ArrayAttr({blocks, 1, 1}));
  // A block must not end while another may still read from it.
  b.setInsertionPoint(function.front().getTerminator());
  NVVM::ClusterArriveRelaxedOp::create(b, b.getUnitAttr());
  NVVM::ClusterWaitOp::create(b, b.getUnitAttr());
  for (auto [number, shuffle] : llvm::enumerate(shuffles)) {
    shuffle.getShuffleResult().replaceAllUsesWith(fetchFromCluster(function, shuffle, number));
    shuffle.erase();
  }
}

/// The rounding of x log2(e) moves a softmax's weight by at most 2^-17 of itself, so results of 16
/// bits need no correction for it.
void shortenSoftmaxes(gpu::GPUFuncOp kernel) {
  if (llvm::any_of(loops::accessesIn(kernel), [](const loops::Access &access) {
        return access.stores && !access.isLocal() && access.elementBytes() > 2;
      }))
    return;
  for (math::ExpOp power : collect<math::ExpOp>(kernel))
    if (power->hasAttr(loops::softmaxAttribute) && getElementTypeOrSelf(power.getType()).isF32()) {
      ImplicitLocOpBuilder b(power.getLoc(), power);
      power.replaceAllUsesWith(
          (maths::Number(b, power.getOperand()) * M_LOG2E).apply<math::Exp2Op>().get());
      power.erase();
    }
}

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
    shortenSoftmaxes(kernel);
    FailureOr<LLVM::LLVMFuncOp> lowered = loops::lowerToPointers(kernel, {1, 3, /*aligned=*/true});
    if (failed(lowered))
      return failure();
    LLVM::LLVMFuncOp function = *lowered;
    keepTensorMapsInPlace(function);
    Builder attributes(function);
    function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), attributes.getUnitAttr());
    function->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                      attributes.getDenseI32ArrayAttr({static_cast<int32_t>(*threads), 1, 1}));

    lowerClusterShuffles(function);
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
