#include "passes/TransformSteps.h"
#include "passes/loops/Steps.h"

#include <mlir/Dialect/Math/IR/Math.h>

#define GET_OP_CLASSES
#include <LoopTransformOps.h.inc>
#define GET_OP_CLASSES
#include <LoopTransformOps.cpp.inc>

namespace lh::loops {
namespace {

using Outcome = DiagnosedSilenceableFailure;
using Rewriter = transform::TransformRewriter;
using Results = transform::TransformResults;
using State = transform::TransformState;

/// Null, with an error, unless the handle has one op, of that type.
template <typename OpType>
OpType onlyOp(State &state, Value handle) {
  auto ops = state.getPayloadOps(handle);
  auto op = llvm::hasSingleElement(ops) ? dyn_cast<OpType>(*ops.begin()) : nullptr;
  if (!op)
    emitError(handle.getLoc()) << "expected this handle to have one " << OpType::getOperationName();
  return op;
}

Outcome returnKernel(Operation *op, Results &results, FailureOr<gpu::GPUFuncOp> kernel) {
  if (failed(kernel))
    return doesNotApply(op);
  results.set(op->getResult(0), {*kernel});
  return Outcome::success();
}

Outcome returnNest(Operation *op, Results &results, FailureOr<Nest> nest) {
  if (failed(nest))
    return doesNotApply(op);
  results.set(op->getResult(0), {nest->rows});
  results.set(op->getResult(1), nest->columns);
  return Outcome::success();
}

struct Extension : transform::TransformDialectExtension<Extension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Extension)

  void init() { // NOLINT(bugprone-derived-method-shadowing-base-method): the base calls it
    declareGeneratedDialect<affine::AffineDialect>();
    declareGeneratedDialect<arith::ArithDialect>();
    declareGeneratedDialect<gpu::GPUDialect>();
    declareGeneratedDialect<math::MathDialect>();
    declareGeneratedDialect<memref::MemRefDialect>();
    declareGeneratedDialect<scf::SCFDialect>();
    declareGeneratedDialect<vector::VectorDialect>();
    registerTransformOps<FromLinalgOp, ShareColumnsOp, VectorizeOp, MapToTasksOp, MapToThreadsOp,
                         TileTransposesOp, InterleaveOp, KeepColumnsOp, PrefetchOp, StreamStoresOp,
                         ReuseLoadsOp, SweepStripsOp, ReadAheadOp, ShareTablesOp>();
  }
};

} // namespace

Outcome FromLinalgOp::apply(Rewriter &, Results &results, State &state) {
  auto function = onlyOp<func::FuncOp>(state, getFunction());
  FailureOr<Nest> nest =
      function ? linalgToLoops(function, int64_t(getKeepBytes())) : FailureOr<Nest>();
  return returnNest(*this, results, nest);
}

Outcome TileTransposesOp::apply(Rewriter &, Results &results, State &state) {
  auto rows = onlyOp<scf::ParallelOp>(state, getRows());
  if (!rows)
    return doesNotApply(*this);
  return returnNest(*this, results, tileTransposes(rows, int64_t(getSide())));
}

Outcome SweepStripsOp::apply(Rewriter &, Results &results, State &state) {
  auto rows = onlyOp<scf::ParallelOp>(state, getRows());
  if (!rows)
    return doesNotApply(*this);
  return returnNest(*this, results, sweepStrips(rows, int64_t(getStrip()), int64_t(getTogether())));
}

Outcome ReadAheadOp::apply(Rewriter &, Results &, State &state) {
  auto rows = onlyOp<scf::ParallelOp>(state, getRows());
  if (!rows)
    return doesNotApply(*this);
  readAhead(rows, int64_t(getBytes()), int64_t(getCachedBytes()));
  return Outcome::success();
}

Outcome InterleaveOp::apply(Rewriter &, Results &, State &state) {
  auto rows = onlyOp<scf::ParallelOp>(state, getRows());
  if (!rows)
    return doesNotApply(*this);
  interleaveRows(rows, int64_t(getMost()));
  return Outcome::success();
}

