// Chooses each op's formula. A formula may leave ops that need one in their turn.

#include "passes/maths/LowerMath.h"

#include "passes/Passes.h"
#include "passes/maths/Functions.h"

#include <mlir/Dialect/Arith/Transforms/Passes.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/UB/IR/UBOps.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

namespace lh::maths {
namespace {

/// Empty where the op stays.
using Numbers = SmallVector<Number, 3>;
using Formula = std::function<Numbers(ArrayRef<Number>)>;

Formula unary(Number (*function)(Number)) {
  return [=](ArrayRef<Number> x) { return Numbers{function(x[0])}; };
}

Formula binary(Number (*function)(Number, Number)) {
  return [=](ArrayRef<Number> x) { return Numbers{function(x[0], x[1])}; };
}

Formula fullProduct(Number (*high)(Number, Number)) {
  return [=](ArrayRef<Number> x) { return Numbers{x[0] * x[1], high(x[0], x[1])}; };
}

Numbers sumAndCarry(ArrayRef<Number> x) {
  Number sum = x[0] + x[1];
  return {sum, compare(arith::CmpIPredicate::ult, sum, x[0])};
}

/// MLIR 22's own expansion has the limits the wrong way round, which later versions correct.
Numbers clamp(ArrayRef<Number> x) {
  return {x[0].apply<arith::MinimumFOp>(x[2]).apply<arith::MaximumFOp>(x[1])};
}

/// By the op's name without its dialect.
const llvm::StringMap<Formula> &formulas() {
  static const llvm::StringMap<Formula> all = {
      {"exp", unary(exp)},
      {"exp2", unary(exp2)},
      {"expm1", unary(expm1)},
      {"sinh", unary(sinh)},
      {"cosh", unary(cosh)},
      {"tanh", unary(tanh)},
      {"erf", unary(erf)},
      {"erfc", unary(erfc)},
      {"log", unary(log)},
      {"log2", unary(log2)},
      {"log10", unary(log10)},
      {"log1p", unary(log1p)},
      {"asinh", unary(asinh)},
      {"acosh", unary(acosh)},
      {"atanh", unary(atanh)},
      {"cbrt", unary(cbrt)},
      {"rsqrt", unary([](Number x) { return 1 / sqrt(x); })},
      {"powf", binary(pow)},
      {"fpowi", binary(pow)},
      {"sin", unary(sin)},
      {"cos", unary(cos)},
      {"sincos", [](ArrayRef<Number> x) { return Numbers{sin(x[0]), cos(x[0])}; }},
      {"tan", unary(tan)},
      {"asin", unary(asin)},
      {"acos", unary(acos)},
      {"atan", unary([](Number x) { return atan2(x, x.like(1)); })},
      {"atan2", binary(atan2)},
      {"maximumf", binary(maximum)},
      {"minimumf", binary(minimum)},
      {"clampf", clamp},
      {"remf", binary(truncatedRemainder)},
      {"isnan", unary(isNaN)},
      {"isinf", unary([](Number x) { return abs(x) == INFINITY; })},
      {"isfinite", unary([](Number x) { return abs(x) < INFINITY; })},
      {"absi", unary(abs)},
      {"ipowi", binary(integerPower)},
      {"ctpop", unary(countOnes)},
      {"ctlz", unary(countLeadingZeros)},
      {"cttz", unary(countTrailingZeros)},
      {"addui_extended", sumAndCarry},
      {"mului_extended", fullProduct(unsignedHighProduct)},
      {"mulsi_extended", fullProduct(signedHighProduct)}};
  return all;
}

constexpr StringLiteral bf16Casts = "bf16";

bool isNarrow(Type type) { return type.isF16() || type.isBF16() || isFloat8(type); }

bool hasKnownTypes(Operation *op) {
  auto isKnown = [](Type type) {
    if (auto vector = dyn_cast<VectorType>(type))
      type = vector.getElementType();
    return isNarrow(type) || type.isF32() || type.isF64() ||
           (type.isInteger() && type.getIntOrFloatBitWidth() <= 64);
  };
  return llvm::all_of(op->getOperandTypes(), isKnown) &&
         llvm::all_of(op->getResultTypes(), isKnown);
}

Number widened(Number x) {
  return isNarrow(x.element()) ? x.to<arith::ExtFOp>(x.builder().getF32Type()) : x;
}

/// The same op in f32, with its results rounded.
Numbers throughF32(Operation *op, ArrayRef<Number> operands) {
  ImplicitLocOpBuilder &b = operands[0].builder();
  OperationState wide(op->getLoc(), op->getName());
  wide.addAttributes(op->getAttrDictionary().getValue());
  for (Number operand : operands)
    wide.addOperands(widened(operand).get());
  for (Type type : op->getResultTypes())
    wide.addTypes(isNarrow(getElementTypeOrSelf(type)) ? operands[0].shapedLike(b.getF32Type())
                                                       : type);
  Numbers results;
  for (auto [value, old] : llvm::zip(b.create(wide)->getResults(), op->getResults()))
    results.push_back(Number(b, value).to<arith::TruncFOp>(getElementTypeOrSelf(old)));
  return results;
}

Numbers lowerTruncation(arith::TruncFOp op, Number x, Type type) {
  bool isOneStep = type.isF32() || (x.element().isF32() && !isFloat8(type));
  if (isOneStep && !op.getRoundingmode())
    return {};
  return {truncate(x, type, op.getRoundingmode().value_or(arith::RoundingMode::to_nearest_even))};
}

/// LLVM 22's SPIR-V back end turns a truncation and an extension into a mask, which it gets wrong
/// where they end in another width than they began; for a scalar, only in a narrower one.
Numbers lowerZeroExtension(Number x, Type type) {
  auto truncation = x.get().getDefiningOp<arith::TruncIOp>();
  if (!truncation)
    return {};
  Number source(x.builder(), truncation.getIn());
  int width = type.getIntOrFloatBitWidth();
  uint64_t mask = (uint64_t{1} << x.width()) - 1;
  if (source.width() > width)
    return {source.to<arith::TruncIOp>(type) & mask};
  if (source.width() < width && isa<VectorType>(truncation.getType()))
    return {(source & mask).to<arith::ExtUIOp>(type)};
  return {};
}

class LowerOp : public RewritePattern {
public:
  LowerOp(MLIRContext *context, ArrayRef<std::string> kept)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/2, context), kept(kept) {
    setHasBoundedRewriteRecursion();
  }

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    if (!isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
        isa<arith::ConstantOp, arith::BitcastOp, arith::SelectOp, arith::ScalingExtFOp,
            arith::ScalingTruncFOp>(op) ||
        !hasKnownTypes(op))
      return failure();
    ImplicitLocOpBuilder b(op->getLoc(), rewriter);
    Numbers operands;
    for (Value operand : op->getOperands())
      operands.emplace_back(b, operand);
    Numbers results = lower(op, operands);
    if (results.empty())
      return failure();
    rewriter.replaceOp(op, llvm::map_to_vector(results, [](Number x) { return x.get(); }));
    return success();
  }

private:
  bool keeps(StringRef name) const { return llvm::is_contained(kept, name); }

