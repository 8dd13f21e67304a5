#include "passes/loops/Pointers.h"

#include "passes/Passes.h"
#include "passes/Sizes.h"
#include "passes/loops/Lanes.h"
#include "passes/loops/Slices.h"
#include "passes/loops/Steps.h"

namespace lh::loops {

static Type withElement(Type type, Type element) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(element) : element;
}

static bool isNarrowFloat(Type type) {
  auto real = dyn_cast<FloatType>(getElementTypeOrSelf(type));
  return real && real.getWidth() < 32;
}

static Type storedTypeOf(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (isa<FloatType>(element) && !isNarrowFloat(element))
    return type;
  unsigned bits = element.isIndex() ? 64 : std::max(element.getIntOrFloatBitWidth(), 8U);
  return withElement(type, IntegerType::get(type.getContext(), bits));
}

/// To the stored type, or back.
static Value convert(ImplicitLocOpBuilder &b, Value value, Type type) {
  Type from = getElementTypeOrSelf(value), to = getElementTypeOrSelf(type);
  if (from == to)
    return value;
  if (from.isIndex() || to.isIndex())
    return arith::IndexCastOp::create(b, type, value);
  if (from.isInteger(1))
    return arith::ExtUIOp::create(b, type, value);
  if (to.isInteger(1))
    return arith::CmpIOp::create(b, arith::CmpIPredicate::ne, value, zeroOf(b, value.getType()));
  return arith::BitcastOp::create(b, type, value);
}

/// Not every back end has a type for them, so they cross loops and branches as integers.
static void carryNarrowFloatsAsBits(LLVM::LLVMFuncOp function) {
  auto retype = [](Value value, ImplicitLocOpBuilder b) {
    Type own = value.getType();
    if (!isNarrowFloat(own))
      return;
    value.setType(storedTypeOf(own));
    auto back = arith::BitcastOp::create(b, own, value);
    value.replaceAllUsesExcept(back, back);
  };
  for (Operation *op : collect<Operation *>(function)) {
    if (!isa<scf::SCFDialect>(op->getDialect()))
      continue;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    for (OpOperand &operand : op->getOpOperands())
      if (isNarrowFloat(operand.get().getType()))
        operand.set(convert(b, operand.get(), storedTypeOf(operand.get().getType())));
    b.setInsertionPointAfter(op);
    for (Value result : op->getResults())
      retype(result, b);
    for (Region &region : op->getRegions())
      for (Value argument : region.getArguments())
        retype(argument, ImplicitLocOpBuilder::atBlockBegin(op->getLoc(), &region.front()));
  }
}

namespace {

class PointerLowering {
public:
  PointerLowering(gpu::GPUFuncOp kernel, const Memories &memories)
      : kernel(kernel), memories(memories), b(kernel.getLoc(), kernel) {}

  FailureOr<LLVM::LLVMFuncOp> run(TypeRange implicit) {
    SmallVector<Type> types;
    for (Type type : kernel.getArgumentTypes())
      types.push_back(isa<MemRefType>(type) ? b.getType<LLVM::LLVMPointerType>(memories.globalSpace)
                                            : type);
    llvm::append_range(types, implicit);
    auto function = LLVM::LLVMFuncOp::create(
        b, kernel.getName(), LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), types));
    for (NamedAttribute attribute : kernel->getDiscardableAttrs())
      if (attribute.getNameDialect())
        function->setAttr(attribute.getName(), attribute.getValue());
    for (unsigned i = 0; i < kernel.getNumArguments(); ++i)
      function.setArgAttrs(i, kernel.getArgAttrDict(i));
    gpu::LaunchFuncOp launch = launchOf(kernel);
    startsEarly = launch && launch->hasAttr(earlyStartAttribute);
    Block *body = function.addEntryBlock(b);
    body->getOperations().splice(body->end(), kernel.front().getOperations());
    replaceEach<gpu::ReturnOp>(function, [](ImplicitLocOpBuilder &end, auto) {
      LLVM::ReturnOp::create(end, ValueRange());
      return Value();
    });

    for (auto [given, taken] : llvm::zip(kernel.getArguments(), body->getArguments())) {
      if (isa<MemRefType>(given.getType()))
        pointers[given] = taken;
      else
        given.replaceAllUsesWith(taken);
    }
    for (memref::AllocaOp array : collect<memref::AllocaOp>(function))
      addArray(array, *body);
    function.walk([&](Operation *op) {
      if (isa<memref::StoreOp, vector::StoreOp>(op))
        written.insert(wholeBufferOf(op->getOperand(1)));
    });

    // Users go before what they use.
    SmallVector<Operation *> ops = collect<Operation *>(function);
    for (Operation *op : llvm::reverse(ops))
      if (failed(lower(op)))
        return failure();
    kernel.erase();
    carryNarrowFloatsAsBits(function);
    return function;
  }

