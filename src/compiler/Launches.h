#pragma once

#include "bundle/Bundle.h"
#include "passes/Ir.h"

namespace lh {

/// Nothing for a type that no workload has.
std::optional<DType> dtypeOf(Type type);

/// Reads the buffers and launches off the host function: its arguments are the workload's inputs,
/// the allocation that it returns is `out`, and the others are scratch.
FailureOr<bundle::Program> readLaunches(ModuleOp module, const Workload &workload);

} // namespace lh
