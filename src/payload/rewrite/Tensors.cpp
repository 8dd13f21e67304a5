// Undoes bufferization: each write to a memref makes a new tensor of its contents.
#include "payload/rewrite/Generics.h"
#include "payload/rewrite/Rewrites.h"

#include <mlir/Dialect/Bufferization/IR/Bufferization.h>

namespace lh::payload {
namespace {

RankedTensorType tensorLike(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  Type element = getElementTypeOrSelf(type);
  if (element.isInteger())
    element = IntegerType::get(type.getContext(), element.getIntOrFloatBitWidth());
  return RankedTensorType::get(shaped ? shaped.getShape() : ArrayRef<int64_t>(), element);
}

class TensorConversion {
public:
  explicit TensorConversion(func::FuncOp function)
      : function(function),
        b(ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front())) {}

  void run() {
    Block &block = function.front();
    SmallVector<Operation *> ops = llvm::to_vector(llvm::make_pointer_range(block));
    SmallVector<Value> results(block.getTerminator()->getOperands());
    for (unsigned number : writtenArguments(function))
      results.push_back(block.getArgument(number));
    unsigned count = block.getNumArguments();
    for (unsigned i = 0; i < count; ++i)
      replaceArgument(block.getArgument(i));

    for (Operation *op : ArrayRef(ops).drop_back()) {
      b.setInsertionPoint(op);
      b.setLoc(op->getLoc());
      convert(op);
    }
    Operation *exit = block.getTerminator();
    b.setInsertionPoint(exit);
    llvm::copy(exit->getOperands(), results.begin());
    exit->setOperands(llvm::map_to_vector(results, [&](Value result) { return returned(result); }));

    for (Operation *op : llvm::reverse(spent))
      op->erase();
    block.eraseArguments(0, count);
    function.setType(b.getFunctionType(block.getArgumentTypes(), exit->getOperandTypes()));
    function.removeArgAttrsAttr();
    function.removeResAttrsAttr();
  }

private:
  void replaceArgument(BlockArgument old) {
    elementOf(old);
    Value tensor = function.front().addArgument(tensorLike(old.getType()), old.getLoc());
    if (auto type = dyn_cast<MemRefType>(old.getType())) {
      if (!type.getLayout().isIdentity() &&
          !memref::CastOp::areCastCompatible(
              type, MemRefType::get(type.getShape(), type.getElementType())))
        refuse(old.getLoc(), "a memref argument must be dense and row-major, and ", textOf(type),
               " is not");
      contents[old] = tensor;
    } else if (!isa<ShapedType>(old.getType())) {
      old.replaceAllUsesWith(tensor::ExtractOp::create(b, tensor, ValueRange()));
    } else {
      old.replaceAllUsesWith(tensor);
    }
  }

  Value returned(Value value) {
    if (isa<MemRefType>(value.getType()))
      return read(value);
    if (isa<ShapedType>(value.getType()))
      return value;
    return createFromIndices(b, {}, value.getType(), [&](ValueRange) { return value; });
  }

  Value castTo(Value tensor, Type memory) {
    return b.createOrFold<tensor::CastOp>(tensorLike(memory), tensor);
  }

  Value read(Value memory) {
    if (contents.contains(memory))
      return contents[memory];
    Operation *view = memory.getDefiningOp();
    Value whole = read(view->getOperand(0));
    RankedTensorType type = tensorLike(memory.getType());
    if (auto slice = dyn_cast<memref::SubViewOp>(view))
      return tensor::ExtractSliceOp::create(b, type, whole, slice.getMixedOffsets(),
                                            slice.getMixedSizes(), slice.getMixedStrides());
    if (auto collapse = dyn_cast<memref::CollapseShapeOp>(view))
      return tensor::CollapseShapeOp::create(b, type, whole, collapse.getReassociationIndices());
    if (auto expand = dyn_cast<memref::ExpandShapeOp>(view))
      return tensor::ExpandShapeOp::create(b, type, whole, expand.getReassociationIndices(),
                                           expand.getMixedOutputShape());
    return castTo(whole, type);
  }

  void write(Value memory, Value tensor) {
    tensor = castTo(tensor, memory.getType());
    if (contents.contains(memory)) {
      contents[memory] = tensor;
      return;
    }
    Operation *view = memory.getDefiningOp();
    Value before = read(view->getOperand(0));
    if (auto slice = dyn_cast<memref::SubViewOp>(view))
      tensor = tensor::InsertSliceOp::create(b, tensor, before, slice.getMixedOffsets(),
                                             slice.getMixedSizes(), slice.getMixedStrides());
    else if (auto collapse = dyn_cast<memref::CollapseShapeOp>(view))
      tensor = tensor::ExpandShapeOp::create(b, before.getType(), tensor,
                                             collapse.getReassociationIndices(),
                                             tensor::getMixedSizes(b, b.getLoc(), before));
    else if (auto expand = dyn_cast<memref::ExpandShapeOp>(view))
      tensor = tensor::CollapseShapeOp::create(b, tensor, expand.getReassociationIndices());
    write(view->getOperand(0), tensor);
  }