  Numbers lower(Operation *op, ArrayRef<Number> operands) const {
    Number x = operands[0];
    Type from = x.element(), to = getElementTypeOrSelf(op->getResult(0));
    if (auto truncation = dyn_cast<arith::TruncFOp>(op))
      return lowerTruncation(truncation, x, to);
    if (isa<arith::ExtFOp>(op))
      return lowerExtension(x, to);
    if (isa<arith::ExtUIOp>(op))
      return lowerZeroExtension(x, to);
    if (isa<arith::SIToFPOp, arith::UIToFPOp>(op) && isNarrow(to))
      return {integerToNarrowFloat(x, isa<arith::SIToFPOp>(op), to)};
    if (isa<math::IsNormalOp>(op)) {
      Number size = abs(widened(x));
      return {compare(arith::CmpFPredicate::OGE, size, std::ldexp(1.0, 1 - x.bias())) &
              (size < INFINITY)};
    }
    // Every back end has these, and they give what f32 and a rounding would.
    if (from.isF16() && isa<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op))
      return {};
    StringRef name = op->getName().stripDialect();
    bool hasNarrowFormula =
        isa<arith::MaximumFOp, arith::MinimumFOp>(op) && x.width() == 16 && !keeps(name);
    if (isNarrow(from) && !hasNarrowFormula)
      return throughF32(op, operands);

    if (keeps(name) && !from.isF64())
      return {};
    if (name == "exp" && keeps("exp2") && from.isF32())
      return {expByExp2(x)};
    auto formula = formulas().find(name);
    return formula == formulas().end() ? Numbers() : formula->second(operands);
  }

  Numbers lowerExtension(Number x, Type type) const {
    if (isFloat8(x.element()))
      return {extendFloat8(x, type)};
    if (x.element().isBF16() && type.isF64() && !keeps(bf16Casts))
      return {widened(x).to<arith::ExtFOp>(type)};
    return {};
  }

  ArrayRef<std::string> kept;
};

