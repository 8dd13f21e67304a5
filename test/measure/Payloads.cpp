#include "measure/Payloads.h"

#include "compiler/Registry.h"
#include "measure/CompiledReference.h"
#include "payload/Source.h"
#include "payload/reference/Reference.h"
#include "targets/Target.h"
#include "targets/cpu/SharedObject.h"

#include <llvm/IR/Module.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Target/LLVMIR/Export.h>

namespace lh::testing {

static Declaration declare(const std::string &name, Value value) {
  Declaration tensor{name, payload::elementOf(value)};
  if (auto shaped = dyn_cast<ShapedType>(value.getType()))
    for (int64_t size : shaped.getShape())
      tensor.shape.push_back(ShapedType::isDynamic(size) ? "size" : cat(size));
  return tensor;
}

static Signature signatureOf(func::FuncOp function) {
  Signature signature{.flops = 0};
  for (BlockArgument argument : function.getArguments())
    signature.inputs.push_back(declare(cat("arg", argument.getArgNumber()), argument));
  SmallVector<Value> results = function.front().getTerminator()->getOperands();
  for (unsigned number : payload::writtenArguments(function))
    results.push_back(function.getArgument(number));
  for (auto [number, result] : llvm::enumerate(results))
    signature.outputs.push_back(declare(results.size() > 1 ? cat("out", number) : "out", result));
  return signature;
}

Payload::Payload(const std::string &text, const std::function<void(Operation *)> &edit) {
  DialectRegistry registry;
  registerEverything(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  OwningOpRef<ModuleOp> module =
      parseSourceString<ModuleOp>(text, &context, "/some/where/payload.mlir");
  if (!module)
    throw std::invalid_argument("the payload does not parse:\n" + text);
  func::FuncOp function = *module->getOps<func::FuncOp>().begin();
  workload = {.keys = {{"size", 5}}, .source = Json::object(), .declared = signatureOf(function)};
  payload::chooseDraws(function, workload.declared);
  if (edit)
    edit(function);

  program = payload::lowerToReference(function, workload.declared);
  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> lowered = translateModuleToLLVMIR(*module, llvmContext);
  if (!lowered)
    throw std::logic_error("the reference does not translate");
  Json arch = {{"features", {"avx2", "f16c"}}};
  Translation translation{arch, lowered.get(), program};
  cpu::makeSharedObject(translation, "default<O2>", false);
  program.reference = program.launches.front();
}

References Payload::run(const Tensors &inputs) const {
  return runReference(workload, inputs, program);
}

} // namespace lh::testing
