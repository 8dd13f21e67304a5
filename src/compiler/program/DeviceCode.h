#pragma once

#include "bundle/Bundle.h"
#include "passes/Ir.h"

#include <llvm/IR/Module.h>

namespace lh {

/// The kernels that a module launches, out of any number of gpu.module and gpu.binary ops.
class DeviceCode {
public:
  explicit DeviceCode(llvm::LLVMContext &context) : context(context) {}

  /// Removes those ops from the module.
  LogicalResult takeFrom(ModuleOp module);
  bool isEmpty() const { return kernels.empty(); }

  /// Whether the kernel takes a pointer alone for each of this launch's memrefs.
  bool takesBarePointers(gpu::LaunchFuncOp launch) const;
  /// Names the launch's code, and fits its arguments to the kernel's parameters.
  LogicalResult complete(bundle::Launch &launch, gpu::LaunchFuncOp op) const;

  /// Only one of the two has anything. A launch's `file` is the name of its binary.
  std::unique_ptr<llvm::Module> linked;
  std::map<std::string, std::string> binaries;

private:
  struct Entry {
    std::string name, buildFlags;
    /// Null for a kernel in a binary.
    llvm::FunctionType *type = nullptr;
  };

  LogicalResult take(Operation *holder, const SetVector<StringAttr> &launched);
  FailureOr<std::unique_ptr<llvm::Module>> llvmOf(Operation *holder);

  llvm::LLVMContext &context;
  DenseMap<SymbolRefAttr, Entry> kernels;
};

} // namespace lh
