#include "passes/PieceLowering.h"

#include "passes/views/Views.h"

namespace lh {

static InFlightDiagnostic unsupported(Operation &op) {
  return op.emitError() << "'" << op.getName() << "' has no lowering to single threads";
}

void PieceLowering::passDynamicSizes() {
  gpu::LaunchFuncOp launch = launchOf(kernel);
  if (!launch)
    return;
  ImplicitLocOpBuilder host(launch.getLoc(), launch);
  for (Value buffer : llvm::to_vector(launch.getKernelOperands())) {
    auto type = dyn_cast<MemRefType>(buffer.getType());
    for (int64_t i = 0; type && i < type.getRank(); ++i)
      if (type.isDynamicDim(i) && !sizeArguments.contains(formulaOf(buffer, i)))
        sizeArguments[formulaOf(buffer, i)] =
            addArgument(kernel, lh::sizeOf(host, buffer, i).as(b.getI32Type()));
  }
}

Int PieceLowering::sizeOf(Value buffer, int64_t dimension) {
  if (std::optional<FirstRows> first = FirstRows::behind(buffer))
    return dimension == -2 ? Int{&b, values.lookup(first->rows)}.as(b.getI32Type())
                           : sizeOf(first->matrix, dimension);
  int64_t size = cast<MemRefType>(buffer.getType()).getShape().end()[dimension];
  return {&b, ShapedType::isDynamic(size)
                  ? values.lookup(sizeArguments.at(formulaOf(buffer, dimension)))
                  : intConstant(b, size)};
}

Int PieceLowering::strideOf(Value buffer, int64_t dimension) {
  Int stride{&b,
             intConstant(b, cast<MemRefType>(buffer.getType()).getElementTypeBitWidth() / 8, 64)};
  while (++dimension < 0)
    stride = stride * sizeOf(buffer, dimension).as(b.getI64Type()).value;
  return stride;
}

Value PieceLowering::pointerTo(Value buffer, ValueRange indices) {
  Value pointer = values.lookup(buffer);
  for (auto [i, index] : llvm::enumerate(indices)) {
    Value bytes = Int{&b, values.lookup(index)}.as(b.getI64Type()) *
                  strideOf(buffer, int64_t(i) - int64_t(indices.size())).value;
    pointer = LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer, ValueRange{bytes});
  }
  return pointer;
}

FailureOr<LLVM::LLVMFuncOp> PieceLowering::lowerKernel(unsigned addressSpace, TypeRange implicit) {
  passDynamicSizes();
  if (sizeArguments.contains(""))
    return kernel.emitError("a dynamic size of a buffer is not one of the workload's");
  SmallVector<Type> arguments;
  for (Type type : kernel.getArgumentTypes())
    arguments.push_back(
        isa<MemRefType>(type) ? LLVM::LLVMPointerType::get(b.getContext(), addressSpace) : type);
  llvm::append_range(arguments, implicit);
  auto function = LLVM::LLVMFuncOp::create(
      b, kernel.getName(), LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), arguments));
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
  for (unsigned i = 0; i < kernel.getNumArguments(); ++i)
    if (DictionaryAttr attributes = kernel.getArgAttrDict(i); attributes && !attributes.empty())
      function.setArgAttrs(i, attributes);
  b.setInsertionPointToStart(function.addEntryBlock(b));
  values.map(kernel.getArguments(), function.getArguments());
  enter(function);
  if (failed(lowerBlock(kernel.front())))
    return failure();
  LLVM::ReturnOp::create(b, ValueRange());
  kernel.erase();
  return function;
}

LogicalResult PieceLowering::lowerBlock(Block &block) {
  return success(llvm::all_of(block.without_terminator(), [&](Operation &op) {
    b.setLoc(op.getLoc());
    return succeeded(lower(op));
  }));
}

LogicalResult PieceLowering::lower(Operation &op) {
  if (std::optional<LogicalResult> own = lowerOwn(op))
    return *own;
  if (auto size = dyn_cast<memref::DimOp>(op); size && size.getConstantIndex()) {
    int64_t rank = cast<MemRefType>(size.getSource().getType()).getRank();
    values.map(
        size.getResult(),
        sizeOf(size.getSource(), *size.getConstantIndex() - rank).as(b.getIndexType()).value);
    return success();
  }
  if (auto load = dyn_cast<memref::LoadOp>(op); load && isa<BlockArgument>(load.getMemref())) {
    values.map(load.getResult(),
               LLVM::LoadOp::create(b, load.getType(),
                                    pointerTo(load.getMemref(), load.getIndices()),
                                    load.getType().getIntOrFloatBitWidth() / 8)
                   .getResult());
    return success();
  }
  if (std::optional<FirstRows> first =
          op.getNumResults() == 1 ? FirstRows::behind(op.getResult(0)) : std::nullopt)
    values.map(op.getResult(0), values.lookup(first->matrix));
  if (isa<scf::ForOp, scf::IfOp>(op))
    return lowerRegions(op);
  if (llvm::any_of(op.getResultTypes(), llvm::IsaPred<ShapedType>))
    return success(); // on demand
  if (op.getNumRegions() > 0 || llvm::any_of(op.getOperandTypes(), llvm::IsaPred<ShapedType>))
    return unsupported(op);
  b.clone(op, values);
  return success();
}

