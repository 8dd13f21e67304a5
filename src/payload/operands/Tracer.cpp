#include "payload/operands/Tracer.h"

namespace lh::payload {

using Index = std::optional<Separable>;

Attribute foldOn(Operation *op, ArrayRef<Attribute> operands) {
  // A folder may change its op.
  OwningOpRef<Operation *> copy = op->clone();
  SmallVector<OpFoldResult> results;
  LogicalResult folded = copy.get()->fold(operands, results);
  if (succeeded(folded) && results.empty())
    folded = failure();
  if (failed(folded) || results.size() != 1)
    return nullptr;
  if (auto value = dyn_cast<Value>(results.front())) {
    auto same = llvm::find(op->getOperands(), value);
    return same == op->getOperands().end() ? nullptr : operands[same - op->operand_begin()];
  }
  auto constant = cast<Attribute>(results.front());
  return isa<IntegerAttr, FloatAttr>(constant) ? constant : nullptr;
}

static Index evaluate(AffineExpr expression, ArrayRef<Index> values, unsigned dimensions) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return Separable{constant.getValue()};
  if (auto dimension = dyn_cast<AffineDimExpr>(expression))
    return values[dimension.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return values[dimensions + symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expression);
  Index x = evaluate(binary.getLHS(), values, dimensions),
        y = evaluate(binary.getRHS(), values, dimensions);
  if (x && y && binary.getKind() == AffineExprKind::Add)
    return *x + *y;
  if (!x || !y || !y->isConstant())
    return std::nullopt;
  switch (binary.getKind()) {
  case AffineExprKind::Mul:
    return *x * y->constant;
  case AffineExprKind::Mod:
    return x->remainder(y->constant);
  case AffineExprKind::FloorDiv:
    return x->quotient(y->constant);
  default:
    return (*x + Separable{y->constant - 1}).quotient(y->constant);
  }
}

static Index offsetIn(Value tensor, ArrayRef<Index> indices) {
  auto type = cast<ShapedType>(tensor.getType());
  if (!type.hasStaticShape())
    return std::nullopt;
  Separable offset;
  for (auto [index, size] : llvm::zip(indices, type.getShape())) {
    if (!index)
      return std::nullopt;
    offset = offset * size + *index;
  }
  return offset;
}

static Attribute integerOf(Type type, int64_t value) {
  unsigned bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  return IntegerAttr::get(type, APInt(64, value).trunc(bits));
}

/// Any op, on operands that change along at most one axis.
static Index foldAlongOneAxis(Operation *op, ArrayRef<Index> operands) {
  std::map<unsigned, size_t> axes;
  for (const Index &operand : operands)
    for (const auto &[axis, values] : operand->terms)
      axes[axis] = values.size();
  if (axes.size() > 1)
    return std::nullopt;
  auto [axis, size] = axes.empty() ? std::pair<const unsigned, size_t>(0, 1) : *axes.begin();
  Separable::Table results;
  for (size_t i = 0; i < size; ++i) {
    SmallVector<Attribute> constants;
    for (auto [operand, type] : llvm::zip(operands, op->getOperandTypes()))
      constants.push_back(integerOf(type, operand->constant + operand->at(axis, i)));
    auto result = dyn_cast_or_null<IntegerAttr>(foldOn(op, constants));
    if (!result)
      return std::nullopt;
    // An i1 would be read as -1.
    results.push_back(result.getType().isInteger(1) ? !result.getValue().isZero()
                                                    : result.getInt());
  }
  return Separable::fromTable(axis, std::move(results));
}

/// The ops that keep a sum a sum, where nothing wraps.
static Index applyToSums(Operation *op, ArrayRef<Index> operands) {
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    return evaluate(apply.getMap().getResult(0), operands, apply.getMap().getNumDims());
  Type type = op->getResult(0).getType();
  if (!type.isIndex() && !type.isInteger(64))
    return std::nullopt;
  const Separable &x = *operands.front(), &y = *operands.back();
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return x + y * (isa<arith::SubIOp>(op) ? -1 : 1);
  if (isa<arith::MulIOp>(op) && (x.isConstant() || y.isConstant()))
    return x.isConstant() ? y * x.constant : x * y.constant;
  if (x.range().first < 0)
    return std::nullopt;
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
    return x;
  if (y.isConstant() && isa<arith::DivUIOp, arith::DivSIOp, arith::FloorDivSIOp>(op))
    return x.quotient(y.constant);
  if (y.isConstant() && isa<arith::RemUIOp, arith::RemSIOp>(op))
    return x.remainder(y.constant);
  return std::nullopt;
}

bool Tracer::spread(Separable position, ArrayRef<unsigned> loops, Frame &frame) {
  SmallVector<int64_t> trips = frame.op.getStaticLoopRanges();
  frame.loops.resize(trips.size());
  for (unsigned loop : llvm::reverse(loops)) {
    Index outer = position.quotient(trips[loop]);
    if (!outer)
      return false;
    frame.loops[loop] = position + *outer * -trips[loop];
    position = *outer;
  }
  return position == Separable();
}

Tracer::Traced Tracer::trace(Value value, Frame &frame) {
  if (auto known = frame.known.find(value); known != frame.known.end())
    return known->second;
  Traced traced;
  if (auto result = dyn_cast<OpResult>(value))
    traced = traceOp(result, frame);
  else if (value.getParentBlock() == frame.op.getBody())
    traced = operandOf(cast<BlockArgument>(value), frame);
  frame.known[value] = traced;
  return traced;
}

Index Tracer::offsetOf(tensor::ExtractOp extract, Frame &frame) {
  return offsetIn(extract.getTensor(), llvm::map_to_vector(extract.getIndices(), [&](Value index) {
                    return trace(index, frame).index;
                  }));
}

Tracer::Traced Tracer::operandOf(BlockArgument element, Frame &frame) {
  OpOperand *operand = frame.op.getMatchingOpOperand(element);
  if (!isa<ShapedType>(operand->get().getType()))
    return trace(operand->get(), frame);
  AffineMap map = frame.op.getMatchingIndexingMap(operand);
  Index offset =
      offsetIn(operand->get(), llvm::map_to_vector(map.getResults(), [&](AffineExpr each) {
                 return evaluate(each, frame.loops, map.getNumDims());
               }));
  return offset ? elementOf(operand->get(), *offset) : Traced();
}

Tracer::Traced Tracer::elementOf(Value tensor, const Separable &offset) {
  tensor = withoutViews(tensor);
  auto source = tensor.getDefiningOp<GenericOp>();
  if (source && isElementwise(source) && !source.hasDynamicShape()) {
    auto result = cast<OpResult>(tensor);
    Frame frame{source};
    if (spread(offset, loopsOf(source.getIndexingMapMatchingResult(result)), frame))
      if (Traced inner =
              trace(source.getBody()->getTerminator()->getOperand(result.getResultNumber()), frame))
        return inner;
  }
  Load load{tensor, offset};
  size_t number = llvm::find(loads, load) - loads.begin();
  if (number == loads.size()) {
    loads.push_back(load);
    block.addArgument(getElementTypeOrSelf(tensor), tensor.getLoc());
  }
  return {.data = block.getArgument(number)};
}

Tracer::Traced Tracer::traceOp(OpResult result, Frame &frame) {
  Operation *op = result.getOwner();
  if (auto index = dyn_cast<linalg::IndexOp>(op))
    return {frame.loops[index.getDim()]};
  if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    Index offset = offsetOf(extract, frame);
    return offset ? elementOf(extract.getTensor(), *offset) : Traced();
  }
  if (isa<scf::IfOp, arith::SelectOp>(op))
    if (Index condition = trace(op->getOperand(0), frame).index;
        condition && condition->isConstant()) {
      unsigned side = condition->constant == 0;
      if (isa<arith::SelectOp>(op))
        return trace(op->getOperand(1 + side), frame);
      return trace(
          op->getRegion(side).front().getTerminator()->getOperand(result.getResultNumber()), frame);
    }
  if (op->getNumRegions() > 0 || op->getNumResults() != 1 || isa<ShapedType>(result.getType()))
    return {};
  SmallVector<Traced> operands;
  for (Value operand : op->getOperands())
    if (isa<ShapedType>(operand.getType()) || !operands.emplace_back(trace(operand, frame)))
      return {};
  return compute(op, operands);
}

Tracer::Traced Tracer::compute(Operation *op, ArrayRef<Traced> operands) {
  if (op->getResult(0).getType().isIntOrIndex() &&
      llvm::all_of(operands, [](const Traced &operand) { return operand.index.has_value(); })) {
    auto indices = llvm::map_to_vector(operands, [](const Traced &each) { return each.index; });
    Index sum = indices.empty() ? std::nullopt : applyToSums(op, indices);
    return {sum ? sum : foldAlongOneAxis(op, indices)};
  }
  IRMapping mapping;
  for (auto [old, operand] : llvm::zip(op->getOperands(), operands)) {
    if (operand.index && !operand.index->isConstant())
      return {};
    mapping.map(old,
                operand.data
                    ? operand.data
                    : arith::ConstantOp::create(
                          b, cast<TypedAttr>(integerOf(old.getType(), operand.index->constant))));
  }
  return {.data = b.clone(*op, mapping)->getResult(0)};
}

} // namespace lh::payload
