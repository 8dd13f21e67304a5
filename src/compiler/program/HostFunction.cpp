#include "compiler/program/HostFunction.h"

#include "compiler/program/DeviceCode.h"
#include "passes/RunPipeline.h"
#include "payload/Source.h"

namespace lh {

FailureOr<FunctionOpInterface> findHostFunction(ModuleOp module, const std::string &name) {
  SmallVector<FunctionOpInterface> all;
  std::vector<std::string> names;
  for (auto function : module.getOps<FunctionOpInterface>()) {
    if (function.isExternal() || !isa<func::FuncOp, LLVM::LLVMFuncOp>(function))
      continue;
    if (function.getName() == name)
      return function;
    if (function.getNumArguments() + function.getNumResults() > 0 &&
        !function.getName().starts_with("_mlir_ciface_"))
      all.push_back(function);
  }
  auto outermost = llvm::filter_to_vector(all, [&](FunctionOpInterface function) {
    names.push_back(function.getName().str());
    return llvm::all_of(all, [&](FunctionOpInterface caller) {
      return SymbolTable::symbolKnownUseEmpty(function.getNameAttr(), &caller.getFunctionBody());
    });
  });
  if (outermost.empty())
    return module.emitError("there is no host function; write a func.func that takes the tensors "
                            "and launches the kernels");
  if (!name.empty())
    return module.emitError() << "there is no function '" << name << "'; " << suggest(name, names);
  if (outermost.size() > 1)
    return module.emitError() << "there are several functions; name one of " << lh::join(names)
                              << " with the workload's key 'entry'";
  return outermost.front();
}

static bool fits(Type type, const Declaration &tensor) {
  auto shaped = dyn_cast<ShapedType>(type);
  if (payload::dtypeOf(type) != tensor.type || (shaped && !shaped.hasRank()))
    return false;
  return llvm::equal(shaped ? shaped.getShape() : ArrayRef<int64_t>(), tensor.shape,
                     [](int64_t size, const std::string &wanted) {
                       return ShapedType::isDynamic(size) || cat(size) == wanted;
                     });
}

static std::string describe(const Declaration &tensor) {
  std::vector<std::string> words = tensor.shape;
  words.push_back(nameOf(tensor.type));
  return cat('\'', tensor.name, "' of ", lh::join(words, "x"));
}

LogicalResult requireArguments(FunctionOpInterface host, const Signature &signature) {
  if (isa<LLVM::LLVMFuncOp>(host))
    return success();
  ArrayRef<Type> arguments = host.getArgumentTypes();
  size_t inputs = signature.inputs.size();
  SmallVector<Type> given(host.getResultTypes());
  llvm::append_range(given, arguments.drop_front(std::min(inputs, arguments.size())));
  if (arguments.size() < inputs || given.size() > signature.outputs.size())
    return host.emitError() << "the workload has " << inputs << " input(s) and "
                            << signature.outputs.size() << " output(s), and this function takes "
                            << arguments.size() << " and returns " << host.getNumResults();
  auto require = [&](ArrayRef<Type> types, ArrayRef<Declaration> tensors) -> LogicalResult {
    for (auto [type, tensor] : llvm::zip(types, tensors)) {
      auto memref = dyn_cast<MemRefType>(type);
      if (!fits(type, tensor))
        return host.emitError() << "this function has " << type << " where the workload has "
                                << describe(tensor) << "; give both the same sizes and types";
      if (memref && !memref::CastOp::areCastCompatible(
                        type, MemRefType::get(memref.getShape(), memref.getElementType(),
                                              AffineMap(), memref.getMemorySpace())))
        return host.emitError() << "a tensor is dense and row-major, and " << type << " is not";
    }
    return success();
  };
  return success(succeeded(require(arguments, signature.inputs)) &&
                 succeeded(require(given, signature.outputs)));
}

static bool isDestination(Value tensor) {
  return isa<TensorType>(tensor.getType()) && llvm::any_of(tensor.getUses(), [](OpOperand &use) {
           Operation *user = use.getOwner();
           if (auto writer = dyn_cast<DestinationStyleOpInterface>(user))
             return writer.isDpsInit(&use);
           return isa<LoopLikeOpInterface>(user) || llvm::any_of(user->getResults(), isDestination);
         });
}

HostOutline outlineOf(FunctionOpInterface host) {
  HostOutline outline{host.getName().str()};
  for (BlockArgument argument : host.getArguments())
    if (isDestination(argument))
      outline.destinations.push_back(argument.getArgNumber());
  return outline;
}

LogicalResult keepOnlyWhatRuns(FunctionOpInterface host) {
  auto module = host->getParentOfType<ModuleOp>();
  for (auto function : module.getOps<FunctionOpInterface>())
    function.setPrivate();
  host.setPublic();
  return runPasses(module, "symbol-dce");
}

/// Upstream lowers these ops only where they are asynchronous.
static void makePlain(Operation *op) {
  IRRewriter rewriter(op);
  if (auto alloc = dyn_cast<gpu::AllocOp>(op)) {
    rewriter.replaceOpWithNewOp<memref::AllocOp>(op, alloc.getType(), alloc.getDynamicSizes());
  } else if (auto copy = dyn_cast<gpu::MemcpyOp>(op)) {
    rewriter.replaceOpWithNewOp<memref::CopyOp>(op, copy.getSrc(), copy.getDst());
  } else if (auto fill = dyn_cast<gpu::MemsetOp>(op)) {
    Type token = rewriter.getType<gpu::AsyncTokenType>();
    Value start = gpu::WaitOp::create(rewriter, op->getLoc(), token, ValueRange()).getAsyncToken();
    gpu::MemsetOp::create(rewriter, op->getLoc(), token, start, fill.getDst(), fill.getValue());
    op->erase();
  } else if (isa<gpu::DeallocOp, gpu::HostRegisterOp, gpu::HostUnregisterOp>(op)) {
    op->erase();
  }
}

static void passBarePointers(gpu::LaunchFuncOp launch) {
  ImplicitLocOpBuilder b(launch.getLoc(), launch);
  for (OpOperand &operand : launch.getKernelOperandsMutable()) {
    auto type = dyn_cast<MemRefType>(operand.get().getType());
    if (!type)
      continue;
    auto asInteger = [&](Value index) -> Value {
      return arith::IndexCastOp::create(b, b.getI64Type(), index);
    };
    Type pointer = b.getType<LLVM::LLVMPointerType>();
    Value start = LLVM::IntToPtrOp::create(
        b, pointer, asInteger(memref::ExtractAlignedPointerAsIndexOp::create(b, operand.get())));
    Value offset =
        asInteger(memref::ExtractStridedMetadataOp::create(b, operand.get()).getOffset());
    // A launch takes only the starts of buffers, so the unit of the offset does not matter.
    operand.set(LLVM::GEPOp::create(b, pointer, b.getI8Type(), start, offset));
  }
}

FailureOr<LLVM::LLVMFuncOp> lowerHost(FunctionOpInterface host, const DeviceCode &code) {
  auto module = host->getParentOfType<ModuleOp>();
  std::string name = host.getName().str();
  if (llvm::any_of(llvm::concat<const Type>(host.getArgumentTypes(), host.getResultTypes()),
                   llvm::IsaPred<TensorType>))
    return host.emitError("the host function still has tensors; bufferize it, with "
                          "bufferize-function-boundaries");
  module.getContext()->loadDialect<arith::ArithDialect, LLVM::LLVMDialect, memref::MemRefDialect>();
  for (Operation *op : collect<Operation *>(module)) {
    if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op)) {
      if (code.takesBarePointers(launch))
        passBarePointers(launch);
    } else if (llvm::none_of(op->getResultTypes(), llvm::IsaPred<gpu::AsyncTokenType>)) {
      makePlain(op);
    }
  }
  // The launches name kernels that are gone.
  if (failed(runPasses(module,
                       "expand-strided-metadata,lower-affine,convert-scf-to-cf,arith-expand,"
                       "gpu-to-llvm,convert-to-llvm,reconcile-unrealized-casts",
                       /*verifies=*/false)))
    return failure();
  if (auto lowered = module.lookupSymbol<LLVM::LLVMFuncOp>(name))
    return lowered;
  return module.emitError("the host function has types that LLVM does not have");
}

