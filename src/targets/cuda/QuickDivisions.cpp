// A correctly rounded division has a branch to a slow path, so a thread's divisions cannot overlap.
// div.full has none. It is off by at most 2 units of f32 over the whole range, which a rounding to
// 16 bits hides.

#include "targets/cuda/QuickDivisions.h"

#include "passes/Ir.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

namespace lh::cuda {
namespace {

/// Whether it goes only into roundings to 16 bits, through ops that keep its relative error.
bool endsNarrow(Value value) {
  return llvm::all_of(value.getUsers(), [](Operation *user) {
    if (isa<LLVM::FPTruncOp>(user))
      return true;
    return isa<LLVM::FMulOp, LLVM::FDivOp, LLVM::FNegOp, LLVM::SelectOp, LLVM::InsertElementOp,
               LLVM::ExtractElementOp, LLVM::ShuffleVectorOp>(user) &&
           endsNarrow(user->getResult(0));
  });
}

/// A division of 16-bit floats is also done in f32, and must still be correctly rounded.
bool mayBeWidened(Value value) {
  Operation *source = value.getDefiningOp();
  return !source || !isa<LLVM::FAddOp, LLVM::FSubOp, LLVM::FMulOp, LLVM::FMAOp>(source);
}

Value divideQuickly(ImplicitLocOpBuilder &b, Value x, Value y) {
  auto vector = dyn_cast<VectorType>(x.getType());
  if (!vector)
    return LLVM::CallIntrinsicOp::create(b, x.getType(), b.getStringAttr("llvm.nvvm.div.full"),
                                         ValueRange{x, y})
        .getResult(0);
  Value quotients = LLVM::PoisonOp::create(b, vector);
  for (int64_t i = 0; i < vector.getNumElements(); ++i) {
    Value place = LLVM::ConstantOp::create(b, b.getI32Type(), i);
    Value dividend = LLVM::ExtractElementOp::create(b, x, place),
          divisor = LLVM::ExtractElementOp::create(b, y, place);
    quotients =
        LLVM::InsertElementOp::create(b, quotients, divideQuickly(b, dividend, divisor), place);
  }
  return quotients;
}

struct QuickDivisions : SimplePass<QuickDivisions, LLVM::LLVMDialect> {
  static constexpr auto name = "lh-cuda-quick-divisions";
  static constexpr auto summary =
      "Divide in f32 without a branch, where a rounding to 16 bits hides the error of 2 units";

  static LogicalResult run(Operation *root) {
    auto hidden = llvm::filter_to_vector(collect<LLVM::FDivOp>(root), [](LLVM::FDivOp division) {
      return getElementTypeOrSelf(division).isF32() && endsNarrow(division) &&
             !llvm::all_of(division->getOperands(), mayBeWidened);
    });
    for (LLVM::FDivOp division : hidden) {
      ImplicitLocOpBuilder b(division.getLoc(), division);
      division.replaceAllUsesWith(divideQuickly(b, division.getLhs(), division.getRhs()));
      division.erase();
    }
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createQuickDivisions() { return std::make_unique<QuickDivisions>(); }

} // namespace lh::cuda
