#include "compiler/program/HostTrace.h"

#include "compiler/program/HostBuffers.h"
#include "compiler/program/Integers.h"

#include <llvm/Support/SaveAndRestore.h>
#include <mlir/IR/DialectResourceBlobManager.h>

namespace lh {
namespace {

/// The bits of a number or an address, or the fields of a struct or an array.
struct Datum {
  APInt bits = APInt(64, 0);
  std::vector<Datum> fields;

  static Datum of(uint64_t word) { return {APInt(64, word)}; }
  uint64_t word() const { return bits.getZExtValue(); }
  int64_t number() const { return bits.getSExtValue(); }
  Datum &at(ArrayRef<int64_t> path) {
    return path.empty() ? *this : fields[path[0]].at(path.drop_front());
  }
};
using Data = SmallVector<Datum>;

unsigned bitsOf(Type type) { return type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 64; }

Datum zeroDatum(Type type) {
  Datum datum{APInt(bitsOf(type), 0)};
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
    datum.fields.assign(array.getNumElements(), zeroDatum(array.getElementType()));
  else if (auto fields = dyn_cast<LLVM::LLVMStructType>(type))
    llvm::append_range(datum.fields, llvm::map_range(fields.getBody(), zeroDatum));
  return datum;
}

[[noreturn]] void cannotRun(Operation *op) {
  throw std::invalid_argument(cat("'", op->getName().getStringRef().str(),
                                  "' is left outside every kernel, where nothing would run it"));
}

class Tracer {
public:
  Tracer(const HostCall &host, const DeviceCode &code)
      : host(host), code(code), current(host.function) {}

  FailureOr<bundle::Program> run() {
    try {
      std::vector<HostBuffers::Address> places, results;
      Data returned = call(host.function, argumentsOf(places));
      if (host.returned > 1)
        returned = Data(returned[0].fields.begin(), returned[0].fields.end());
      current = host.function;
      for (const Datum &memref : returned) // the offset's unit does not matter: only 0 will do
        results.push_back(memref.fields.empty()
                              ? memref.word()
                              : memref.fields[1].word() + memref.fields[2].word());
      for (size_t holder : host.holders)
        results.push_back(places[holder]);
      if (program.launches.empty())
        return current->emitError("this function launches no kernel");
      buffers.finish(program, host.outputs, results);
    } catch (const std::invalid_argument &error) {
      if (*error.what())
        current->emitError(error.what());
      return failure();
    }
    return std::move(program);
  }

private:
  Data argumentsOf(std::vector<HostBuffers::Address> &places) {
    using Form = HostCall::Argument::Form;
    Data words;
    for (auto [i, argument] : llvm::enumerate(host.arguments)) {
      if (argument.form == Form::Scalar)
        throw std::invalid_argument(cat("the input '", argument.tensor.name,
                                        "' is a scalar, which ",
                                        "the host does not have; pass it in a memref of rank 0"));
      places.push_back(
          i < host.inputs.size()
              ? buffers.addInput(argument.tensor, llvm::is_contained(host.destinations, i))
              : buffers.allocate(argument.tensor.bytes()));
      words.append(argument.form == Form::Descriptor ? 2 : 1, Datum::of(places.back()));
      if (argument.form == Form::Descriptor)
        llvm::append_range(words, llvm::map_range(argument.layout(), Datum::of));
    }
    for (auto [word, type] : llvm::zip(words, LLVM::LLVMFuncOp(host.function).getArgumentTypes()))
      word.bits = word.bits.sextOrTrunc(bitsOf(type));
    return words;
  }

