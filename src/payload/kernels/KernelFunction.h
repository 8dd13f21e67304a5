#pragma once

#include "payload/kernels/Groups.h"
#include "workload/Cut.h"

namespace lh::payload {

/// The buffer that holds a tensor of the whole program.
using BufferNames = function_ref<std::string(Value)>;

/// The function of one kernel, while it is built in a module of its own.
class KernelFunction {
public:
  using Size = Shapes::Size;

  KernelFunction(const Group &group, StringRef name, Shapes &shapes, BufferNames bufferOf);

  /// An argument for a tensor of the program. Buffers are dense, so any shape of as many elements
  /// may be asked for.
  Value addInput(Value stored, ArrayRef<Size> shape);
  /// The same, unless there is one for that tensor in that shape.
  Value input(Value stored, ArrayRef<Size> shape);
  /// A constant, or an argument that the launch fills in.
  OpFoldResult size(Size size);
  Value empty(ArrayRef<Size> shape, Type element);
  void addOutput(Value stored, Value result, ArrayRef<Size> shape);

  /// Copies the ops of a body but its terminator, and returns what that yields. `mapping` has the
  /// body's arguments.
  SmallVector<Value> copyBody(OpBuilder &into, GenericOp op, IRMapping &mapping);

  /// With its kind, sizes and traits still to be set.
  Kernel finish();

  Shapes &shapes;
  /// At the end of the function.
  ImplicitLocOpBuilder b;

private:
  Declaration declare(const std::string &name, Value stored, ArrayRef<Size> shape) const;
  void adopt(OpBuilder &into, Operation *original, IRMapping &mapping);

  const Group &group;
  BufferNames bufferOf;
  OwningOpRef<ModuleOp> module;
  func::FuncOp function;
  Kernel kernel;
  SmallVector<std::tuple<Value, SmallVector<Size>, Value>> inputs;
  DenseMap<Size, Value> sizes;
  SmallVector<Value> results;
  std::vector<std::string> outputBuffers;
};

/// The product of a group as one of matrices, with its epilogue.
Kernel buildContraction(const Group &group, Shapes &shapes, BufferNames bufferOf);

/// Any group as generics that all have the same loops: first those of the rows, then the reduced.
Kernel buildLoopKernel(const Group &group, Shapes &shapes, BufferNames bufferOf);

} // namespace lh::payload