  void convertStructured(linalg::LinalgOp op) {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return isa<MemRefType>(operand.getType()) ? read(operand) : operand;
    });
    ValueRange inits = ValueRange(operands).take_back(op.getNumDpsInits());
    Operation *onTensors = mlir::clone(b, op.getOperation(), inits.getTypes(), operands);
    for (auto [memory, tensor] : llvm::zip(op.getDpsInits(), onTensors->getResults()))
      write(memory, tensor);
  }

  /// Whether the op is now of no use.
  bool convertOne(Operation *any) {
    auto replace = [&](Value value) {
      any->getResult(0).replaceAllUsesWith(value);
      return true;
    };
    auto define = [&](Value tensor) {
      contents[any->getResult(0)] = tensor;
      return true;
    };
    auto update = [&](Value memory, Value tensor) {
      write(memory, tensor);
      return true;
    };
    return llvm::TypeSwitch<Operation *, bool>(any)
        .Case<memref::AllocOp, memref::AllocaOp>([&](auto op) {
          return define(tensor::EmptyOp::create(b, tensorLike(op.getType()), op.getDynamicSizes()));
        })
        .Case([&](memref::GetGlobalOp op) {
          auto global =
              SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(op, op.getNameAttr());
          if (!global.getConstantInitValue())
            refuse(op.getLoc(), "a global must be a constant; pass this one as an argument");
          return define(
              arith::ConstantOp::create(b, cast<TypedAttr>(global.getConstantInitValue())));
        })
        .Case([&](bufferization::ToBufferOp op) { return define(op.getTensor()); })
        .Case([&](bufferization::ToTensorOp op) { return replace(read(op.getBuffer())); })
        .Case([&](bufferization::MaterializeInDestinationOp op) {
          return op->getNumResults() > 0 ? replace(op.getSource())
                                         : update(op.getDest(), op.getSource());
        })
        .Case([&](memref::CopyOp op) { return update(op.getTarget(), read(op.getSource())); })
        .Case([&](memref::StoreOp op) {
          return update(
              op.getMemref(),
              tensor::InsertOp::create(b, op.getValue(), read(op.getMemref()), op.getIndices()));
        })
        .Case([&](linalg::LinalgOp op) {
          if (op.hasPureTensorSemantics())
            return false;
          convertStructured(op);
          return true;
        })
        .Case([&](UnrealizedConversionCastOp op) {
          // An exporter turns unsigned tensors into signless ones so.
          if (op->getNumOperands() != 1 ||
              tensorLike(op->getOperand(0).getType()) != tensorLike(op.getType(0)))
            refuse(op.getLoc(), "this cast does more than drop a sign; remove it");
          return replace(op->getOperand(0));
        })
        .Case<memref::SubViewOp, memref::CollapseShapeOp, memref::ExpandShapeOp, memref::CastOp,
              memref::AssumeAlignmentOp, memref::DeallocOp>([](auto) { return true; })
        .Default([&](Operation *op) {
          if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<BaseMemRefType>))
            refuse(op->getLoc(), "'", nameOf(op), "' cannot be run on a memref; use tensors");
          return false;
        });
  }

  void convert(Operation *op) {
    // What a body or a scalar loop reads is the contents from before the op.
    bool isRead = isa<memref::LoadOp, memref::DimOp>(op);
    for (Operation *inner : collect<Operation *>(op)) {
      if (inner != op && isa<memref::StoreOp>(inner))
        refuse(inner->getLoc(), "a body cannot store to a memref; yield the value instead");
      if (!isa<memref::LoadOp, memref::DimOp>(inner))
        continue;
      Value tensor = read(inner->getOperand(0));
      ImplicitLocOpBuilder here(inner->getLoc(), inner);
      ValueRange indices = inner->getOperands().drop_front();
      inner->getResult(0).replaceAllUsesWith(
          isa<memref::DimOp>(inner) ? tensor::DimOp::create(here, tensor, indices[0]).getResult()
                                    : tensor::ExtractOp::create(here, tensor, indices).getResult());
      inner->erase();
    }
    if (!isRead && convertOne(op))
      spent.push_back(op);
  }

  func::FuncOp function;
  ImplicitLocOpBuilder b;
  /// Of each memref that is no view.
  DenseMap<Value, Value> contents;
  SmallVector<Operation *> spent;
};

} // namespace

void convertToTensors(func::FuncOp function) { TensorConversion(function).run(); }

} // namespace lh::payload
