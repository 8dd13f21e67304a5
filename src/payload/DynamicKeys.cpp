#include "payload/DynamicKeys.h"

#include "support/Text.h"

#include <mlir/AsmParser/AsmParser.h>
#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/IR/OperationSupport.h>

namespace lh::payload {
namespace {

class SizeRewriter {
public:
  SizeRewriter(func::FuncOp function, const std::map<int64_t, std::string> &standIns)
      : function(function), standIns(standIns),
        b(ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front())) {}

  std::vector<std::vector<std::string>> run() {
    SmallVector<Operation *> ops;
    function.getBody().walk([&](Operation *op) { ops.push_back(op); });

    std::vector<std::vector<std::string>> formulas;
    for (BlockArgument argument : function.getArguments())
      formulas.push_back(readArgument(argument));
    for (Operation *op : ops) {
      rewriteSizes(op);
      for (Value result : op->getResults())
        retype(result);
      for (Region &region : op->getRegions())
        for (Value argument : region.getArguments())
          retype(argument);
      if (auto constant = dyn_cast<arith::ConstantOp>(op))
        rewriteConstant(constant);
    }
    function.setType(b.getFunctionType(function.front().getArgumentTypes(),
                                       function.front().getTerminator()->getOperandTypes()));
    return formulas;
  }

private:
  void retype(Value value) const {
    auto type = dyn_cast<ShapedType>(value.getType());
    if (!type || !type.hasRank())
      return;
    SmallVector<int64_t> shape(type.getShape());
    for (int64_t &size : shape)
      if (standIns.contains(size))
        size = ShapedType::kDynamic;
    value.setType(type.clone(shape));
  }

  std::vector<std::string> readArgument(BlockArgument argument) {
    auto type = dyn_cast<ShapedType>(argument.getType());
    if (!type || !type.hasRank())
      return {};
    retype(argument);
    std::vector<std::string> formulas(type.getRank());
    for (auto [i, size] : llvm::enumerate(type.getShape())) {
      if (!standIns.contains(size))
        continue;
      formulas[i] = standIns.at(size);
      if (!known.contains(formulas[i]))
        known[formulas[i]] = isa<MemRefType>(type)
                                 ? memref::DimOp::create(b, argument, i).getResult()
                                 : tensor::DimOp::create(b, argument, i).getResult();
    }
    return formulas;
  }

  /// Computed at the function's start, from the dimensions that are a key and nothing more.
  Value sizeOf(int64_t standIn, Location use) {
    const std::string &formula = standIns.at(standIn);
    if (known.contains(formula))
      return known[formula];
    std::vector<std::string> keys;
    SmallVector<Value> operands;
    for (const auto &[text, size] : known)
      if (text.find_first_of(" (") == std::string::npos) {
        keys.push_back(text);
        operands.push_back(size);
      }
    std::string affine = replaceAll(replaceAll(formula, "/", "floordiv"), "%", "mod");
    ScopedDiagnosticHandler quiet(b.getContext(), [](Diagnostic &) {});
    auto map = dyn_cast_or_null<AffineMapAttr>(parseAttribute(
        cat("affine_map<()[", lh::join(keys), "] -> (", affine, ")>"), b.getContext()));
    if (!map)
      refuse(use, "the dynamic size '", formula,
             "' must be arithmetic on keys that are each a dimension of an input");
    known[formula] = affine::AffineApplyOp::create(b, map.getValue(), operands);
    return known[formula];
  }

  /// `numbers` is an op's list of sizes, in which `values` fill the gaps.
  SmallVector<int64_t> rewriteList(ArrayRef<int64_t> numbers, MutableOperandRange values,
                                   Location use) {
    SmallVector<Value> given(OperandRange{values}), all;
    SmallVector<int64_t> rewritten(numbers);
    for (size_t next = 0; int64_t &number : rewritten) {
      if (ShapedType::isDynamic(number)) {
        all.push_back(given[next++]);
      } else if (standIns.contains(number)) {
        all.push_back(sizeOf(number, use));
        number = ShapedType::kDynamic;
      }
    }
    values.assign(all);
    return rewritten;
  }

  template <typename Slice>
  void rewriteSlice(Slice op) {
    op.setStaticOffsets(rewriteList(op.getStaticOffsets(), op.getOffsetsMutable(), op.getLoc()));
    op.setStaticSizes(rewriteList(op.getStaticSizes(), op.getSizesMutable(), op.getLoc()));
  }

  void rewriteSizes(Operation *any) {
    Location use = any->getLoc();
    llvm::TypeSwitch<Operation *>(any)
        .Case<tensor::EmptyOp, tensor::SplatOp, memref::AllocOp>([&](auto op) {
          rewriteList(op.getType().getShape(), op.getDynamicSizesMutable(), use);
        })
        .Case([&](tensor::GenerateOp op) {
          rewriteList(op.getType().getShape(), op.getDynamicExtentsMutable(), use);
        })
        .Case([&](tensor::ExpandShapeOp op) {
          op.setStaticOutputShape(
              rewriteList(op.getStaticOutputShape(), op.getOutputShapeMutable(), use));
        })
        .Case([&](tensor::PadOp op) {
          op.setStaticLow(rewriteList(op.getStaticLow(), op.getLowMutable(), use));
          op.setStaticHigh(rewriteList(op.getStaticHigh(), op.getHighMutable(), use));
        })
        .Case<tensor::ExtractSliceOp, tensor::InsertSliceOp>([&](auto op) { rewriteSlice(op); });
  }

  /// A size may also be a number that is computed with, such as the divisor of a mean.
  void rewriteConstant(arith::ConstantOp op) {
    double number = 0;
    if (auto integer = dyn_cast<IntegerAttr>(op.getValue()))
      number = static_cast<double>(integer.getValue().getSExtValue());
    else if (auto real = dyn_cast<FloatAttr>(op.getValue()))
      number = real.getValueAsDouble();
    if (std::abs(number) > 0x1p60 || number != std::floor(number) ||
        !standIns.contains(static_cast<int64_t>(number)))
      return;
    Value size = sizeOf(static_cast<int64_t>(number), op.getLoc());
    if (!op.getType().isIndex())
      size =
          convertScalarToDtype(b, op.getLoc(), arith::IndexCastOp::create(b, b.getI64Type(), size),
                               op.getType(), /*isUnsignedCast=*/false);
    if (b.getInsertionPoint() == op->getIterator())
      b.setInsertionPointAfter(op);
    op.replaceAllUsesWith(size);
    op.erase();
  }

  func::FuncOp function;
  const std::map<int64_t, std::string> &standIns;
  ImplicitLocOpBuilder b;
  std::map<std::string, Value> known;
};

} // namespace

std::vector<std::vector<std::string>>
makeSizesDynamic(func::FuncOp function, const std::map<int64_t, std::string> &standIns) {
  return SizeRewriter(function, standIns).run();
}

void requireSameProgram(func::FuncOp function, func::FuncOp witness) {
  SmallVector<Operation *> ops = collect<Operation *>(function),
                           others = collect<Operation *>(witness);
  for (auto [op, other] : llvm::zip(ops, others))
    if (op->getName() != other->getName() ||
        op->getAttrDictionary() != other->getAttrDictionary() ||
        op->getResultTypes() != other->getResultTypes())
      refuse(op->getLoc(),
             "this depends on a dynamic key in a way that cannot be left open; write the key "
             "itself as an index or an f32, and compute with it in MLIR");
}

} // namespace lh::payload
