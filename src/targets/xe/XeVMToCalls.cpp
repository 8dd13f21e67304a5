// Upstream's conversion misnames the builtins for i8 and for one row, puts its allocas inside
// loops, and leaves vectors that are too long for SPIR-V.

#include "support/Text.h"
#include "targets/xe/Builtins.h"
#include "targets/xe/CacheHints.h"

namespace lh::xe {
namespace {

/// The Itanium spelling of a parameter's type, as OpenCL's builtins have it.
std::string mangle(Type type, bool isUnsigned = false) {
  if (auto vector = dyn_cast<VectorType>(type))
    return cat("Dv", vector.getNumElements(), '_', mangle(vector.getElementType(), isUnsigned));
  if (type.isF32())
    return "f";
  switch (type.getIntOrFloatBitWidth()) {
  case 8:
    return isUnsigned ? "h" : "c";
  case 16:
    return isUnsigned ? "t" : "s";
  default:
    return isUnsigned ? "j" : "i";
  }
}

class CallEmitter {
public:
  explicit CallEmitter(Operation *op) : op(op), b(op->getLoc(), op) {}

  void convert() {
    Value result;
    if (auto load = dyn_cast<xevm::BlockLoad2dOp>(op))
      convertLoad(load);
    else if (auto store = dyn_cast<xevm::BlockStore2dOp>(op))
      convertStore(store);
    else if (auto prefetch = dyn_cast<xevm::BlockPrefetch2dOp>(op))
      callBlock(prefetch, "prefetch", prefetch.getVBlocks(), nullptr, nullptr);
    else if (auto mma = dyn_cast<xevm::MMAOp>(op))
      result = convertMma(mma);
    else if (isa<xevm::LaneIdOp>(op))
      result = call("get_sub_group_local_id", "v", resultType(), {});
    else if (isa<xevm::SubgroupIdOp>(op))
      result = call("get_sub_group_id", "v", resultType(), {});
    else if (isa<xevm::WorkgroupIdXOp>(op))
      result = groupId(0);
    else if (isa<xevm::WorkgroupIdYOp>(op))
      result = groupId(1);
    else if (isa<xevm::WorkgroupIdZOp>(op))
      result = groupId(2);
    else
      return;
    if (result)
      op->getResult(0).replaceAllUsesWith(result);
    op->erase();
  }

private:
  Type resultType() const { return op->getResult(0).getType(); }

  Value call(const std::string &name, const std::string &parameters, Type result,
             ValueRange arguments) {
    return callBuiltin(b, name, parameters, result, arguments);
  }

  Value groupId(int dimension) {
    Value id = call("get_group_id", "j", b.getI64Type(), intConstant(b, dimension));
    return resultType().isInteger(64) ? id : arith::TruncIOp::create(b, resultType(), id);
  }

  /// The builtins pass a block through private memory, which the driver's compiler optimises away.
  Value allocate(VectorType type) {
    auto entry = ImplicitLocOpBuilder::atBlockBegin(
        b.getLoc(), &op->getParentOfType<LLVM::LLVMFuncOp>().front());
    constexpr unsigned alignment = 64;
    return LLVM::AllocaOp::create(
        entry, b.getType<LLVM::LLVMPointerType>(),
        LLVM::LLVMArrayType::get(type.getElementType(), type.getNumElements()),
        intConstant(entry, 1), alignment);
  }

  Value elementPointer(Value array, int64_t index) {
    Type arrayType = array.getDefiningOp<LLVM::AllocaOp>().getElemType();
    return LLVM::GEPOp::create(b, array.getType(), arrayType, array,
                               ArrayRef<LLVM::GEPArg>{0, int32_t(index)});
  }

  template <typename BlockOp>
  void callBlock(BlockOp block, const std::string &kind, unsigned count, Value array,
                 Type element) {
    Value coordinate = vector::FromElementsOp::create(b, VectorType::get(2, b.getI32Type()),
                                                      ValueRange{block.getX(), block.getY()});
    SmallVector<Value> arguments = {block.getPtr(), block.getBaseWidth(), block.getBaseHeight(),
                                    block.getBasePitch(), coordinate};
    if (array)
      arguments.push_back(elementPointer(array, 0));
    call(cat("intel_sub_group_2d_block_", kind, '_', block.getElemSizeInBits(), "b_",
             block.getTileHeight(), 'r', block.getTileWidth(), 'x', count, 'c'),
         "PU3AS1viiiDv2_i" + (array ? "P" + mangle(element, true) : ""), nullptr, arguments);
    passCacheControl(op, cast<LLVM::CallOp>(op->getPrevNode()));
  }

