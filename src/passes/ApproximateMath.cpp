#include "passes/Passes.h"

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
    return applyPatternsGreedily(root, std::move(patterns));
  }
};

} // namespace

std::unique_ptr<Pass> createApproximateMath() { return std::make_unique<ApproximateMath>(); }

} // namespace lh
