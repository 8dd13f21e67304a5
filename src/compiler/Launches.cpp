#include "compiler/Launches.h"

#include "passes/Once.h"
#include "passes/Passes.h"
#include "passes/Sizes.h"
#include "passes/views/Views.h"
#include "payload/Source.h"

namespace lh {
namespace {

/// Sets the one or the other. False if the value is no formula.
bool readSize(const std::string &text, int64_t &number, std::string &formula) {
  if (StringRef(text).getAsInteger(10, number))
    formula = text;
  return !text.empty();
}

std::optional<bundle::WindowMap> windowMapOf(Operation *map) {
  auto arrays = map->getAttrOfType<ArrayAttr>(tensorMapWindowsAttribute);
  if (!arrays)
    return std::nullopt;
  auto at = [&](unsigned i) { return cast<DenseI64ArrayAttr>(arrays[i]).asArrayRef().vec(); };
  return bundle::WindowMap{at(0), at(1), at(2)};
}

class LaunchReader {
public:
  LogicalResult read(func::FuncOp host, const Signature &signature) {
    auto inputs = llvm::filter_to_vector(host.getArguments(), [&](BlockArgument argument) {
      return !host.getArgAttr(argument.getArgNumber(), sizeAttribute);
    });
    ValueRange outputs = host.getBody().front().getTerminator()->getOperands();
    if (inputs.size() != signature.inputs.size() || outputs.size() != signature.outputs.size())
      return host.emitError() << "the kernel has " << signature.inputs.size() << " inputs and "
                              << signature.outputs.size()
                              << " result(s), and this function does not";
    for (auto [argument, input] : llvm::zip(inputs, signature.inputs))
      if (failed(addBuffer(argument, input.name, bundle::Buffer::Role::Input)))
        return failure();
    for (auto [result, output] : llvm::zip(outputs, signature.outputs))
      if (failed(addBuffer(result, output.name, bundle::Buffer::Role::Output)))
        return failure();
    for (Operation &op : host.getBody().front().without_terminator())
      if (failed(readOp(op)))
        return failure();
    return success();
  }

  bundle::Program program;

private:
  LogicalResult addBuffer(Value value, const std::string &name, bundle::Buffer::Role role) {
    auto type = dyn_cast<MemRefType>(value.getType());
    if (!type || !type.getLayout().isIdentity() || !payload::dtypeOf(type.getElementType()))
      return emitError(value.getLoc())
             << "'" << name << "' must be a dense memref, and is " << value.getType();
    bundle::Buffer &buffer = program.buffers.emplace_back(
        bundle::Buffer{{name, *payload::dtypeOf(type.getElementType())}, role});
    for (int64_t i = 0; i < type.getRank(); ++i)
      if (!readSize(formulaOf(value, i), buffer.tensor.shape.emplace_back(),
                    buffer.shapeFormulas.emplace_back()))
        return emitError(value.getLoc())
               << "a size of '" << name << "' does not follow from the workload's";
    names[value] = name;
    return success();
  }

  LogicalResult readOp(Operation &op) {
    if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
      return readLaunch(launch);
    if (isa<memref::AllocOp>(op) && !names.contains(op.getResult(0)))
      return addBuffer(op.getResult(0), cat("scratch", scratchCount++),
                       bundle::Buffer::Role::Scratch);
    if (isa<memref::AllocOp, memref::DeallocOp>(op) || isMemoryEffectFree(&op))
      return success();
    return op.emitError() << "'" << op.getName() << "' is left outside every kernel, where nothing "
                          << "would run it";
  }