  Data call(LLVM::LLVMFuncOp function, Data arguments) {
    constexpr int mostOps = 1 << 20, deepest = 64;
    DenseMap<Value, Datum> values;
    auto valuesOf = [&](ValueRange range) {
      return llvm::map_to_vector(range, [&](Value value) { return values.lookup(value); });
    };
    llvm::SaveAndRestore nested(depth, depth + 1);
    for (Block *block = &function.front();;) {
      for (auto [argument, datum] : llvm::zip(block->getArguments(), arguments))
        values[argument] = datum;
      for (Operation &op : *block) {
        current = &op;
        if (++opCount > mostOps || depth > deepest)
          throw std::invalid_argument(
              "the host function runs for too long; move its loops into a kernel");
        if (&op == block->getTerminator())
          break;
        Datum result = evaluate(&op, valuesOf(op.getOperands()));
        if (op.getNumResults() > 0)
          values[op.getResult(0)] = result;
      }
      Operation *exit = block->getTerminator();
      if (isa<LLVM::ReturnOp>(exit))
        return valuesOf(exit->getOperands());
      if (!isa<LLVM::BrOp, LLVM::CondBrOp>(exit))
        cannotRun(exit);
      unsigned way = isa<LLVM::CondBrOp>(exit) && values[exit->getOperand(0)].bits.isZero();
      arguments =
          valuesOf(cast<BranchOpInterface>(exit).getSuccessorOperands(way).getForwardedOperands());
      block = exit->getSuccessor(way);
    }
  }

  Datum evaluate(Operation *op, Data operands) {
    if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op)) {
      addLaunch(launch, operands);
      return {};
    }
    if (auto callOp = dyn_cast<LLVM::CallOp>(op); callOp && callOp.getCallee())
      return evaluateCall(callOp, operands);
    if (isa<LLVM::MemcpyOp, LLVM::MemmoveOp>(op)) {
      buffers.copy(operands[0].word(), operands[1].word(), operands[2].number());
      return {};
    }
    if (isa<LLVM::AssumeOp>(op))
      return {};
    if (op->getNumResults() != 1 || isa<VectorType>(op->getResult(0).getType()))
      cannotRun(op);
    if (isa<LLVM::URemOp>(op))
      buffers.noteAlignment(operands[0].word(), operands[1].number());
    return compute(op, operands);
  }

  Datum compute(Operation *op, Data &operands) {
    Type type = op->getResult(0).getType();
    if (isa<LLVM::ZeroOp, LLVM::UndefOp, LLVM::PoisonOp>(op))
      return zeroDatum(type);
    if (APInt integer; matchPattern(op, m_ConstantInt(&integer)))
      return {integer.sextOrTrunc(bitsOf(type))};
    if (APFloat real(0.0); matchPattern(op, m_ConstantFloat(&real)))
      return {real.bitcastToAPInt()};
    if (auto insert = dyn_cast<LLVM::InsertValueOp>(op)) {
      operands[0].at(insert.getPosition()) = operands[1];
      return operands[0];
    }
    if (auto extract = dyn_cast<LLVM::ExtractValueOp>(op))
      return operands[0].at(extract.getPosition());
    if (isa<UnrealizedConversionCastOp, LLVM::AddrSpaceCastOp, LLVM::BitcastOp>(op) &&
        operands.size() == 1)
      return operands[0];
    if (isa<LLVM::SelectOp>(op))
      return operands[operands[0].bits.isZero() ? 2 : 1];
    if (auto address = dyn_cast<LLVM::GEPOp>(op))
      return offsetAddress(address, operands);
    if (auto global = dyn_cast<LLVM::AddressOfOp>(op))
      return addressOf(global);
    auto bits = llvm::map_to_vector(operands, [](const Datum &datum) { return datum.bits; });
    std::optional<APInt> result = computeInteger(op, bits, bitsOf(type));
    if (!result)
      cannotRun(op);
    return {*result};
  }

  static Datum offsetAddress(LLVM::GEPOp op, const Data &operands) {
    uint64_t address = operands[0].word();
    Type type = op.getElemType();
    size_t next = 1;
    for (int32_t index : op.getRawConstantIndices()) {
      if (!type)
        cannotRun(op);
      int64_t count = index == LLVM::GEPOp::kDynamicIndex ? operands[next++].number() : index;
      address += count * DataLayout::closest(op).getTypeSize(type).getFixedValue();
      auto array = dyn_cast<LLVM::LLVMArrayType>(type);
      type = array ? array.getElementType() : nullptr;
    }
    return Datum::of(address);
  }