private:
  void addArray(memref::AllocaOp array, Block &entry) {
    auto type = LLVM::LLVMArrayType::get(storedTypeOf(array.getType().getElementType()),
                                         array.getType().getNumElements());
    constexpr uint64_t alignment = 64;
    if (!array.getType().getMemorySpace()) {
      b.setInsertionPointToStart(&entry);
      pointers[array] = LLVM::AllocaOp::create(b, b.getType<LLVM::LLVMPointerType>(), type,
                                               intConstant(b, 1), alignment);
      return;
    }
    b.setInsertionPoint(kernel);
    auto global = LLVM::GlobalOp::create(b, type, /*isConstant=*/false, LLVM::Linkage::Internal,
                                         ("shared" + Twine(pointers.size())).str(), Attribute(),
                                         alignment, memories.workgroupSpace);
    b.setInsertionPoint(array);
    pointers[array] = LLVM::AddressOfOp::create(b, global);
  }

  /// It may lie past the buffer's end.
  void lowerPrefetch(memref::PrefetchOp op) {
    b.setInsertionPoint(op);
    Value pointer = pointers[wholeBufferOf(op.getMemref())];
    Value address =
        LLVM::GEPOp::create(b, pointer.getType(), storedTypeOf(op.getMemRefType().getElementType()),
                            pointer, Int{&b, op.getIndices()[0]}.as(b.getI64Type()).value);
    LLVM::Prefetch::create(b, address, op.getIsWrite(), op.getLocalityHint(), op.getIsDataCache());
    op.erase();
  }

  /// A nontemporal store must be aligned, and a caller's buffer need not be.
  void storeStreaming(Value value, Value address, Value buffer, int64_t alignment) {
    Int start{&b, LLVM::PtrToIntOp::create(b, b.getI64Type(), buffer)};
    auto branch = scf::IfOp::create(b, (start % streamedBytes).below(1), /*withElseRegion=*/true);
    b.setInsertionPoint(branch.thenYield());
    LLVM::StoreOp::create(b, value, address, streamedBytes).setNontemporal(true);
    b.setInsertionPoint(branch.elseYield());
    LLVM::StoreOp::create(b, value, address, alignment);
  }

  LogicalResult lower(Operation *op) {
    if (auto prefetch = dyn_cast<memref::PrefetchOp>(op);
        prefetch && prefetch.getIndices().size() == 1 &&
        pointers.contains(wholeBufferOf(prefetch.getMemref()))) {
      lowerPrefetch(prefetch);
      return success();
    }
    bool loads = isa<memref::LoadOp, vector::LoadOp>(op),
         stores = isa<memref::StoreOp, vector::StoreOp>(op);
    if (isa<memref::CollapseShapeOp, memref::ExpandShapeOp, memref::AllocaOp>(op)) {
      op->erase();
      return success();
    }
    if (llvm::none_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>))
      return success();
    if (isa<UnrealizedConversionCastOp>(op) && pointers.contains(op->getOperand(0))) {
      op->getResult(0).replaceAllUsesWith(pointers[op->getOperand(0)]);
      op->erase();
      return success();
    }
    if ((!loads && !stores) || op->getNumOperands() != 2U + stores ||
        !pointers.contains(wholeBufferOf(op->getOperand(stores))))
      return op->emitError(
          "expected only loads and stores with one index, on the kernel's arguments");

    b.setInsertionPoint(op);
    Value buffer = wholeBufferOf(op->getOperand(stores)), pointer = pointers[buffer];
    Int offset{&b, op->getOperands().back()};
    Type type = (stores ? op->getOperand(0) : op->getResult(0)).getType(),
         stored = storedTypeOf(type);
    Type element = getElementTypeOrSelf(stored);
    int64_t bytes = element.getIntOrFloatBitWidth() / 8, alignment = bytes;
    if (auto vector = dyn_cast<VectorType>(type); vector && memories.aligned)
      alignment =
          powerOfTwoIn(std::min(knownMultipleOf(offset), vector.getNumElements()) * bytes, 64);
    Value address =
        LLVM::GEPOp::create(b, pointer.getType(), element, pointer, offset.as(b.getI64Type()).value,
                            LLVM::GEPNoWrapFlags::inbounds);
    if (auto store = dyn_cast<vector::StoreOp>(op);
        store && store.getNontemporal() && knownMultipleOf(offset) * bytes % streamedBytes == 0) {
      storeStreaming(convert(b, op->getOperand(0), stored), address, pointer, alignment);
    } else if (stores) {
      LLVM::StoreOp::create(b, convert(b, op->getOperand(0), stored), address, alignment);
    } else {
      // LLVM may then keep an element from one pass along a row to the next.
      auto load = LLVM::LoadOp::create(b, stored, address, alignment);
      load.setInvariant(!written.contains(buffer) && !startsEarly);
      op->getResult(0).replaceAllUsesWith(convert(b, load, type));
    }
    op->erase();
    return success();
  }

  gpu::GPUFuncOp kernel;
  const Memories &memories;
  ImplicitLocOpBuilder b;
  DenseMap<Value, Value> pointers;
  DenseSet<Value> written;
  /// The launch before may then still be writing the inputs.
  bool startsEarly = false;
};

} // namespace

FailureOr<LLVM::LLVMFuncOp> lowerToPointers(gpu::GPUFuncOp kernel, const Memories &memories,
                                            TypeRange implicit) {
  return PointerLowering(kernel, memories).run(implicit);
}

void scalarizeArithmetic(LLVM::LLVMFuncOp function) {
  for (Operation *op : collect<Operation *>(function)) {
    if (!op->hasTrait<OpTrait::Scalarizable>() || op->getNumResults() == 0 ||
        !isa<VectorType>(op->getResult(0).getType()))
      continue;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    SmallVector<SmallVector<Value>> elements(op->getNumResults());
    for (int64_t lane = 0; lane < cast<VectorType>(op->getResult(0).getType()).getNumElements();
         ++lane) {
      IRMapping mapping;
      for (Value operand : op->getOperands())
        if (isa<VectorType>(operand.getType()))
          mapping.map(operand, b.createOrFold<vector::ExtractOp>(operand, lane));
      for (auto [scalar, lanes] : llvm::zip(b.clone(*op, mapping)->getResults(), elements)) {
        scalar.setType(getElementTypeOrSelf(scalar));
        lanes.push_back(scalar);
      }
    }
    for (auto [result, lanes] : llvm::zip(op->getResults(), elements))
      result.replaceAllUsesWith(vector::FromElementsOp::create(b, result.getType(), lanes));
    op->erase();
  }
}

} // namespace lh::loops
