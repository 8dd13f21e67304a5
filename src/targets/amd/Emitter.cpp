#include "targets/amd/Emitter.h"

namespace lh::amd {

constexpr int64_t outOfReach = int64_t{1} << 31;

static FunctionOpInterface kernelOf(ImplicitLocOpBuilder &b) {
  return b.getBlock()->getParent()->getParentOfType<FunctionOpInterface>();
}

/// LLVM would neither merge two of these, nor move one out of a loop.
Int Emitter::wave() const {
  if (!waveNumber) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(&kernelOf(b).front());
    waveNumber = ROCDL::ReadfirstlaneOp::create(b, b.getI32Type(), (thread() / waveLanes).value);
  }
  return number(waveNumber);
}

Int Emitter::inScalarRegister(Int value) const {
  return number(ROCDL::ReadfirstlaneOp::create(b, b.getI32Type(), value.value).getResult());
}

Int Emitter::workgroup(gpu::Dimension dimension) const {
  if (dimension == gpu::Dimension::x)
    return number(ROCDL::BlockIdXOp::create(b, b.getI32Type()).getResult());
  if (dimension == gpu::Dimension::y)
    return number(ROCDL::BlockIdYOp::create(b, b.getI32Type()).getResult());
  return number(ROCDL::BlockIdZOp::create(b, b.getI32Type()).getResult());
}

Value Emitter::less(Int x, Int y) const {
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, x.value, y.value);
}

Type Emitter::bitsType(int64_t bytes) const {
  if (bytes <= 4)
    return b.getIntegerType(8 * bytes);
  return VectorType::get(bytes / 4, b.getI32Type());
}

Value Emitter::bitcast(Value value, Type type) const {
  return value.getType() == type ? value : LLVM::BitcastOp::create(b, type, value);
}

Value Emitter::pickBytes(Value high, Value low, int64_t selector) const {
  return LLVM::CallIntrinsicOp::create(b, b.getI32Type(), b.getStringAttr("llvm.amdgcn.perm"),
                                       ValueRange{high, low, number(selector).value})
      .getResult(0);
}

Value Emitter::advance(Value pointer, Value bytes) const {
  return LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer, ValueRange{bytes});
}

Value Emitter::descriptor(Value pointer, Value bytes) const {
  constexpr unsigned descriptorSpace = 8;
  constexpr int64_t rawBuffer = 0x27000; // its data format and number format must not be zero
  Value size = bytes ? number(bytes).as(b.getI64Type()).value : intConstant(b, outOfReach, 64);
  return ROCDL::MakeBufferRsrcOp::create(b, b.getType<LLVM::LLVMPointerType>(descriptorSpace),
                                         pointer, intConstant(b, 0, 16), size,
                                         intConstant(b, rawBuffer));
}

Int Emitter::offsetIf(Value inside, Int offset) const {
  return number(b.createOrFold<arith::SelectOp>(inside, offset.value, number(-outOfReach).value));
}

Value Emitter::load(Type type, Value descriptor, Value offset, Value shared) const {
  Value zero = number(0);
  return ROCDL::RawPtrBufferLoadOp::create(b, type, descriptor, offset, shared ? shared : zero,
                                           zero, nullptr, nullptr, nullptr);
}

void Emitter::store(Value value, Value descriptor, Value offset) const {
  Value zero = number(0);
  ROCDL::RawPtrBufferStoreOp::create(b, value, descriptor, offset, zero, zero, nullptr, nullptr,
                                     nullptr);
}

void Emitter::pin() const {
  amdgpu::SchedBarrierOp::create(b, amdgpu::sched_barrier_opt_enum::none);
}

Value addLds(const Emitter &emit, const Twine &suffix, int64_t bytes) {
  FunctionOpInterface kernel = kernelOf(emit.b);
  ImplicitLocOpBuilder outside(emit.b.getLoc(), kernel);
  constexpr uint64_t allBanks = 256;
  auto variable = LLVM::GlobalOp::create(
      outside, LLVM::LLVMArrayType::get(outside.getI8Type(), bytes), /*isConstant=*/false,
      LLVM::Linkage::Internal, (kernel.getName() + suffix).str(), Attribute(), allBanks, ldsSpace);
  return LLVM::AddressOfOp::create(emit.b, variable);
}

void markKernel(LLVM::LLVMFuncOp function, int64_t threads) {
  Builder b(function);
  auto *dialect = b.getContext()->getLoadedDialect<ROCDL::ROCDLDialect>();
  dialect->getKernelAttrHelper().setAttr(function, b.getUnitAttr());
  dialect->getFlatWorkGroupSizeAttrHelper().setAttr(
      function, b.getStringAttr(Twine(threads) + "," + Twine(threads)));
  dialect->getReqdWorkGroupSizeAttrHelper().setAttr(
      function, b.getDenseI32ArrayAttr({static_cast<int32_t>(threads), 1, 1}));
}

} // namespace lh::amd
