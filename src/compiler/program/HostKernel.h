#pragma once

#include "compiler/program/HostFunction.h"
#include "compiler/program/WholeProgram.h"

namespace lh {

/// For a CPU: one launch of a single task, which calls the function. What the function allocates
/// and returns is copied to the output and freed.
FailureOr<LoweredProgram> makeHostKernel(const HostCall &call, llvm::LLVMContext &context);

} // namespace lh