  /// Reads back only the slices that are used, so that the long vector never exists.
  void convertLoad(xevm::BlockLoad2dOp load) {
    VectorType type = load.getRes().getType();
    Value array = allocate(type);
    const char *untransposed = load.getPackRegister() ? "read_transform" : "read";
    callBlock(load, load.getTranspose() ? "read_transpose" : untransposed, load.getVBlocks(), array,
              type.getElementType());
    auto readBack = [&](Type part, int64_t start) -> Value {
      return LLVM::LoadOp::create(b, part, elementPointer(array, start),
                                  type.getElementTypeBitWidth() / 8);
    };
    for (Operation *user : llvm::to_vector(load->getUsers())) {
      std::optional<int64_t> start;
      if (auto slice = dyn_cast<vector::ExtractStridedSliceOp>(user))
        start = cast<IntegerAttr>(slice.getOffsets()[0]).getInt();
      else if (auto one = dyn_cast<vector::ExtractOp>(user); one && !one.hasDynamicPosition())
        start = one.getStaticPosition()[0];
      if (start) {
        user->getResult(0).replaceAllUsesWith(readBack(user->getResult(0).getType(), *start));
        user->erase();
      }
    }
    if (!load->use_empty())
      load.getRes().replaceAllUsesWith(readBack(type, 0));
  }

  Value unwrapped(Value vector) {
    bool single = cast<VectorType>(vector.getType()).getNumElements() == 1;
    return single ? b.createOrFold<vector::ExtractOp>(vector, 0) : vector;
  }

  void convertStore(xevm::BlockStore2dOp store) {
    VectorType type = store.getStoredVal().getType();
    Value array = allocate(type);
    LLVM::StoreOp::create(b, unwrapped(store.getStoredVal()), elementPointer(array, 0),
                          type.getElementTypeBitWidth() / 8);
    callBlock(store, "write", 1, array, type.getElementType());
  }

  Value convertMma(xevm::MMAOp mma) {
    SmallVector<Value> operands = {unwrapped(mma.getA()), mma.getB(),
                                   unwrapped(mma.getC() ? mma.getC() : zeroOf(b, resultType()))};
    Type sum = operands[2].getType();
    // A vector type that comes twice is spelled as a back reference, here to the second.
    std::string parameters = mangle(operands[0].getType()) + mangle(operands[1].getType()) +
                             (sum == operands[1].getType() ? "S0_" : mangle(sum));
    xevm::ElemType input = mma.getTypes().getA();
    std::string type = input == xevm::ElemType::S8 ? "i8" : stringifyElemType(input).str();
    Value result =
        call(cat("intel_sub_group_", type, '_', type, "_matrix_mad_k", mma.getShape().getK()),
             parameters, sum, operands);
    return b.createOrFold<vector::BroadcastOp>(resultType(), result);
  }

  Operation *op;
  ImplicitLocOpBuilder b;
};

struct XeVMToCalls : SimplePass<XeVMToCalls, LLVM::LLVMDialect, vector::VectorDialect> {
  static constexpr auto name = "lh-xe-xevm-to-calls";
  static constexpr auto summary = "Turn XeVM ops into calls of Intel's OpenCL builtins";

  static LogicalResult run(Operation *root) {
    SmallVector<Operation *> ops;
    root->walk([&](Operation *op) {
      if (isa_and_nonnull<xevm::XeVMDialect>(op->getDialect()))
        ops.push_back(op);
    });
    for (Operation *op : ops) {
      if (!op->getParentOfType<gpu::GPUModuleOp>() || !op->getParentOfType<LLVM::LLVMFuncOp>())
        return op->emitError("expected this op in an llvm.func, in a gpu.module");
      CallEmitter(op).convert();
    }
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createXeVMToCalls() { return std::make_unique<XeVMToCalls>(); }

} // namespace lh::xe
