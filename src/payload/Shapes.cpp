#include "payload/Shapes.h"

#include "payload/RootOp.h"

namespace lh::payload {

using Size = Shapes::Size;

Size Shapes::symbol(const std::string &formula) {
  if (!llvm::is_contained(symbols, formula))
    symbols.push_back(formula);
  return getAffineSymbolExpr(llvm::find(symbols, formula) - symbols.begin(), context);
}

int64_t Shapes::inType(Size size) {
  auto constant = dyn_cast<AffineConstantExpr>(size);
  return constant ? constant.getValue() : ShapedType::kDynamic;
}

Size Shapes::product(ArrayRef<Size> sizes) const {
  Size all = number(1);
  for (Size size : sizes)
    all = all * size;
  return all;
}

std::string Shapes::formula(Size size) const {
  if (auto constant = dyn_cast<AffineConstantExpr>(size))
    return cat(constant.getValue());
  if (auto name = dyn_cast<AffineSymbolExpr>(size)) {
    const std::string &text = symbols[name.getPosition()];
    return text.find(' ') == std::string::npos ? text : cat('(', text, ')');
  }
  auto binary = cast<AffineBinaryOpExpr>(size);
  std::string x = formula(binary.getLHS()), y = formula(binary.getRHS());
  switch (binary.getKind()) {
  case AffineExprKind::Add:
    return cat('(', x, " + ", y, ')');
  case AffineExprKind::Mul:
    return cat('(', x, " * ", y, ')');
  case AffineExprKind::Mod:
    return cat('(', x, " % ", y, ')');
  case AffineExprKind::CeilDiv:
    return cat("ceil_div(", x, ", ", y, ')');
  default:
    return cat('(', x, " / ", y, ')');
  }
}

Json Shapes::toJson(Size size) const {
  return isa<AffineConstantExpr>(size) ? Json(inType(size)) : Json(formula(size));
}

double Shapes::typical(Size size) const {
  SmallVector<Size> values(symbols.size(), number(usualSize));
  int64_t value = inType(size.replaceSymbols(values));
  return static_cast<double>(ShapedType::isDynamic(value) ? usualSize : value);
}

Size Shapes::dimension(Value shaped, int64_t index) {
  auto type = cast<ShapedType>(shaped.getType());
  if (!type.hasRank())
    refuse(shaped.getLoc(), "this tensor has no rank; give it a shape, with ? for dynamic sizes");
  if (!type.isDynamicDim(index))
    return number(type.getDimSize(index));
  if (auto argument = dyn_cast<BlockArgument>(shaped)) {
    Operation *owner = argument.getOwner()->getParentOp();
    if (auto loop = dyn_cast<LoopLikeOpInterface>(owner); loop && loop.getTiedLoopInit(argument))
      return dimension(loop.getTiedLoopInit(argument)->get(), index);
    if (!isa<func::FuncOp>(owner))
      refuse(owner->getLoc(), "a size here does not follow from those of the inputs");
    return arguments[argument.getArgNumber()][index];
  }
  if (!known.contains({shaped, index})) {
    Size size = ofResult(cast<OpResult>(shaped), index);
    known[{shaped, index}] = size;
  }
  return known[{shaped, index}];
}

Size Shapes::ofResult(OpResult result, int64_t index) {
  Operation *op = result.getOwner();
  if (auto tied = dyn_cast<DestinationStyleOpInterface>(op))
    return dimension(tied.getTiedOpOperand(result)->get(), index);
  if (auto loop = dyn_cast<LoopLikeOpInterface>(op); loop && loop.getTiedLoopInit(result))
    return dimension(loop.getTiedLoopInit(result)->get(), index);
  if (OpTrait::hasElementwiseMappableTraits(op) || isa<tensor::BitcastOp>(op))
    return dimension(op->getOperands().back(), index);
  if (isa<tensor::CastOp, UnrealizedConversionCastOp>(op))
    return dimension(op->getOperand(0), index);
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
    return product(llvm::map_to_vector(collapse.getReassociationIndices()[index],
                                       [&](int64_t i) { return dimension(collapse.getSrc(), i); }));
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
    return integer(expand.getMixedOutputShape()[index]);
  if (auto empty = dyn_cast<tensor::EmptyOp>(op))
    return integer(empty.getMixedSizes()[index]);
  if (auto reshape = dyn_cast<tensor::ReshapeOp>(op))
    if (auto sizes = reshape.getShape().getDefiningOp<tensor::FromElementsOp>())
      return integer(sizes.getElements()[index]);

  OpBuilder b(op);
  ReifiedRankedShapedTypeDims sizes;
  if (failed(reifyResultShapes(b, op, sizes)))
    refuse(op->getLoc(), "the shape of this '", nameOf(op),
           "' does not follow from those of the inputs; make it static");
  return integer(sizes[result.getResultNumber()][index]);
}

SmallVector<Size> Shapes::shape(Value shaped) {
  SmallVector<Size> sizes;
  if (auto type = dyn_cast<ShapedType>(shaped.getType()))
    for (int64_t i = 0; i < type.getRank(); ++i)
      sizes.push_back(dimension(shaped, i));
  return sizes;
}

SmallVector<Size> Shapes::loops(linalg::LinalgOp op) {
  SmallVector<Size> trips(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands())
    for (auto [index, size] :
         llvm::zip(op.getMatchingIndexingMap(&operand).getResults(), shape(operand.get())))
      if (auto loop = dyn_cast<AffineDimExpr>(index))
        if (Size &trip = trips[loop.getPosition()]; !trip || isa<AffineConstantExpr>(size))
          trip = size;
  return trips;
}

Size Shapes::integer(OpFoldResult value) {
  if (auto flag = dyn_cast<Value>(value); flag && matchPattern(flag, m_One()))
    return number(1); // an i1 would be read as -1
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return number(*constant);
  auto size = cast<Value>(value);
  if (!size.getDefiningOp())
    refuse(size.getLoc(), "a size depends on this value, which is known only as the payload runs; "
                          "make it follow from the shapes of the inputs");
  if (!known.contains({size, -1})) {
    Size found = ofOp(size.getDefiningOp());
    known[{size, -1}] = found;
  }
  return known[{size, -1}];
}

static const char *spellingOf(arith::CmpIPredicate predicate) {
  constexpr const char *spellings[] = {"==", "!=", "<", "<=", ">", ">=", "<", "<=", ">", ">="};
  return spellings[static_cast<int>(predicate)];
}

/// True if it is made only of the workload's own sizes, and of numbers that are not negative.
static bool isNeverNegative(Size size, ArrayRef<std::string> symbols) {
  if (auto binary = dyn_cast<AffineBinaryOpExpr>(size))
    return isNeverNegative(binary.getLHS(), symbols) && isNeverNegative(binary.getRHS(), symbols);
  if (auto name = dyn_cast<AffineSymbolExpr>(size))
    return symbols[name.getPosition()].find_first_of(" -(") == std::string::npos;
  return Shapes::inType(size) >= 0;
}

[[noreturn]] static void refuseAsSize(Operation *op) {
  refuse(op->getLoc(), "a size depends on this '", nameOf(op),
         "'; make it follow from the shapes of the inputs by integer arithmetic");
}

Size Shapes::ofOp(Operation *op) {
  auto operand = [&](unsigned index) { return integer(op->getOperand(index)); };
  auto text = [&](unsigned index) { return formula(operand(index)); };
  auto applied = [&](AffineMap map, const char *extreme) {
    auto values = llvm::map_to_vector(op->getOperands(), [&](Value each) { return integer(each); });
    Size result;
    for (AffineExpr each : map.getResults()) {
      Size size = each.replaceDimsAndSymbols(ArrayRef(values).take_front(map.getNumDims()),
                                             ArrayRef(values).drop_front(map.getNumDims()));
      result = result ? symbol(cat(extreme, '(', formula(result), ", ", formula(size), ')')) : size;
    }
    return result;
  };
  return llvm::TypeSwitch<Operation *, Size>(op)
      .Case([&](ShapedDimOpInterface dim) {
        return dimension(dim.getShapedValue(), inType(integer(dim.getDimension())));
      })
      .Case<affine::AffineApplyOp, affine::AffineMinOp>(
          [&](auto affine) { return applied(affine.getMap(), "min"); })
      .Case([&](affine::AffineMaxOp affine) { return applied(affine.getMap(), "max"); })
      .Case<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp, arith::ExtUIOp>(
          [&](auto) { return operand(0); })
      .Case([&](arith::AddIOp) { return operand(0) + operand(1); })
      .Case([&](arith::SubIOp) { return operand(0) - operand(1); })
      .Case([&](arith::MulIOp) { return operand(0) * operand(1); })
      .Case<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp>(
          [&](auto) { return operand(0).floorDiv(operand(1)); })
      .Case<arith::CeilDivSIOp, arith::CeilDivUIOp>(
          [&](auto) { return operand(0).ceilDiv(operand(1)); })
      .Case<arith::RemSIOp, arith::RemUIOp>([&](auto) { return operand(0) % operand(1); })
      .Case<arith::MinSIOp, arith::MinUIOp>(
          [&](auto) { return symbol(cat("min(", text(0), ", ", text(1), ')')); })
      .Case<arith::MaxSIOp, arith::MaxUIOp>(
          [&](auto) { return symbol(cat("max(", text(0), ", ", text(1), ')')); })
      .Case([&](arith::CmpIOp compare) {
        // Exporters ask whether a size is the -1 that stands for the rest of a shape.
        if (compare.getPredicate() == arith::CmpIPredicate::slt && operand(1) == number(0) &&
            isNeverNegative(operand(0), symbols))
          return number(0);
        return symbol(cat(text(0), ' ', spellingOf(compare.getPredicate()), ' ', text(1)));
      })
      .Case<arith::AndIOp, arith::OrIOp, arith::XOrIOp>([&](auto logic) {
        const char *infix = isa<arith::XOrIOp>(op) ? " != " : " || ";
        if (!logic.getType().isInteger(1))
          refuseAsSize(op);
        return symbol(cat(text(0), isa<arith::AndIOp>(op) ? " && " : infix, text(1)));
      })
      .Case([&](arith::SelectOp) {
        return operand(1) == operand(2) ? operand(1)
                                        : operand(2) + operand(0) * (operand(1) - operand(2));
      })
      .Default([&](Operation *) -> Size { refuseAsSize(op); });
}

} // namespace lh::payload
