#include "passes/Sizes.h"

#include "passes/Passes.h"
#include "passes/views/Views.h"

#include "support/Text.h"

#include <numeric>

namespace lh {
namespace {

/// Where a dimension's size comes from: a value, or what the payload says of an argument.
struct Origin {
  Origin(Value buffer, int64_t dimension) {
    auto type = cast<ShapedType>(buffer.getType());
    dimension += dimension < 0 ? type.getRank() : 0;
    Operation *owner = buffer.getParentBlock()->getParentOp(), *op = buffer.getDefiningOp();
    auto argument = dyn_cast<BlockArgument>(buffer);
    if (!type.isDynamicDim(dimension)) {
      size = getAsIndexOpFoldResult(buffer.getContext(), type.getDimSize(dimension));
    } else if (auto kernel = dyn_cast<gpu::GPUFuncOp>(owner); argument && kernel) {
      if (gpu::LaunchFuncOp launch = launchOf(kernel))
        *this = Origin(launch.getKernelOperand(argument.getArgNumber()), dimension);
    } else if (auto host = dyn_cast<func::FuncOp>(owner); argument && host) {
      auto all = host.getArgAttrOfType<ArrayAttr>(argument.getArgNumber(), sizesAttribute);
      if (all && int64_t(all.size()) == type.getRank())
        declared = dyn_cast<DictionaryAttr>(all[dimension]);
    } else if (isa_and_nonnull<memref::AllocOp>(op)) {
      size = op->getOperand(type.getDynamicDimIndex(dimension));
    } else if (isa_and_nonnull<memref::SubViewOp, memref::ExpandShapeOp,
                               UnrealizedConversionCastOp>(op)) {
      // The views that the passes make keep the last dimensions whole.
      *this = Origin(op->getOperand(0), dimension - type.getRank());
    }
  }

  OpFoldResult size;
  DictionaryAttr declared;
};

std::string formulaOf(AffineExpr expression, ValueRange operands, unsigned dimensions) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return cat(constant.getValue());
  if (auto dimension = dyn_cast<AffineDimExpr>(expression))
    return lh::formulaOf(operands[dimension.getPosition()]);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return lh::formulaOf(operands[dimensions + symbol.getPosition()]);
  auto binary = cast<AffineBinaryOpExpr>(expression);
  std::string x = formulaOf(binary.getLHS(), operands, dimensions),
              y = formulaOf(binary.getRHS(), operands, dimensions);
  if (x.empty() || y.empty())
    return "";
  using enum AffineExprKind;
  switch (binary.getKind()) {
  case CeilDiv:
    return cat("ceil_div(", x, ", ", y, ')');
  case Add:
    return cat('(', x, " + ", y, ')');
  case Mul:
    return cat('(', x, " * ", y, ')');
  case Mod:
    return cat('(', x, " % ", y, ')');
  default:
    return cat('(', x, " / ", y, ')');
  }
}

} // namespace

Extent extentOf(Value buffer, int64_t dimension) {
  if (std::optional<FirstRows> first = FirstRows::behind(buffer); first && dimension % 2 == 0)
    return {1, extentOf(first->matrix, 0).most, 1};
  Origin origin(buffer, dimension);
  if (origin.size)
    return extentOf(origin.size);
  Extent extent;
  for (auto [key, into] : {std::pair{"least", &extent.least},
                           {"most", &extent.most},
                           {"multiple", &extent.multipleOf}})
    if (auto value = origin.declared ? origin.declared.getAs<IntegerAttr>(key) : nullptr)
      *into = std::max<int64_t>(value.getInt(), 1);
  extent.least = roundUp(extent.least, extent.multipleOf);
  return extent;
}

Extent extentOf(OpFoldResult size) {
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return {*constant, *constant, *constant};
  Operation *op = cast<Value>(size).getDefiningOp();
  std::optional<int64_t> last =
      op && op->getNumOperands() == 2 ? getConstantIntValue(op->getOperand(1)) : std::nullopt;
  if (!last)
    return {};
  if (isa<memref::DimOp, tensor::DimOp>(op))
    return extentOf(op->getOperand(0), *last);
  Extent x = extentOf(op->getOperand(0));
  if (isa<arith::MulIOp>(op) && *last > 0)
    return {x.least * *last, x.most * *last, x.multipleOf * *last};
  if (isa<arith::DivUIOp>(op) && *last > 0)
    return {x.least / *last, x.most / *last, 1};
  if (isa<arith::AddIOp>(op) && *last > 0)
    return {x.least + *last, x.most + *last, std::gcd(x.multipleOf, *last)};
  return {};
}

