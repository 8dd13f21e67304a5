#include "compiler/Launches.h"

#include "passes/Passes.h"
#include "passes/Sizes.h"

namespace lh {
namespace {

/// Sets the one or the other. False if the value is no formula.
bool readSize(const std::string &text, int64_t &number, std::string &formula) {
  if (StringRef(text).getAsInteger(10, number))
    formula = text;
  return !text.empty();
}

class LaunchReader {
public:
  LogicalResult read(func::FuncOp host, const Workload &workload) {
    std::vector<TensorSpec> inputs = workload.inputs();
    Operation *exit = host.getBody().front().getTerminator();
    if (host.getNumArguments() != inputs.size() || exit->getNumOperands() != 1)
      return host.emitError() << "the workload has " << inputs.size()
                              << " inputs and one result, and this function does not";
    for (auto [argument, input] : llvm::zip(host.getArguments(), inputs))
      if (failed(addBuffer(argument, input.name, bundle::Buffer::Role::Input)))
        return failure();
    if (failed(addBuffer(exit->getOperand(0), "out", bundle::Buffer::Role::Output)))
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
    if (!type || !type.getLayout().isIdentity() || !dtypeOf(type.getElementType()))
      return emitError(value.getLoc())
             << "'" << name << "' must be a dense memref, and is " << value.getType();
    bundle::Buffer &buffer =
        program.buffers.emplace_back(bundle::Buffer{{name, *dtypeOf(type.getElementType())}, role});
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
    for (Value operand : op.getKernelOperands()) {
      Operation *source = operand.getDefiningOp();
      auto box = source ? source->getAttrOfType<DenseI64ArrayAttr>(tensorMapBoxAttribute) : nullptr;
      if (box && names.contains(source->getOperand(0)))
        launch.arguments.push_back(
            {.buffer = names[source->getOperand(0)], .box = box.asArrayRef()});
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

std::optional<DType> dtypeOf(Type type) {
  std::string name;
  llvm::raw_string_ostream(name) << type;
  return parseDType(name);
}

FailureOr<bundle::Program> readLaunches(ModuleOp module, const Workload &workload) {
  auto hosts = module.getOps<func::FuncOp>();
  if (!llvm::hasSingleElement(hosts) || (*hosts.begin()).isExternal())
    return module.emitError("expected one func.func, which launches the kernels");
  LaunchReader reader;
  if (failed(reader.read(*hosts.begin(), workload)))
    return failure();
  return std::move(reader.program);
}

} // namespace lh
