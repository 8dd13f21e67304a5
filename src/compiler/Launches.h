#pragma once

#include "bundle/Bundle.h"
#include "passes/Ir.h"

namespace lh {

/// Whether the module has the form that the shipped schedules leave, and that `readLaunches` takes:
/// one func.func, with the kernel's inputs and results, that passes plain pointers to one
/// gpu.module.
bool launchesPlainly(ModuleOp module);

/// Reads the buffers and launches off the host function: its arguments are the kernel's inputs, the
/// allocations that it returns are the outputs, and the others are scratch.
FailureOr<bundle::Program> readLaunches(ModuleOp module, const Signature &signature);

/// Throws std::invalid_argument unless those buffers have the signature's types and shapes.
void requireSignature(const bundle::Program &program, const Signature &signature);

} // namespace lh
