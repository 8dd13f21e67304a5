#include "payload/reference/Steps.h"

#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h>
#include <mlir/Dialect/Linalg/Utils/Utils.h>

namespace lh::payload::reference {

static MemRefType denseMemrefOf(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  return MemRefType::get(shaped ? shaped.getShape() : ArrayRef<int64_t>(),
                         getElementTypeOrSelf(type));
}

/// Gives the uses of `memory`, which is defined just before where `b` points, a copy of it.
static void replaceByCopy(ImplicitLocOpBuilder &b, Value memory) {
  SmallVector<OpOperand *> uses = llvm::to_vector(llvm::make_pointer_range(memory.getUses()));
  Value copy = memref::AllocOp::create(b, memref::getMixedSizes(b, b.getLoc(), memory),
                                       getElementTypeOrSelf(memory));
  memref::CopyOp::create(b, memory, copy);
  for (OpOperand *use : uses)
    use->set(copy);
}

static void takeMemref(ImplicitLocOpBuilder &b, BlockArgument argument) {
  Type type = argument.getType();
  MemRefType dense = denseMemrefOf(type);
  if (type == dense)
    return;
  argument.setType(dense);
  Operation *asWritten = nullptr;
  if (isa<TensorType>(type))
    asWritten = bufferization::ToTensorOp::create(b, type, argument, /*restrict=*/true);
  else if (!isa<MemRefType>(type))
    asWritten = memref::LoadOp::create(b, argument, ValueRange());
  else if (memref::CastOp::areCastCompatible(dense, type))
    asWritten = memref::CastOp::create(b, type, argument);
  else
    refuse(argument.getLoc(), "an input is dense and row-major, and ", textOf(type),
           " is not; take out its layout");
  argument.replaceAllUsesExcept(asWritten->getResult(0), asWritten);
}

static Value asMemref(ImplicitLocOpBuilder &b, Value result) {
  if (isa<MemRefType>(result.getType()))
    return result;
  if (!isa<TensorType>(result.getType()))
    result = tensor::FromElementsOp::create(b, RankedTensorType::get({}, result.getType()), result);
  return bufferization::ToBufferOp::create(
      b, bufferization::getMemRefTypeWithFullyDynamicLayout(cast<TensorType>(result.getType())),
      result, /*read_only=*/true);
}

static void passMemrefs(func::FuncOp function) {
  SmallVector<unsigned> written = writtenArguments(function);
  Operation *exit = function.front().getTerminator();
  auto b = ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  for (BlockArgument argument : function.getArguments())
    takeMemref(b, argument);
  b.setInsertionPoint(exit);
  auto results = llvm::map_to_vector(exit->getOperands(), [&](Value v) { return asMemref(b, v); });
  for (unsigned number : written)
    results.push_back(function.getArgument(number));
  exit->setOperands(results);
  function.removeArgAttrsAttr();
  function.removeResAttrsAttr();
  function.setType(b.getFunctionType(function.front().getArgumentTypes(), exit->getOperandTypes()));
}

/// Not if it could meet other memory in a loop or a branch, since they would differ in type.
static bool isOnlyRead(Value memory) {
  return llvm::all_of(memory.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto structured = dyn_cast<linalg::LinalgOp>(user))
      return !structured.isDpsInit(&use);
    if (isa<ViewLikeOpInterface>(user))
      return isOnlyRead(user->getResult(0));
    return isa<memref::LoadOp, memref::DimOp, memref::RankOp, func::ReturnOp>(user) ||
           (isa<memref::CopyOp>(user) && use.getOperandNumber() == 0);
  });
}

bool isPlain(Value memref) {
  while (auto view = memref.getDefiningOp<ViewLikeOpInterface>())
    memref = view.getViewSource();
  if (auto argument = dyn_cast<BlockArgument>(memref))
    return isa<func::FuncOp>(argument.getOwner()->getParentOp());
  return isa<memref::GetGlobalOp>(memref.getDefiningOp());
}

/// What outlives its block stays until the host takes everything back.
static void freeAfterLastUse(func::FuncOp function) {
  BufferViewFlowAnalysis views(function);
  SmallVector<std::pair<Value, Operation *>> lastUses;
  for (memref::AllocOp alloc : collect<memref::AllocOp>(function)) {
    Block *block = alloc->getBlock();
    Operation *last = alloc;
    for (Value view : views.resolve(alloc))
      for (Operation *user : view.getUsers()) {
        Operation *here = block->findAncestorOpInBlock(*user);
        if (!here || last->isBeforeInBlock(here))
          last = here ? here : block->getTerminator();
      }
    if (last != block->getTerminator())
      lastUses.emplace_back(alloc, last);
  }
  for (auto [memory, last] : lastUses) {
    OpBuilder b(last->getNextNode());
    memref::DeallocOp::create(b, memory.getLoc(), memory);
  }
}

void bufferize(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  function.walk([](memref::DeallocOp op) { op.erase(); });
  passMemrefs(function);
  runPasses(function, "empty-tensor-to-alloc-tensor,"
                      "one-shot-bufferize{allow-return-allocs-from-loops buffer-alignment=0},"
                      "scf-forall-to-for,memref-expand");

  SmallVector<Value> given(function.getArguments());
  llvm::append_range(given, collect<memref::GetGlobalOp>(function));
  for (Value memory : given)
    if (!isOnlyRead(memory)) {
      ImplicitLocOpBuilder b(memory.getLoc(), function.getContext());
      b.setInsertionPointAfterValue(memory);
      replaceByCopy(b, memory);
    }
  // An `Estimate` is larger than the element that it stands for, and copies must make them.
  for (memref::AllocaOp op : collect<memref::AllocaOp>(function)) {
    rewriter.setInsertionPoint(op);
    rewriter.replaceOpWithNewOp<memref::AllocOp>(op, op.getType(), op.getDynamicSizes());
  }
  for (memref::CopyOp op : collect<memref::CopyOp>(function)) {
    rewriter.setInsertionPoint(op);
    rewriter.replaceOp(
        op, linalg::makeMemRefCopyOp(rewriter, op.getLoc(), op.getSource(), op.getTarget()));
  }
  freeAfterLastUse(function);
}

} // namespace lh::payload::reference