SmallVector<int64_t> HostCall::Argument::layout() const {
  SmallVector<int64_t> words = {0};
  llvm::append_range(words, tensor.shape);
  for (auto inner = tensor.shape.begin(); inner != tensor.shape.end();)
    words.push_back(TensorSpec{.shape = {++inner, tensor.shape.end()}}.elements());
  return words;
}

static size_t countResults(Type type) {
  auto fields = dyn_cast<LLVM::LLVMStructType>(type);
  if (!fields)
    return !isa<LLVM::LLVMVoidType>(type);
  ArrayRef<Type> body = fields.getBody();
  bool isDescriptor =
      body.size() >= 3 && isa<LLVM::LLVMPointerType>(body[0]) && body[2].isInteger();
  return isDescriptor ? 1 : body.size();
}

/// Gives the function's parameters to the inputs, and those that are left to outputs.
static bool assignParameters(HostCall &call, HostCall::Argument::Form ofMemrefs) {
  using Form = HostCall::Argument::Form;
  std::vector<TensorSpec> tensors = call.inputs;
  llvm::append_range(tensors, ArrayRef(call.outputs).drop_front(call.returned));
  ArrayRef<Type> rest = call.function.getArgumentTypes();
  call.arguments.clear();
  for (const TensorSpec &tensor : tensors) {
    if (rest.empty())
      break;
    bool isScalar = tensor.shape.empty() && !isa<LLVM::LLVMPointerType>(rest.front());
    Form form = isScalar ? Form::Scalar : ofMemrefs;
    const HostCall::Argument &argument =
        call.arguments.emplace_back(HostCall::Argument{tensor, form});
    size_t pointers = form == Form::Descriptor ? 2 : !isScalar,
           count = form == Form::Descriptor ? pointers + argument.layout().size() : 1;
    if (rest.size() < count ||
        rest.take_front(count).take_while(llvm::IsaPred<LLVM::LLVMPointerType>).size() != pointers)
      return false;
    rest = rest.drop_front(count);
  }
  return rest.empty() && call.arguments.size() >= call.inputs.size();
}

