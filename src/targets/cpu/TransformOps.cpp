#include "passes/TransformSteps.h"
#include "targets/cpu/Steps.h"

#include <mlir/Transforms/RegionUtils.h>

#define GET_OP_CLASSES
#include <CpuTransformOps.h.inc>
#define GET_OP_CLASSES
#include <CpuTransformOps.cpp.inc>

namespace lh::cpu {
namespace {

using Outcome = DiagnosedSilenceableFailure;
using Product = vector::ContractionOp;
using Rewriter = transform::TransformRewriter;
using Results = transform::TransformResults;
using State = transform::TransformState;

struct Extension : transform::TransformDialectExtension<Extension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Extension)

  void init() { // NOLINT(bugprone-derived-method-shadowing-base-method): the base calls it
    declareGeneratedDialect<affine::AffineDialect>();
    declareGeneratedDialect<arith::ArithDialect>();
    declareGeneratedDialect<memref::MemRefDialect>();
    declareGeneratedDialect<scf::SCFDialect>();
    registerTransformOps<RegisterTilesOp, PrefetchOp, PackOp, PackGroupsOp>();
  }
};

} // namespace

Outcome RegisterTilesOp::apply(Rewriter &rewriter, Results &, State &state) {
  SmallVector<int64_t> tile = extractFromIntegerArrayAttr<int64_t>(getTile());
  for (Operation *op : llvm::to_vector(state.getPayloadOps(getProducts())))
    if (failed(tileForRegisters(op, tile, getAlongK())))
      return doesNotApply(*this);
  (void)runRegionDCE(rewriter, state.getTopLevel()->getRegions());
  return Outcome::success();
}

Outcome PrefetchOp::apply(Rewriter &, Results &, State &state) {
  return applyToEach<Product>(*this, state, getProducts(), [&](Product product) {
    return prefetchAround(product, {getA(), getB(), getOut(), static_cast<int64_t>(getAhead())});
  });
}

Outcome PackOp::apply(Rewriter &, Results &, State &state) {
  return applyToEach<Product>(*this, state, getProducts(), [&](Product product) {
    return packOperand(product, getOf(), static_cast<int64_t>(getLanes()));
  });
}

Outcome PackGroupsOp::apply(Rewriter &, Results &, State &state) {
  return applyToEach<Product>(*this, state, getProducts(), [&](Product product) {
    return packGroups(product, static_cast<int64_t>(getSize()), static_cast<int64_t>(getLanes()),
                      getAmx());
  });
}

void registerTransformOps(DialectRegistry &registry) { registry.addExtensions<Extension>(); }

} // namespace lh::cpu