LogicalResult PieceLowering::lowerRegions(Operation &op) {
  auto flatTypes = [&](TypeRange types) {
    SmallVector<Type> flat;
    for (Type type : types)
      if (auto tile = dyn_cast<VectorType>(type))
        flat.append(pieceCount(tile), pieceTypeOf(tile));
      else
        flat.push_back(type);
    return flat;
  };
  FailureOr<SmallVector<Value>> operands = flatten(op.getOperands());
  if (failed(operands))
    return failure();
  OperationState state(op.getLoc(), op.getName(), *operands, flatTypes(op.getResultTypes()),
                       op.getAttrs());
  for (unsigned i = 0; i < op.getNumRegions(); ++i)
    state.addRegion();
  Operation *lowered = b.create(state);

  for (auto [from, to] : llvm::zip(op.getRegions(), lowered->getRegions())) {
    if (from.empty())
      continue;
    auto outside = pieces; // what is computed inside does not reach past the region
    SmallVector<Type> types = flatTypes(from.getArgumentTypes());
    bind(from.getArguments(),
         b.createBlock(&to, {}, types, SmallVector<Location>(types.size(), op.getLoc()))
             ->getArguments());
    if (failed(lowerBlock(from.front())))
      return failure();
    FailureOr<SmallVector<Value>> yielded = flatten(from.front().getTerminator()->getOperands());
    if (failed(yielded))
      return failure();
    scf::YieldOp::create(b, *yielded);
    pieces = std::move(outside);
  }
  b.setInsertionPointToEnd(lowered->getBlock());
  bind(op.getResults(), lowered->getResults());
  return success();
}

Value PieceLowering::pieceOf(Value tile, int64_t index) {
  if (Value known = pieces.lookup({tile, index}))
    return known;
  Value piece = computePiece(tile, index);
  pieces[{tile, index}] = piece;
  return piece;
}

Value PieceLowering::computePiece(Value tile, int64_t index) {
  if (std::optional<Value> own = ownPiece(tile, index))
    return *own;
  auto type = cast<VectorType>(tile.getType());
  if (SplatElementsAttr splat; matchPattern(tile, m_Constant(&splat)))
    return spread(arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>()),
                  pieceTypeOf(type));
  Operation *op = tile.getDefiningOp();
  bool isBroadcast = isa<vector::BroadcastOp>(op);
  if (!isBroadcast && (!op->hasTrait<OpTrait::Elementwise>() || op->getNumResults() != 1)) {
    unsupported(*op);
    return nullptr;
  }
  IRMapping operands;
  for (Value operand : op->getOperands()) {
    auto source = dyn_cast<VectorType>(operand.getType());
    Value piece =
        source ? pieceOf(operand, isBroadcast ? pieceOfBroadcast(source, type, index) : index)
               : values.lookup(operand);
    if (!piece)
      return nullptr;
    if (isBroadcast)
      return spread(piece, pieceTypeOf(type));
    operands.map(operand, piece);
  }
  Value piece = b.clone(*op, operands)->getResult(0);
  piece.setType(pieceTypeOf(type));
  return piece;
}

int64_t PieceLowering::pieceOfBroadcast(VectorType source, VectorType tile, int64_t index) const {
  if (source.getNumElements() == 1)
    return 0;
  return source.getShape().back() == 1 ? pieceOfColumn(tile, index) : pieceOfRow(tile, index);
}

Value PieceLowering::spread(Value value, Type type) {
  return value.getType() == type ? value : b.createOrFold<vector::BroadcastOp>(type, value);
}

FailureOr<SmallVector<Value>> PieceLowering::flatten(ValueRange old) {
  SmallVector<Value> flat;
  for (Value value : old) {
    auto tile = dyn_cast<VectorType>(value.getType());
    if (!tile)
      flat.push_back(values.lookup(value));
    for (int64_t index = 0; tile && index < pieceCount(tile); ++index)
      if (!flat.emplace_back(pieceOf(value, index)))
        return failure();
  }
  return flat;
}

void PieceLowering::bind(ValueRange old, ValueRange flat) {
  auto next = flat.begin();
  for (Value value : old) {
    auto tile = dyn_cast<VectorType>(value.getType());
    if (!tile)
      values.map(value, *next++);
    for (int64_t index = 0; tile && index < pieceCount(tile); ++index)
      pieces[{value, index}] = *next++;
  }
}

} // namespace lh