/// The input that becomes this output in place: as the workload says, or else the last of its like.
static std::optional<size_t> updatedInput(const HostCall &call, size_t output,
                                          ArrayRef<size_t> updated) {
  if (size_t fromEnd = call.outputs.size() - output; fromEnd <= updated.size())
    return updated[updated.size() - fromEnd];
  const TensorSpec &wanted = call.outputs[output];
  for (size_t i = call.inputs.size(); i-- > 0;)
    if (call.inputs[i].type == wanted.type && call.inputs[i].shape == wanted.shape &&
        !llvm::is_contained(call.holders, i))
      return i;
  return std::nullopt;
}

FailureOr<HostCall> HostCall::of(LLVM::LLVMFuncOp function, const Kernel &kernel) {
  HostCall call{function};
  for (const bundle::Buffer &buffer : bundle::buffersOf(kernel.signature)) {
    if (!llvm::all_of(buffer.shapeFormulas, [](auto &formula) { return formula.empty(); }))
      return function.emitError("with dynamic sizes, a host function like this one needs a "
                                "schedule that says 'accepts: program'");
    (buffer.role == bundle::Buffer::Role::Input ? call.inputs : call.outputs)
        .push_back(buffer.tensor);
  }
  call.returned = countResults(function.getFunctionType().getReturnType());
  if (call.returned > call.outputs.size() || (!assignParameters(call, Argument::Form::Descriptor) &&
                                              !assignParameters(call, Argument::Form::Pointer)))
    return function.emitError() << "this function does not take the workload's "
                                << call.inputs.size() << " input(s) and give its "
                                << call.outputs.size() << " output(s), as memrefs or as pointers";

  size_t handed = call.arguments.size() - call.inputs.size();
  for (size_t output = call.outputs.size(); output-- > call.returned;) {
    size_t number = output - call.returned;
    std::optional<size_t> holder = number < handed
                                       ? call.inputs.size() + number
                                       : updatedInput(call, output, kernel.written.updated);
    if (!holder)
      return function.emitError() << "this function neither returns the output '"
                                  << call.outputs[output].name << "', nor takes a memref for it";
    call.holders.insert(call.holders.begin(), *holder);
  }
  return call;
}

} // namespace lh
