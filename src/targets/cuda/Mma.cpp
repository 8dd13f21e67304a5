// Each consumer warpgroup multiplies 64 rows of the tile, or if swapped 64 columns. Its sums are a
// struct of registers, and are left as a cast from that to the tile's type.

#include "targets/cuda/Steps.h"

namespace lh::cuda {
namespace {

/// Of one wgmma along K.
constexpr int64_t depthBytes = 32;

class MmaBuilder {
public:
  explicit MmaBuilder(vector::ContractionOp product)
      : product(product), tile(cast<VectorType>(product.getType())),
        first(sharedOutOperand(product)), second(1 - first), b(product.getLoc(), product), emit(b) {
  }

  LogicalResult run() {
    scf::ForOp steps = kLoopOf(product);
    Operation *whole = steps ? steps : product.getOperation();
    auto isShared = [](Value operand) {
      return operand.getDefiningOp<UnrealizedConversionCastOp>() != nullptr;
    };
    if (!isShared(product.getLhs()) || !isShared(product.getRhs()) ||
        !tile.getElementType().isF32())
      return product.emitError("expected f32 sums, of operands that a pipeline has loaded");
    Value initial = steps ? steps.getInitArgs()[0] : product.getAcc();

    b.setInsertionPointToStart(whole->getBlock());
    Int ring =
        emit.number(LLVM::PtrToIntOp::create(b, b.getI32Type(), emit.shared(emit.number(0))));
    Int share = (emit.warp() / warpgroupWarps - 1) * panelBytes;
    for (unsigned operand : {0, 1}) {
      int64_t panels = liesAlongK(product, operand) ? 1 : panelBytes / unitBytes;
      origins[operand] =
          (operand == first ? ring + share : ring) % (1 << 18) / unitBytes + (panels << 16);
    }
    b.setInsertionPoint(whole);
    auto registers = LLVM::LLVMStructType::getLiteral(
        b.getContext(), SmallVector<Type>(tile.getDimSize(second) / 2, b.getF32Type()));
    Value sums = LLVM::ZeroOp::create(b, registers);
    if (steps) {
      steps.getInitArgsMutable().assign(sums);
      (sums = steps.getRegionIterArg(0)).setType(registers);
    }
    b.setInsertionPoint(product);
    sums = multiply(sums);
    if (steps) {
      // This group stays in flight; the one before it is done.
      NVVM::WgmmaWaitGroupSyncOp::create(b, 1);
      product.replaceAllUsesWith(sums);
      (sums = steps.getResult(0)).setType(registers);
      b.setInsertionPointAfter(steps);
    }
    NVVM::WgmmaWaitGroupSyncOp::create(b, 0);
    auto asTile = UnrealizedConversionCastOp::create(b, tile, sums);
    Value result = asTile.getResult(0);
    if (!matchPattern(initial, m_AnyZeroFloat()))
      result = arith::AddFOp::create(b, result, initial);
    whole->getResult(0).replaceAllUsesExcept(result, asTile);
    product.erase();
    return success();
  }

private:
  /// The low word has the address and the distance between panels; the high word the distance
  /// between groups of 8 rows, and the 128-byte swizzle. No sum carries from one to the other.
  Value descriptorOf(unsigned operand, int64_t bytes) {
    constexpr int64_t high = 1 << 30 | swizzleAlignment / unitBytes;
    Int offset = emit.number(product->getOperand(operand).getDefiningOp()->getOperand(0));
    Int low = offset / unitBytes + origins[operand] + bytes / unitBytes;
    return low.as(b.getI64Type()).with<arith::OrIOp>(high << 32);
  }

  static NVVM::WGMMATypes inputTypeOf(Type element) {
    using enum NVVM::WGMMATypes;
    if (element.isF16())
      return f16;
    if (element.isBF16())
      return bf16;
    return isa<Float8E5M2Type>(element) ? e5m2 : e4m3;
  }

  Value multiply(Value sums) {
    Type element = product.getLhsType().getElementType();
    using enum NVVM::WGMMATypes;
    NVVM::WGMMATypes input = inputTypeOf(element);
    int64_t depth = depthBytes * 8 / element.getIntOrFloatBitWidth();
    auto shape = b.getAttr<NVVM::MMAShapeAttr>(warpgroupRows, tile.getDimSize(second), depth);
    auto at = [&](unsigned operand, int64_t part) {
      return descriptorOf(operand,
                          part * (liesAlongK(product, operand) ? depthBytes : depth * rowBytes));
    };
    using enum NVVM::MMALayout;
    // Without a fence before each group, ptxas runs the wgmma one at a time.
    NVVM::WgmmaFenceAlignedOp::create(b);
    for (int64_t part = 0; part < rowBytes / depthBytes; ++part)
      sums = NVVM::WgmmaMmaAsyncOp::create(
          b, sums.getType(), sums, at(first, part), at(second, part), shape, input, input, f32,
          NVVM::WGMMAScaleOut::one, NVVM::WGMMAScaleIn::one, NVVM::WGMMAScaleIn::one,
          liesAlongK(product, first) ? row : col, liesAlongK(product, second) ? col : row, nullptr);
    NVVM::WgmmaGroupSyncAlignedOp::create(b);
    return sums;
  }

  vector::ContractionOp product;
  VectorType tile;
  /// The operands, in the order that wgmma takes them.
  unsigned first, second;
  ImplicitLocOpBuilder b;
  Emitter emit;
  /// A descriptor's low word for this warpgroup, at the start of shared memory.
  std::array<Value, 2> origins;
};

} // namespace

LogicalResult swapOperands(vector::ContractionOp product) {
  if (!product.getLhs().getDefiningOp<vector::TransferReadOp>())
    return product.emitError("expected a product that has no pipeline yet");
  product->setAttr(swappedAttribute, UnitAttr::get(product.getContext()));
  return success();
}

LogicalResult lowerToWgmma(vector::ContractionOp product, bool inWarps) {
  auto loaded = product.getRhs().getDefiningOp<UnrealizedConversionCastOp>();
  if (loaded && loaded->getNumOperands() == 4)
    if (std::optional<Quantized> view = Quantized::behind(loaded.getOperand(1)))
      return lowerToQuantizedWgmma(product, *view, inWarps);
  if (inWarps)
    return product.emitError("'in_warps' is only for quantized weights");
  return MmaBuilder(product).run();
}

} // namespace lh::cuda
