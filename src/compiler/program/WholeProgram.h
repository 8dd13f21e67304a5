// Takes a module as upstream's passes leave it: kernels in gpu.module or gpu.binary ops, and a host
// function that allocates, copies and launches, in any of upstream's calling conventions.
#pragma once

#include "bundle/Bundle.h"
#include "compiler/program/HostFunction.h"

#include <llvm/IR/Module.h>

namespace lh {

/// A kernel once it has left MLIR.
struct LoweredProgram {
  /// It has no code yet.
  bundle::Program program;
  /// Its kernels; null if they are `binaries`.
  std::unique_ptr<llvm::Module> llvm;
  /// Code that the stages have generated, by the name that is its launches' `file` so far.
  std::map<std::string, std::string> binaries;
};

/// With `runsHostCode`, a module without kernels is one itself. The module is used up.
FailureOr<LoweredProgram> readWholeProgram(ModuleOp module, const HostOutline &host,
                                           const Kernel &kernel, bool runsHostCode,
                                           llvm::LLVMContext &context);

} // namespace lh
