#include "compiler/passes/Passes.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/Math/Transforms/Passes.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

namespace lh {
namespace {

LogicalResult expandLog10(math::Log10Op op, PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value factor = createScalarOrSplatConstant(
      b, b.getLoc(), op.getType(), b.getFloatAttr(getElementTypeOrSelf(op), M_LOG10E).getValue());
  rewriter.replaceOpWithNewOp<arith::MulFOp>(op, math::LogOp::create(b, op.getOperand()), factor);
  return success();
}

/// Some polynomials end in one, and the conversion to the C library has no pattern for it.
LogicalResult expandCopySign(math::CopySignOp op, PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  unsigned width = getElementTypeOrSelf(op).getIntOrFloatBitWidth();
  Type word = b.getIntegerType(width);
  auto shaped = dyn_cast<ShapedType>(op.getType());
  Type words = shaped ? shaped.clone(word) : word;
  auto masked = [&](Value value, const APInt &mask) {
    return arith::AndIOp::create(b, arith::BitcastOp::create(b, words, value),
                                 createScalarOrSplatConstant(b, b.getLoc(), words, mask));
  };
  Value size = masked(op.getLhs(), APInt::getSignedMaxValue(width));
  Value sign = masked(op.getRhs(), APInt::getSignMask(width));
  rewriter.replaceOpWithNewOp<arith::BitcastOp>(op, op.getType(),
                                                arith::OrIOp::create(b, size, sign));
  return success();
}

/// Upstream has the patterns, but registers a pass for them only in its tests.
struct ApproximateMath : SimplePass<ApproximateMath, math::MathDialect, vector::VectorDialect> {
  static constexpr auto name = "lh-approximate-math";
  static constexpr auto summary =
      "Turn exp, erf and the like into polynomials, which need no library";

  ListOption<std::string> only{*this, "only",
                               llvm::cl::desc("The functions to replace; by default all")};

  LogicalResult run(Operation *root) {
    RewritePatternSet patterns(root->getContext());
    auto wanted = [&](StringRef op) {
      return only.empty() || llvm::is_contained(only, op.rsplit('.').second);
    };
    populateMathPolynomialApproximationPatterns(patterns, wanted);
    if (wanted("math.log10"))
      patterns.add(expandLog10);
    if (wanted("math.copysign"))
      patterns.add(expandCopySign);
    return applyPatternsGreedily(root, std::move(patterns));
  }
};

} // namespace

std::unique_ptr<Pass> createApproximateMath() { return std::make_unique<ApproximateMath>(); }

} // namespace lh
