// For transform ops that call a step on each op of a handle.
#pragma once

#include "passes/Ir.h"

#include <mlir/Dialect/Transform/IR/TransformDialect.h>
#include <mlir/Dialect/Transform/Interfaces/TransformInterfaces.h>

namespace lh {

/// The step has said why, at the payload; this adds the place in the schedule. A step may have
/// changed the payload before it failed, so no failure can be silenced.
inline DiagnosedSilenceableFailure doesNotApply(Operation *transform) {
  return emitDefiniteFailure(transform) << transform->getName() << " does not apply";
}

template <typename OpType, typename Step>
DiagnosedSilenceableFailure applyToEach(Operation *transform, transform::TransformState &state,
                                        Value handle, Step step) {
  for (Operation *op : llvm::to_vector(state.getPayloadOps(handle))) {
    if (!isa<OpType>(op))
      return emitDefiniteFailure(transform) << "expected a handle of " << OpType::getOperationName()
                                            << ", and it has " << op->getName();
    if (failed(step(cast<OpType>(op))))
      return doesNotApply(transform);
  }
  return DiagnosedSilenceableFailure::success();
}

} // namespace lh
