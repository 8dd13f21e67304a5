#include "passes/TransformSteps.h"
#include "targets/xe/Steps.h"

#define GET_OP_CLASSES
#include <XeTransformOps.h.inc>
#define GET_OP_CLASSES
#include <XeTransformOps.cpp.inc>

namespace lh::xe {
namespace {

using Outcome = DiagnosedSilenceableFailure;
using Rewriter = transform::TransformRewriter;
using Results = transform::TransformResults;
using State = transform::TransformState;

Pair pairOf(ArrayAttr sides) {
  SmallVector<int32_t> values = extractFromIntegerArrayAttr<int32_t>(sides);
  return {values[0], values[1]};
}

struct Extension : transform::TransformDialectExtension<Extension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Extension)

  void init() { // NOLINT(bugprone-derived-method-shadowing-base-method): the base calls it
    declareGeneratedDialect<arith::ArithDialect>();
    declareGeneratedDialect<xegpu::XeGPUDialect>();
    registerTransformOps<GetOperandLoadsOp, GetPrefetchesOp, PrefetchOp, ShareTilesOp,
                         LimitBlocksOp, SharePrefetchesOp, HintCacheOp>();
  }
};

} // namespace

Outcome GetOperandLoadsOp::apply(Rewriter &, Results &results, State &state) {
  std::array<SetVector<Operation *>, 2> loads;
  Outcome outcome = applyToEach<xegpu::DpasOp>(*this, state, getProducts(), [&](auto dpas) {
    for (unsigned side : {0, 1})
      if (xegpu::LoadNdOp load = OperandLoad(dpas->getOperand(side)).load)
        loads[side].insert(load);
    return success();
  });
  for (auto [result, found] : llvm::zip(getOperation()->getResults(), loads))
    results.set(result, found);
  return outcome;
}

Outcome GetPrefetchesOp::apply(Rewriter &, Results &results, State &state) {
  SetVector<Operation *> prefetches;
  Outcome outcome = applyToEach<xegpu::LoadNdOp>(*this, state, getLoads(), [&](auto load) {
    prefetches.insert_range(prefetchesFor(load));
    return success();
  });
  results.set(cast<OpResult>(getPrefetches()), prefetches);
  return outcome;
}

Outcome PrefetchOp::apply(Rewriter &, Results &, State &state) {
  llvm::MapVector<scf::ForOp, SmallVector<PrefetchedLoad>> byLoop;
  for (auto [handle, depth] : {std::pair{getA(), getDepthA()}, {getB(), getDepthB()}}) {
    Outcome outcome = applyToEach<xegpu::LoadNdOp>(*this, state, handle, [&](auto load) {
      if (auto loop = dyn_cast<scf::ForOp>(load->getParentOp()))
        byLoop[loop].push_back({load, static_cast<int64_t>(depth)});
      return success();
    });
    if (!outcome.succeeded())
      return outcome;
  }
  for (auto &[loop, loads] : byLoop)
    if (failed(prefetchLoads(loop, loads, static_cast<int64_t>(getSteps()),
                             static_cast<int64_t>(getDelay()))))
      return doesNotApply(*this);
  return Outcome::success();
}

Outcome ShareTilesOp::apply(Rewriter &, Results &, State &state) {
  return applyToEach<gpu::GPUFuncOp>(*this, state, getKernels(), [&](auto kernel) {
    return shareTiles(kernel, pairOf(getSgTile()), static_cast<int64_t>(getRegisters()));
  });
}

Outcome LimitBlocksOp::apply(Rewriter &, Results &, State &state) {
  return applyToEach<xegpu::LoadNdOp>(
      *this, state, getLoads(), [&](auto load) { return limitBlocks(load, pairOf(getBlock())); });
}

Outcome SharePrefetchesOp::apply(Rewriter &, Results &, State &state) {
  return applyToEach<xegpu::PrefetchNdOp>(*this, state, getPrefetches(), [&](auto prefetch) {
    return sharePrefetch(prefetch, pairOf(getBlock()));
  });
}

Outcome HintCacheOp::apply(Rewriter &, Results &, State &state) {
  auto [first, last] = getPolicy().split('/');
  std::optional<xegpu::CachePolicy> l1 = xegpu::symbolizeCachePolicy(first),
                                    l3 = xegpu::symbolizeCachePolicy(last);
  if (getPolicy() == "default")
    return Outcome::success();
  if (!l1 || !l3)
    return emitDefiniteFailure() << "expected \"default\", or two of XeGPU's cache hints as in "
                                    "\"streaming/cached\"";
  for (Operation *access : state.getPayloadOps(getAccesses())) {
    if (!isa<xegpu::LoadNdOp, xegpu::PrefetchNdOp, xegpu::StoreNdOp>(access))
      return emitDefiniteFailure() << "expected block accesses, and found " << access->getName();
    access->setAttr("l1_hint", xegpu::CachePolicyAttr::get(getContext(), *l1));
    access->setAttr("l3_hint", xegpu::CachePolicyAttr::get(getContext(), *l3));
  }
  return Outcome::success();
}

void registerTransformOps(DialectRegistry &registry) { registry.addExtensions<Extension>(); }

} // namespace lh::xe
