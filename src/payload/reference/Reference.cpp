#include "payload/reference/Reference.h"

#include "payload/reference/HostCalls.h"
#include "payload/reference/Steps.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlow.h>
#include <mlir/Dialect/Index/IR/IndexDialect.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Pass/PassRegistry.h>

namespace lh::payload {
namespace reference {

static void runPassesOn(Operation *module, StringRef pipeline) {
  std::string problem;
  Location place = module->getLoc();
  ScopedDiagnosticHandler handler(module->getContext(), [&](Diagnostic &diagnostic) {
    if (problem.empty() && diagnostic.getSeverity() == DiagnosticSeverity::Error) {
      problem = diagnostic.str();
      place = diagnostic.getLocation();
    }
  });
  PassManager passes(module->getName(), OpPassManager::Nesting::Implicit);
  passes.enableVerifier(false); // once, at the end, is enough
  if (failed(parsePassPipeline(pipeline, passes)) || failed(passes.run(module)) ||
      failed(verify(module)))
    refuse(place, "the check's reference cannot take this: ", problem, "; write it with other ops");
}

void runPasses(func::FuncOp function, StringRef pipeline) {
  runPassesOn(function->getParentOp(), pipeline);
}

/// Leaves the function alone in its module, with the constants that it reads.
static void isolate(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    refuse(function.getLoc(), "the function has several blocks; write its branches with scf");
  for (auto other : collect<func::FuncOp>(function->getParentOp()))
    if (other != function)
      other.erase();
  function.setName(bundle::referenceEntry);
  function.setPublic();
  function->setDiscardableAttrs(DictionaryAttr::get(function.getContext()));
}

static void markChains(func::FuncOp function) {
  function.walk([](Operation *op) {
    Operation *parent = op->getParentOp();
    while (isa<scf::IfOp>(parent))
      parent = parent->getParentOp();
    auto structured = dyn_cast<linalg::LinalgOp>(parent);
    if (isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
        (structured ? structured.getNumReductionLoops() > 0 : !isa<func::FuncOp>(parent)))
      op->setAttr(inChain, UnitAttr::get(op->getContext()));
  });
}

/// Upstream lowers an expansion by dividing the source's size, which gives only one dynamic size.
static void spellOutExpansions(func::FuncOp function) {
  IRRewriter b(function.getContext());
  for (auto op : collect<memref::ExpandShapeOp>(function)) {
    if (op.getResultType().getNumDynamicDims() < 2)
      continue;
    b.setInsertionPoint(op);
    auto source = memref::ExtractStridedMetadataOp::create(b, op.getLoc(), op.getSrc());
    SmallVector<OpFoldResult> sizes = op.getMixedOutputShape(), strides(sizes.size());
    auto [known, offset] = op.getResultType().getStridesAndOffset();
    auto asTyped = [&](int64_t number, Value value) -> OpFoldResult {
      return ShapedType::isDynamic(number) ? OpFoldResult(value) : b.getIndexAttr(number);
    };
    for (auto [group, innermost] : llvm::zip(op.getReassociationIndices(), source.getStrides())) {
      Value stride = innermost;
      for (int64_t dimension : llvm::reverse(group)) {
        strides[dimension] = asTyped(known[dimension], stride);
        stride = arith::MulIOp::create(
            b, op.getLoc(), stride,
            getValueOrCreateConstantIndexOp(b, op.getLoc(), sizes[dimension]));
      }
    }
    b.replaceOpWithNewOp<memref::ReinterpretCastOp>(op, op.getResultType(), source.getBaseBuffer(),
                                                    asTyped(offset, source.getOffset()), sizes,
                                                    strides);
  }
}

} // namespace reference

bundle::Program lowerToReference(func::FuncOp function, const Signature &signature) {
  using namespace reference;
  function.getContext()
      ->loadDialect<affine::AffineDialect, arith::ArithDialect, bufferization::BufferizationDialect,
                    cf::ControlFlowDialect, index::IndexDialect, linalg::LinalgDialect,
                    LLVM::LLVMDialect, math::MathDialect, memref::MemRefDialect, scf::SCFDialect,
                    tensor::TensorDialect>();
  Operation *module = function->getParentOp();
  isolate(function);
  generalize(function);
  guardPayload(function, signature);
  roundSoftmaxWeights(function);
  fuseElementwise(function);
  markShifts(function);
  markSharedErrors(function);
  computeAttentionInPieces(function);
  bufferize(function);
  guardViews(function, signature);
  connectToHost(function);
  announceChoices(function);
  splitGroupedProducts(function);
  leaveSumsToHost(function);
  handOverResults(function);
  markChains(function);
  makeLoops(function);
  trackErrors(function);
  handOverFailures(function);
  spellOutExpansions(function);
  outlineLoops(function);
  runPassesOn(module, "expand-strided-metadata,lower-affine,arith-expand,convert-math-to-funcs,"
                      "convert-scf-to-cf,finalize-memref-to-llvm{use-generic-functions},"
                      "convert-to-llvm,reconcile-unrealized-casts");
  callParts(module);
  return {.launches = {{.entry = bundle::referenceEntry}}};
}

} // namespace lh::payload