  LogicalResult readLaunch(gpu::LaunchFuncOp op) {
    bundle::Launch &launch = program.launches.emplace_back();
    launch.entry = op.getKernelName().str();
    auto kernels = SymbolTable::lookupNearestSymbolFrom(op, op.getKernelModuleName());
    if (auto flags = kernels->getAttrOfType<StringAttr>(buildFlagsAttribute))
      launch.buildFlags = flags.str();
    auto block = getConstantIntValues({op.getBlockSizeX(), op.getBlockSizeY(), op.getBlockSizeZ()});
    if (!block)
      return op.emitError("the block's sizes must be constants");
    llvm::copy(*block, launch.block.begin());
    for (auto [i, size] : llvm::enumerate(
             std::array<Value, 3>{op.getGridSizeX(), op.getGridSizeY(), op.getGridSizeZ()}))
      if (!readSize(formulaOf(size), launch.grid[i], launch.gridFormulas[i]))
        return op.emitError("the grid must follow from the workload's sizes");
    if (Value bytes = op.getDynamicSharedMemorySize())
      launch.sharedBytes = getConstantIntValue(bytes).value_or(0);
    launch.earlyStart = op->hasAttr(earlyStartAttribute);
    launch.once = op->hasAttr(preparesAttribute);
    for (Value operand : op.getKernelOperands()) {
      Operation *source = operand.getDefiningOp();
      auto box = source ? source->getAttrOfType<DenseI64ArrayAttr>(tensorMapBoxAttribute) : nullptr;
      if (box && names.contains(source->getOperand(0)))
        launch.arguments.push_back({.buffer = names[source->getOperand(0)],
                                    .box = box.asArrayRef(),
                                    .windows = windowMapOf(source)});
      else if (names.contains(operand))
        launch.arguments.push_back({names[operand]});
      else if (bundle::Argument number{.bytes = operand.getType().isInteger(64) ? 8 : 4};
               readSize(formulaOf(operand), number.value, number.formula))
        launch.arguments.push_back(number);
      else
        return op.emitError(
            "a kernel's arguments must be whole buffers, or integers that follow from the sizes");
    }
    return success();
  }

  DenseMap<Value, std::string> names;
  int scratchCount = 0;
};

} // namespace

static std::string typeOf(const bundle::Buffer &buffer) {
  std::string text;
  for (auto [size, formula] : llvm::zip(buffer.tensor.shape, buffer.shapeFormulas))
    text += formula.empty() ? cat(size, 'x') : "?x";
  return text + nameOf(buffer.tensor.type);
}

void requireSignature(const bundle::Program &program, const Signature &signature) {
  for (auto [found, wanted] : llvm::zip(program.buffers, bundle::buffersOf(signature)))
    if (typeOf(found) != typeOf(wanted))
      throw std::invalid_argument(
          cat("buffer '", wanted.tensor.name, "' is ", typeOf(found),
              ", and the workload has it as an ",
              wanted.role == bundle::Buffer::Role::Input ? "input" : "output", " of ",
              typeOf(wanted), "; give the sizes and types that the kernel was made for"));
}

bool launchesPlainly(ModuleOp module) {
  auto hosts = module.getOps<func::FuncOp>();
  if (!llvm::hasSingleElement(hosts) || (*hosts.begin()).getNumResults() == 0 ||
      !llvm::hasSingleElement(module.getOps<gpu::GPUModuleOp>()) ||
      !module.getOps<gpu::BinaryOp>().empty() || !collect<gpu::AllocOp>(module).empty())
    return false;
  return llvm::none_of(collect<gpu::LaunchFuncOp>(module), [](gpu::LaunchFuncOp launch) {
    auto kernel =
        SymbolTable::lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(launch, launch.getKernel());
    // A descriptor has two pointers for each operand.
    return kernel &&
           size_t(llvm::count_if(kernel.getArgumentTypes(), llvm::IsaPred<LLVM::LLVMPointerType>)) >
               launch.getNumKernelOperands();
  });
}

FailureOr<bundle::Program> readLaunches(ModuleOp module, const Signature &signature) {
  auto hosts = module.getOps<func::FuncOp>();
  if (!llvm::hasSingleElement(hosts) || (*hosts.begin()).isExternal())
    return module.emitError("expected one func.func, which launches the kernels");
  LaunchReader reader;
  if (failed(reader.read(*hosts.begin(), signature)))
    return failure();
  return std::move(reader.program);
}

} // namespace lh