/// Makes the ops that only pass values on pass i16 for bf16. The casts around them then cancel.
void carryBf16AsIntegers(Operation *op) {
  if (!isa<arith::SelectOp, scf::ForOp, scf::IfOp, scf::WhileOp, gpu::ShuffleOp, ub::PoisonOp,
           vector::BroadcastOp, vector::ExtractOp, vector::InsertOp, vector::FromElementsOp,
           vector::ShuffleOp, vector::ShapeCastOp>(op))
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  auto isBf16 = [](Value value) {
    return isa<FloatType, VectorType>(value.getType()) && getElementTypeOrSelf(value).isBF16();
  };
  auto castOperands = [&](Operation *user) {
    b.setInsertionPoint(user);
    for (OpOperand &operand : user->getOpOperands())
      if (isBf16(operand.get()))
        operand.set(arith::BitcastOp::create(b, Number(b, operand.get()).shapedLike(b.getI16Type()),
                                             operand.get()));
  };
  auto retype = [&](ValueRange values) {
    for (Value value : llvm::filter_to_vector(values, isBf16)) {
      b.setInsertionPointAfterValue(value);
      auto back = arith::BitcastOp::create(b, value.getType(), value);
      value.replaceAllUsesExcept(back, back);
      value.setType(Number(b, value).shapedLike(b.getI16Type()));
    }
  };
  castOperands(op);
  retype(op->getResults());
  for (Region &region : op->getRegions())
    for (Block &block : region) {
      retype(block.getArguments());
      castOperands(block.getTerminator());
    }
}

/// log1p(exp(x)) needs neither function's whole range.
void fuseSoftplus(math::Log1pOp logarithm, ArrayRef<std::string> kept) {
  auto power = logarithm.getOperand().getDefiningOp<math::ExpOp>();
  if (!power || !power->hasOneUse() || !getElementTypeOrSelf(power).isF32() ||
      llvm::is_contained(kept, "log1p"))
    return;
  ImplicitLocOpBuilder b(logarithm.getLoc(), logarithm);
  Number x(b, power.getOperand()), negative = -abs(x);
  bool inHardware = llvm::is_contained(kept, "exp") || llvm::is_contained(kept, "exp2");
  Number decay = inHardware ? negative.apply<math::ExpOp>() : expOfNonPositive(negative);
  logarithm.replaceAllUsesWith(softplus(x, decay).get());
}

LogicalResult lowerMath(Operation *root, ArrayRef<std::string> kept) {
  for (math::Log1pOp logarithm : collect<math::Log1pOp>(root))
    fuseSoftplus(logarithm, kept);
  RewritePatternSet patterns(root->getContext());
  patterns.add<LowerOp>(root->getContext(), kept);
  arith::populateExpandScalingExtTruncPatterns(patterns);
  arith::populateExpandF8E8M0Patterns(patterns);
  arith::BitcastOp::getCanonicalizationPatterns(patterns, root->getContext());
  if (!llvm::is_contained(kept, bf16Casts)) {
    root->walk(carryBf16AsIntegers);
    arith::populateExpandBFloat16Patterns(patterns);
  }
  return applyPatternsGreedily(root, std::move(patterns));
}

struct LowerMath : SimplePass<LowerMath, math::MathDialect> {
  static constexpr auto name = "lh-lower-math";
  static constexpr auto summary =
      "Turn maths functions, narrow floats and casts into arithmetic that every back end has";

  ListOption<std::string> keep{
      *this, "keep",
      llvm::cl::desc(
          "What the hardware has: ops such as exp2, on f32 or integers; bf16 for its casts")};

  LogicalResult run(Operation *root) {
    for (const std::string &op : keep)
      if (op != bf16Casts && !formulas().contains(op)) {
        SmallVector<StringRef> names(formulas().keys());
        llvm::sort(names);
        return root->emitError() << name << " cannot keep '" << op << "'; it can keep bf16, "
                                 << llvm::join(names, ", ");
      }
    return lowerMath(root, *keep);
  }
};

/// The name in schedules that lower bf16 themselves.
struct ApproximateMath : SimplePass<ApproximateMath, math::MathDialect> {
  static constexpr auto name = "lh-approximate-math";
  static constexpr auto summary =
      "An alias of lh-lower-math that leaves bf16's casts, maxima and minima";

  ListOption<std::string> only{*this, "only",
                               llvm::cl::desc("The functions of f32 to replace; by default all")};

  LogicalResult run(Operation *root) {
    std::vector<std::string> kept = {bf16Casts.str(), "maximumf", "minimumf"};
    for (StringRef op : formulas().keys())
      if (!only.empty() && !llvm::is_contained(only, op))
        kept.push_back(op.str());
    return lowerMath(root, kept);
  }
};

} // namespace
} // namespace lh::maths

namespace lh {

std::unique_ptr<Pass> createLowerMath() { return std::make_unique<maths::LowerMath>(); }
std::unique_ptr<Pass> createApproximateMath() { return std::make_unique<maths::ApproximateMath>(); }

} // namespace lh
