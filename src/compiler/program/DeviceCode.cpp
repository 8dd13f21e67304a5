#include "compiler/program/DeviceCode.h"

#include "passes/BuildFlags.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Linker/Linker.h>
#include <mlir/Target/LLVMIR/Export.h>

namespace lh {

LogicalResult DeviceCode::takeFrom(ModuleOp module) {
  llvm::MapVector<StringAttr, SetVector<StringAttr>> launched;
  for (auto launch : collect<gpu::LaunchFuncOp>(module))
    launched[launch.getKernelModuleName()].insert(launch.getKernelName());
  for (const auto &[holder, names] : launched)
    if (failed(take(module.lookupSymbol(holder), names)))
      return failure();
  if (linked && !binaries.empty())
    return module.emitError("some kernels are LLVM IR and some are binaries; give all one format");
  for (Operation &op : llvm::make_early_inc_range(*module.getBody()))
    if (isa<gpu::GPUModuleOp, gpu::BinaryOp>(op))
      op.erase();
  return success();
}

/// Null for a binary of generated code, which it notes.
FailureOr<std::unique_ptr<llvm::Module>> DeviceCode::llvmOf(Operation *holder) {
  auto binary = dyn_cast<gpu::BinaryOp>(holder);
  if (!binary) {
    if (SmallVector<gpu::GPUFuncOp> left = collect<gpu::GPUFuncOp>(holder); !left.empty())
      return left.front().emitError("this kernel has not been lowered to the LLVM dialect");
    std::unique_ptr<llvm::Module> module = translateModuleToLLVMIR(holder, context, "kernels");
    if (!module)
      return failure();
    return module;
  }
  auto object = cast<gpu::ObjectAttr>(binary.getObjects()[0]);
  if (object.getFormat() != gpu::CompilationTarget::Offload) {
    binaries[binary.getName().str()] = object.getObject().str();
    return std::unique_ptr<llvm::Module>();
  }
  auto module =
      llvm::parseBitcodeFile(llvm::MemoryBufferRef(object.getObject(), "kernels"), context);
  if (!module)
    return binary.emitError() << "cannot read its bitcode: " << llvm::toString(module.takeError());
  return std::move(*module);
}

LogicalResult DeviceCode::take(Operation *holder, const SetVector<StringAttr> &launched) {
  FailureOr<std::unique_ptr<llvm::Module>> own = llvmOf(holder);
  if (failed(own))
    return failure();
  std::unique_ptr<llvm::Module> module = std::move(*own);
  StringAttr holderName = SymbolTable::getSymbolName(holder);
  DenseSet<llvm::GlobalValue *> entries;
  for (StringAttr name : launched) {
    Entry &entry = kernels[SymbolRefAttr::get(holderName, FlatSymbolRefAttr::get(name))];
    entry = {name.str(), buildFlagsOf(holder)};
    if (!module)
      continue;
    llvm::Function *function = module->getFunction(name);
    if (!function || function->isDeclaration())
      return holder->emitError() << "there is no kernel " << name << " in here";
    // Outlining gives every kernel of a function the same name.
    while (linked && linked->getNamedValue(function->getName()))
      function->setName(holderName.str() + '_' + function->getName().str());
    entry.name = function->getName();
    entry.type = function->getFunctionType();
    entries.insert(function);
  }
  if (!module)
    return success();
  if (!linked) {
    linked = std::move(module);
    return success();
  }
  for (llvm::GlobalValue &symbol : module->global_values())
    if (!symbol.isDeclaration() && !entries.contains(&symbol) &&
        linked->getNamedValue(symbol.getName()))
      symbol.setLinkage(llvm::GlobalValue::InternalLinkage);
  if (llvm::Linker::linkModules(*linked, std::move(module)))
    return holder->emitError("this cannot be linked with the kernels before it");
  return success();
}

bool DeviceCode::takesBarePointers(gpu::LaunchFuncOp launch) const {
  size_t withDescriptors = 0;
  for (Type type : launch.getKernelOperands().getTypes()) {
    auto memref = dyn_cast<MemRefType>(type);
    withDescriptors += memref ? 3 + 2 * memref.getRank() : 1;
  }
  llvm::FunctionType *type = kernels.at(launch.getKernel()).type;
  return type && type->getNumParams() != withDescriptors;
}

/// Upstream's pipeline for Xe passes bare pointers when it is asked to, and leaves the kernel with
/// descriptors. The shapes are then static, and the kernel reads nothing but the pointers.
static std::vector<bundle::Argument> asDescriptors(ArrayRef<bundle::Argument> bare,
                                                   ArrayRef<llvm::Type *> parameters) {
  auto isNumber = [](const bundle::Argument &argument) { return argument.buffer.empty(); };
  std::vector<bundle::Argument> result;
  for (auto [i, argument] : llvm::enumerate(bare)) {
    result.insert(result.end(), isNumber(argument) ? 1 : 2, argument);
    if (isNumber(argument) || result.size() > parameters.size())
      continue;
    size_t taken = parameters.drop_front(result.size())
                       .take_until(llvm::IsaPred<llvm::PointerType>)
                       .size(),
           given = bare.drop_front(i + 1).take_while(isNumber).size();
    result.resize(result.size() + taken - std::min(given, taken));
  }
  return result;
}

LogicalResult DeviceCode::complete(bundle::Launch &launch, gpu::LaunchFuncOp op) const {
  const Entry &entry = kernels.at(op.getKernel());
  launch.file = op.getKernelModuleName().str();
  launch.entry = entry.name;
  launch.buildFlags = entry.buildFlags;
  if (!entry.type)
    return success();

  ArrayRef<llvm::Type *> parameters = entry.type->params();
  size_t given = launch.arguments.size(),
         buffers =
             llvm::count_if(launch.arguments, [](auto &each) { return !each.buffer.empty(); });
  if (given < parameters.size() &&
      size_t(llvm::count_if(parameters, llvm::IsaPred<llvm::PointerType>)) == 2 * buffers)
    launch.arguments = asDescriptors(launch.arguments, parameters);
  if (launch.arguments.size() != parameters.size())
    return op.emitError() << "this passes " << given << " arguments, and the kernel takes "
                          << parameters.size() << "; lower both with one calling convention";
  for (auto [argument, type] : llvm::zip(launch.arguments, parameters))
    if (type->isIntegerTy()) // a kernel's index may be narrower than the host's
      argument.bytes = static_cast<int>(llvm::divideCeil(type->getIntegerBitWidth(), 8));
  return success();
}

} // namespace lh
