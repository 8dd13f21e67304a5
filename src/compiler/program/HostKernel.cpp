#include "compiler/program/HostKernel.h"

#include <mlir/Target/LLVMIR/Export.h>

namespace lh {
namespace {

using Form = HostCall::Argument::Form;
using Role = bundle::Buffer::Role;

/// The first of the function's parameters that each of its arguments has.
SmallVector<unsigned> firstParameters(const HostCall &call) {
  SmallVector<unsigned> firsts = {0};
  for (const HostCall::Argument &argument : call.arguments)
    firsts.push_back(firsts.back() +
                     (argument.form == Form::Descriptor ? 2 + argument.layout().size() : 1));
  return firsts;
}

/// The value that was put into that place of a struct; null if it cannot be seen.
Value fieldOf(Value whole, ArrayRef<int64_t> path) {
  if (path.empty())
    return whole;
  auto insert = whole.getDefiningOp<LLVM::InsertValueOp>();
  if (!insert)
    return nullptr;
  ArrayRef<int64_t> position = insert.getPosition();
  return position == path.take_front(position.size())
             ? fieldOf(insert.getValue(), path.drop_front(position.size()))
             : fieldOf(insert.getContainer(), path);
}

/// The argument that the function hands back as this result, if it plainly does.
std::optional<size_t> returnedArgument(const HostCall &call, size_t result) {
  SmallVector<LLVM::ReturnOp> exits = collect<LLVM::ReturnOp>(call.function);
  Value memref = exits.size() == 1 ? exits.front().getArg() : nullptr;
  if (memref && call.returned > 1)
    memref = fieldOf(memref, static_cast<int64_t>(result));
  if (memref && isa<LLVM::LLVMStructType>(memref.getType()))
    memref = fieldOf(memref, int64_t{1});
  auto parameter = dyn_cast_or_null<BlockArgument>(memref);
  if (!parameter || !parameter.getOwner()->isEntryBlock())
    return std::nullopt;
  SmallVector<unsigned> firsts = firstParameters(call);
  size_t argument = llvm::upper_bound(firsts, parameter.getArgNumber()) - firsts.begin() - 1;
  bool isWhole = call.arguments[argument].tensor.bytes() == call.outputs[result].bytes();
  return isWhole ? std::optional(argument) : std::nullopt;
}

class KernelBuilder {
public:
  KernelBuilder(const HostCall &call, llvm::Module &module)
      : call(call), module(module), b(module.getContext()) {}

  bundle::Program run() {
    bundle::Program program;
    for (const TensorSpec &input : call.inputs)
      program.buffers.push_back({input, Role::Input});
    for (const TensorSpec &output : call.outputs)
      program.buffers.push_back({output, Role::Output});

    // An argument that becomes an output is that output from the start.
    auto buffers = llvm::to_vector(llvm::seq(call.arguments.size()));
    SmallVector<size_t> copied;
    for (size_t output = 0; output < call.outputs.size(); ++output) {
      std::optional<size_t> holder = output < call.returned ? returnedArgument(call, output)
                                                            : call.holders[output - call.returned];
      if (!holder || (output < call.returned && buffers[*holder] != *holder)) {
        copied.push_back(output);
        continue;
      }
      buffers[*holder] = call.inputs.size() + output;
      if (*holder < call.inputs.size())
        program.buffers[buffers[*holder]].startsAs = call.inputs[*holder].name;
    }
    for (size_t input : call.destinations)
      if (input < call.inputs.size() && buffers[input] == input) {
        buffers[input] = program.buffers.size();
        program.buffers.push_back({.tensor = call.inputs[input],
                                   .role = Role::Scratch,
                                   .startsAs = call.inputs[input].name});
        program.buffers.back().tensor.name = cat("copy ", input);
      }

    SmallVector<llvm::Type *> pointers(program.buffers.size(), b.getPtrTy());
    kernel = llvm::Function::Create(llvm::FunctionType::get(b.getVoidTy(), pointers, false),
                                    llvm::Function::ExternalLinkage, "lh_program", module);
    b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "", kernel));

    handOver(callWith(buffers), copied);
    b.CreateRetVoid();

    bundle::Launch &launch = program.launches.emplace_back();
    launch.entry = kernel->getName();
    for (const bundle::Buffer &buffer : program.buffers)
      launch.arguments.push_back({buffer.tensor.name});
    return program;
  }

private:
  llvm::Value *callWith(ArrayRef<size_t> buffers) {
    llvm::Function *callee = module.getFunction(LLVM::LLVMFuncOp(call.function).getName());
    SmallVector<llvm::Value *> words;
    auto nextType = [&] { return callee->getArg(words.size())->getType(); };
    for (auto [argument, buffer] : llvm::zip(call.arguments, buffers)) {
      llvm::Value *pointer = kernel->getArg(buffer);
      words.push_back(argument.form == Form::Scalar ? b.CreateLoad(nextType(), pointer) : pointer);
      if (argument.form != Form::Descriptor)
        continue;
      words.push_back(pointer);
      for (int64_t word : argument.layout())
        words.push_back(llvm::ConstantInt::get(nextType(), word));
    }
    return b.CreateCall(callee, words);
  }

  void handOver(llvm::Value *results, ArrayRef<size_t> outputs) {
    // A bare pointer may be an aligned one, which cannot be freed.
    SmallVector<llvm::Value *> allocations;
    for (size_t output : outputs) {
      llvm::Value *result = call.returned > 1 ? b.CreateExtractValue(results, output) : results,
                  *target = kernel->getArg(call.inputs.size() + output);
      const TensorSpec &tensor = call.outputs[output];
      if (result->getType()->isStructTy()) {
        allocations.push_back(b.CreateExtractValue(result, 0));
        result = b.CreateGEP(b.getIntNTy(8 * bytesOf(tensor.type)), b.CreateExtractValue(result, 1),
                             b.CreateExtractValue(result, 2));
      }
      if (result->getType()->isPointerTy())
        b.CreateMemMove(target, {}, result, {}, tensor.bytes());
      else
        b.CreateStore(result, target);
    }
    release(allocations);
  }

  /// Frees each once, unless it is an argument or, by upstream's mark, a global.
  void release(ArrayRef<llvm::Value *> allocations) {
    SmallVector<llvm::Value *> kept = {b.CreateIntToPtr(b.getInt64(0xdeadbeef), b.getPtrTy())};
    llvm::append_range(kept, llvm::make_pointer_range(kernel->args()));
    for (llvm::Value *allocation : allocations) {
      llvm::Value *pointer = allocation;
      for (llvm::Value *other : kept)
        pointer = b.CreateSelect(b.CreateICmpEQ(allocation, other),
                                 llvm::ConstantPointerNull::get(b.getPtrTy()), pointer);
      b.CreateFree(pointer);
      kept.push_back(allocation);
    }
  }

  const HostCall &call;
  llvm::Module &module;
  llvm::IRBuilder<> b;
  llvm::Function *kernel = nullptr;
};

} // namespace

FailureOr<LoweredProgram> makeHostKernel(const HostCall &call, llvm::LLVMContext &context) {
  std::unique_ptr<llvm::Module> module =
      translateModuleToLLVMIR(call.function->getParentOp(), context, "kernels");
  if (!module)
    return failure();
  bundle::Program program = KernelBuilder(call, *module).run();
  return LoweredProgram{std::move(program), std::move(module)};
}

} // namespace lh
