// A plugin with one pass. arith.maximumf must hand a NaN on, which costs instructions on most
// hardware; arith.maxnumf need not.

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Tools/Plugins/PassPlugin.h>

using namespace mlir;

namespace {

struct RelaxMaximum : PassWrapper<RelaxMaximum, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RelaxMaximum)

  StringRef getArgument() const override { return "relax-maximum"; }
  StringRef getDescription() const override { return "Let each maximum of floats drop a NaN"; }

  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](arith::MaximumFOp maximum) {
      maximum.emitRemark("this maximum now drops a NaN");
      rewriter.setInsertionPoint(maximum);
      rewriter.replaceOpWithNewOp<arith::MaxNumFOp>(maximum, maximum.getLhs(), maximum.getRhs());
    });
  }
};

} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "relax-maximum", "1", [] { PassRegistration<RelaxMaximum>(); }};
}