Outcome ShareTablesOp::apply(Rewriter &, Results &, State &state) {
  auto rows = onlyOp<scf::ParallelOp>(state, getRows());
  if (!rows)
    return doesNotApply(*this);
  shareTables(rows, int64_t(getMost()), int64_t(getCachedBytes()));
  return Outcome::success();
}

Outcome PrefetchOp::apply(Rewriter &, Results &, State &state) {
  auto rows = onlyOp<scf::ParallelOp>(state, getRows());
  if (!rows)
    return doesNotApply(*this);
  prefetch(rows, int64_t(getAhead()));
  return Outcome::success();
}

Outcome KeepColumnsOp::apply(Rewriter &, Results &, State &state) {
  auto rows = onlyOp<scf::ParallelOp>(state, getRows());
  if (!rows)
    return doesNotApply(*this);
  keepColumns(rows, int64_t(getBytes()));
  return Outcome::success();
}

Outcome StreamStoresOp::apply(Rewriter &, Results &, State &state) {
  auto rows = onlyOp<scf::ParallelOp>(state, getRows());
  if (!rows)
    return doesNotApply(*this);
  streamStores(rows);
  return Outcome::success();
}

Outcome ReuseLoadsOp::apply(Rewriter &, Results &, State &state) {
  auto kernel = onlyOp<gpu::GPUFuncOp>(state, getKernel());
  if (!kernel)
    return doesNotApply(*this);
  reuseLoads(kernel, getEarly());
  return Outcome::success();
}

Outcome ShareColumnsOp::apply(Rewriter &, Results &results, State &state) {
  SmallVector<scf::ForOp> columns;
  for (Operation *op : state.getPayloadOps(getColumns()))
    columns.push_back(dyn_cast<scf::ForOp>(op));
  auto rows = columns.empty() || llvm::is_contained(columns, nullptr)
                  ? nullptr
                  : columns.front()->getParentOfType<scf::ParallelOp>();
  if (!rows)
    return emitDefiniteFailure() << "expected the columns that from_linalg gives";
  Sharing sharing{{int64_t(getTeam()), int64_t(getStride()), int64_t(getCluster())},
                  int64_t(getWorkgroup()),
                  int64_t(getSubgroup()),
                  int64_t(getChunk()),
                  int64_t(getUnroll())};
  FailureOr<SmallVector<scf::ForOp>> chunks = shareColumns(rows, columns, sharing);
  if (failed(chunks))
    return doesNotApply(*this);
  results.set(cast<OpResult>(getChunks()), *chunks);
  return Outcome::success();
}

Outcome VectorizeOp::apply(Rewriter &, Results &, State &state) {
  for (Operation *loop : llvm::to_vector(state.getPayloadOps(getLoops())))
    if (failed(vectorize(loop, {int64_t(getWidth()), getWindows(), int64_t(getSumWidth())})))
      return doesNotApply(*this);
  return Outcome::success();
}

Outcome MapToTasksOp::apply(Rewriter &, Results &results, State &state) {
  auto rows = onlyOp<scf::ParallelOp>(state, getRows());
  if (!rows)
    return doesNotApply(*this);
  return returnKernel(
      *this, results,
      mapToTasks(rows, int64_t(getThreads()), int64_t(getTrips()), int64_t(getTileRows())));
}

Outcome MapToThreadsOp::apply(Rewriter &, Results &results, State &state) {
  auto rows = onlyOp<scf::ParallelOp>(state, getRows());
  if (!rows)
    return doesNotApply(*this);
  return returnKernel(
      *this, results,
      mapToThreads(rows, int64_t(getWorkgroup()), int64_t(getTileRows()), int64_t(getRepeat())));
}

void registerTransformOps(DialectRegistry &registry) { registry.addExtensions<Extension>(); }

} // namespace lh::loops