Int sizeOf(ImplicitLocOpBuilder &b, Value buffer, int64_t dimension) {
  if (std::optional<FirstRows> first = FirstRows::behind(buffer))
    return dimension % 2 == 0 ? Int{&b, first->rows} : sizeOf(b, first->matrix, 1);
  int64_t rank = cast<ShapedType>(buffer.getType()).getRank();
  return {&b, b.createOrFold<memref::DimOp>(buffer, dimension + (dimension < 0 ? rank : 0))};
}

SmallVector<OpFoldResult> sizesOf(ImplicitLocOpBuilder &b, Value buffer) {
  if (std::optional<FirstRows> first = FirstRows::behind(buffer))
    return {first->rows, sizesOf(b, first->matrix)[1]};
  return memref::getMixedSizes(b, b.getLoc(), buffer);
}

std::string formulaOf(Value buffer, int64_t dimension) {
  Origin origin(buffer, dimension);
  if (origin.size)
    return formulaOf(origin.size);
  auto name = origin.declared ? origin.declared.getAs<StringAttr>("name") : nullptr;
  return name ? name.str() : "";
}

std::string formulaOf(OpFoldResult value) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return cat(*constant);
  Operation *op = cast<Value>(value).getDefiningOp();
  if (!op) {
    auto argument = cast<BlockArgument>(cast<Value>(value));
    auto host = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
    auto formula =
        host ? host.getArgAttrOfType<StringAttr>(argument.getArgNumber(), sizeAttribute) : nullptr;
    return formula ? formula.str() : "";
  }
  if (auto size = dyn_cast<memref::DimOp>(op); size && size.getConstantIndex())
    return formulaOf(size.getSource(), *size.getConstantIndex());
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    return formulaOf(apply.getMap().getResult(0), op->getOperands(), apply.getMap().getNumDims());
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtUIOp>(op))
    return formulaOf(op->getOperand(0));
  if (op->getNumOperands() != 2)
    return "";
  std::string x = formulaOf(op->getOperand(0)), y = formulaOf(op->getOperand(1));
  if (x.empty() || y.empty())
    return "";
  auto infix = [&](const char *sign) { return cat('(', x, ' ', sign, ' ', y, ')'); };
  auto call = [&](const char *function) { return cat(function, '(', x, ", ", y, ')'); };
  if (isa<arith::AddIOp>(op))
    return infix("+");
  if (isa<arith::SubIOp>(op))
    return infix("-");
  if (isa<arith::MulIOp>(op))
    return infix("*");
  if (isa<arith::DivUIOp, arith::DivSIOp>(op))
    return infix("/");
  if (isa<arith::RemUIOp, arith::RemSIOp>(op))
    return infix("%");
  if (isa<arith::MinUIOp, arith::MinSIOp>(op))
    return call("min");
  if (isa<arith::MaxUIOp, arith::MaxSIOp>(op))
    return call("max");
  if (isa<arith::CeilDivUIOp, arith::CeilDivSIOp>(op))
    return call("ceil_div");
  return "";
}

gpu::LaunchFuncOp launchOf(gpu::GPUFuncOp kernel) {
  for (auto host : kernel->getParentOfType<ModuleOp>().getOps<func::FuncOp>())
    for (gpu::LaunchFuncOp launch : collect<gpu::LaunchFuncOp>(host))
      if (launch.getKernelName() == kernel.getName())
        return launch;
  return nullptr;
}

Value addArgument(gpu::GPUFuncOp kernel, Value operand, DictionaryAttr attributes) {
  launchOf(kernel).getKernelOperandsMutable().append(operand);
  unsigned index = kernel.getNumArguments();
  (void)kernel.insertArgument(index, operand.getType(), attributes, kernel.getLoc());
  return kernel.getArgument(index);
}

} // namespace lh
