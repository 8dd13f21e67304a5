// The function that stands for a whole program, and how it is called.
#pragma once

#include "passes/Ir.h"
#include "workload/Cut.h"

namespace lh {

class DeviceCode;

/// The one of that name; without a name, the only one that has tensors and that no such one calls.
FailureOr<FunctionOpInterface> findHostFunction(ModuleOp module, const std::string &name);
/// As far as its types still say: it takes the inputs, and has the outputs in some place.
LogicalResult requireArguments(FunctionOpInterface host, const Signature &signature);

/// What is known of the host function from before the stages.
struct HostOutline {
  /// Empty for the only one.
  std::string name;
  /// The arguments that bufferization may write to, though they are no output.
  std::vector<size_t> destinations;
};
HostOutline outlineOf(FunctionOpInterface host);

/// Erases the functions that it does not reach, such as a `main` that prints.
LogicalResult keepOnlyWhatRuns(FunctionOpInterface host);
/// Takes all that is left of its module to the LLVM dialect, apart from the launches.
FailureOr<LLVM::LLVMFuncOp> lowerHost(FunctionOpInterface host, const DeviceCode &code);

/// Which tensor goes where, in a call of a function of the LLVM dialect.
struct HostCall {
  static FailureOr<HostCall> of(LLVM::LLVMFuncOp function, const Kernel &kernel);

  struct Argument {
    enum class Form { Descriptor, Pointer, Scalar };
    TensorSpec tensor;
    Form form;
    /// What follows the two pointers in a descriptor: the offset, the sizes and the strides.
    SmallVector<int64_t> layout() const;
  };

  LLVM::LLVMFuncOp function;
  std::vector<TensorSpec> inputs, outputs;
  /// The inputs, and then any outputs that it is handed.
  std::vector<Argument> arguments;
  /// How many of the outputs it returns. They are the first.
  size_t returned = 0;
  /// For each of the other outputs: the argument that holds it in the end.
  std::vector<size_t> holders;
  /// The inputs that it must be given a copy of.
  std::vector<size_t> destinations;
};

} // namespace lh