  Datum addressOf(LLVM::AddressOfOp op) {
    auto global = SymbolTable::lookupNearestSymbolFrom<LLVM::GlobalOp>(op, op.getGlobalNameAttr());
    Attribute value = global && global.getConstant() ? global.getValueOrNull() : nullptr;
    std::string bytes;
    if (auto resource = dyn_cast_or_null<DenseResourceElementsAttr>(value)) {
      bytes.assign(resource.getData().begin(), resource.getData().end());
    } else if (auto dense = dyn_cast_or_null<DenseElementsAttr>(value);
               dense && !dense.getElementType().isInteger(1)) {
      for (int64_t i = 0; i < (dense.isSplat() ? dense.size() : 1); ++i)
        bytes.append(dense.getRawData().begin(), dense.getRawData().end());
    } else {
      throw std::invalid_argument("the host can use a global only if it is a constant array");
    }
    if (!globals.contains(global))
      globals[global] = buffers.addConstant(bytes);
    return Datum::of(globals[global]);
  }

  Datum evaluateCall(LLVM::CallOp op, const Data &operands) {
    StringRef name = *op.getCallee();
    auto callee = SymbolTable::lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(op, op.getCalleeAttr());
    if (callee && !callee.isExternal()) {
      Data results = call(callee, operands);
      return results.empty() ? Datum() : results.front();
    }
    if (name == "malloc" || name == "mgpuMemAlloc" || name == "aligned_alloc")
      return Datum::of(buffers.allocate(operands[name == "aligned_alloc"].number()));
    if (name == "mgpuMemcpy") {
      buffers.copy(operands[0].word(), operands[1].word(), operands[2].number());
    } else if (name.starts_with("mgpuMemset")) {
      const APInt &value = operands[1].bits;
      std::string element(reinterpret_cast<const char *>(value.getRawData()),
                          value.getBitWidth() / 8);
      buffers.fill(operands[0].word(), element, operands[2].number());
    } else if (name != "free" && name != "mgpuMemFree" && !name.starts_with("mgpuStream") &&
               !name.starts_with("mgpuEvent")) { // launches run in order, on one stream
      throw std::invalid_argument(
          cat("the host calls '", name.str(), "', and it may only allocate, copy and launch"));
    }
    return {};
  }

  void addLaunch(gpu::LaunchFuncOp op, const Data &operands) {
    constexpr size_t mostLaunches = 4096;
    if (op.hasClusterSize() || program.launches.size() == mostLaunches)
      throw std::invalid_argument(cat("a bundle has at most ", mostLaunches, " launches, and ",
                                      "none of them gives a cluster's size"));
    auto numberOf = [&](Value operand) {
      return operands[llvm::find(op->getOperands(), operand) - op->operand_begin()].number();
    };
    bundle::Launch &launch = program.launches.emplace_back();
    launch.grid = {numberOf(op.getGridSizeX()), numberOf(op.getGridSizeY()),
                   numberOf(op.getGridSizeZ())};
    launch.block = {numberOf(op.getBlockSizeX()), numberOf(op.getBlockSizeY()),
                    numberOf(op.getBlockSizeZ())};
    if (Value bytes = op.getDynamicSharedMemorySize())
      launch.sharedBytes = numberOf(bytes);
    for (Value operand : op.getKernelOperands()) {
      Type type = operand.getType();
      int64_t number = numberOf(operand);
      if (isa<LLVM::LLVMPointerType>(type) || (type.isInteger(64) && buffers.owns(number)))
        launch.arguments.push_back(pointerTo(number));
      else if (type.isIntOrFloat())
        launch.arguments.push_back(
            {.value = number, .bytes = int(llvm::divideCeil(bitsOf(type), 8))});
      else
        throw std::invalid_argument("a kernel's arguments must be memrefs, pointers or numbers");
    }
    if (failed(code.complete(launch, op)))
      throw std::invalid_argument(""); // it has said why
  }

  bundle::Argument pointerTo(HostBuffers::Address address) {
    // Where a descriptor would say what to free, that of a global has this.
    constexpr HostBuffers::Address notAllocated = 0xdeadbeef;
    if (address == 0 || address == notAllocated)
      return {};
    return {buffers.use(address)};
  }

  const HostCall &host;
  const DeviceCode &code;
  /// Where an error belongs.
  Operation *current;
  int opCount = 0, depth = 0;
  HostBuffers buffers;
  DenseMap<Operation *, HostBuffers::Address> globals;
  bundle::Program program;
};

} // namespace

FailureOr<bundle::Program> traceHost(const HostCall &call, const DeviceCode &code) {
  return Tracer(call, code).run();
}

} // namespace lh
