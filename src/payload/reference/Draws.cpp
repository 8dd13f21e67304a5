// Reads off a payload which made-up values each input can take. A wrong guess cannot pass a wrong
// kernel: the reference refuses a bad index, and says when its results prove little.

#include "payload/reference/Reading.h"
#include "payload/reference/Reference.h"

#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/Matchers.h>

namespace lh::payload {
namespace {

using namespace reference;

/// A constant, or a root or quotient of constants, as the scale of attention's scores is written.
std::optional<double> factorIn(Value value) {
  Operation *op = originOf(value).getDefiningOp();
  if (!isa_and_present<math::SqrtOp, math::RsqrtOp, arith::DivFOp>(op))
    return constantIn(value);
  std::optional<double> first = factorIn(op->getOperand(0));
  if (!first)
    return std::nullopt;
  if (isa<arith::DivFOp>(op)) {
    std::optional<double> divisor = factorIn(op->getOperand(1));
    return divisor ? std::optional(*first / *divisor) : std::nullopt;
  }
  return std::pow(*first, isa<math::SqrtOp>(op) ? 0.5 : -0.5);
}

/// If the op multiplies or divides by a constant: its other operand, and the factor.
std::optional<std::pair<Value, double>> scalingIn(Operation *op) {
  if (!isa_and_present<arith::MulFOp, arith::DivFOp>(op))
    return std::nullopt;
  bool multiplies = isa<arith::MulFOp>(op);
  for (unsigned side = multiplies ? 0 : 1; side < 2; ++side)
    if (std::optional<double> factor = factorIn(op->getOperand(side));
        factor && std::isnormal(*factor))
      return {{op->getOperand(1 - side), std::abs(multiplies ? *factor : 1 / *factor)}};
  return std::nullopt;
}

/// Whether it is divided by a sum.
bool isShare(Value value) {
  if (auto select = value.getDefiningOp<arith::SelectOp>())
    value = originOf(select.getFalseValue());
  if (auto quotient = value.getDefiningOp<arith::DivFOp>())
    if (auto sum = originOf(quotient.getRhs()).getDefiningOp<arith::AddFOp>())
      if (auto op = dyn_cast<linalg::LinalgOp>(sum->getParentOp()))
        return op.getNumReductionLoops() > 0;
  return value.getDefiningOp<linalg::SoftmaxOp>();
}

/// The constant factors that a result meets, until something else is done with it.
double scaleAfter(Value value) {
  double scale = 1;
  while (value.hasOneUse()) {
    OpOperand &use = *value.use_begin();
    Operation *user = use.getOwner();
    if (auto structured = dyn_cast<linalg::LinalgOp>(user)) {
      value = structured.getMatchingBlockArgument(&use);
    } else if (isa<linalg::YieldOp>(user) && user->getParentOp()->getNumResults() > 0) {
      value = user->getParentOp()->getResult(use.getOperandNumber());
    } else if (auto scaling = scalingIn(user)) {
      scale *= scaling->second;
      value = user->getResult(0);
    } else if (user->getNumResults() == 1 && movedFrom(user->getResult(0)) == value) {
      value = user->getResult(0);
    } else {
      break;
    }
    if (!value)
      break;
  }
  return scale;
}

class Chooser {
public:
  Chooser(func::FuncOp function, Signature &signature)
      : function(function), signature(signature), wishes(signature.inputs.size()) {}

  void run() {
    function.walk([&](Operation *op) {
      noteIndices(op);
      noteDomain(op);
      noteEpsilon(op);
      if (auto structured = dyn_cast<linalg::LinalgOp>(op))
        noteSums(structured);
    });
    for (auto [input, wish] : llvm::zip_equal(signature.inputs, wishes))
      if (input.draw.is_null() && input.type != DType::I1)
        input.draw = drawOf(wish, isInteger(input.type) ? bytesOf(input.type) : 0);
  }

private:
  struct Wish {
    /// Of integers: the least, and formulas that it must not pass.
    int64_t least = 0;
    std::vector<std::string> limits;
    /// A range that it is only compared with.
    std::string compared;
    /// Of floats.
    std::optional<std::pair<double, double>> domain;
    std::string terms;
    double gain = 1;
    /// The size at which the epsilon of a norm matters, or 0.
    double quiet = 0;
  };

  static Json drawOf(Wish wish, int integerBytes) {
    if (integerBytes > 0) {
      if (wish.limits.empty() && wish.compared.empty())
        return {};
      std::string most = wish.limits.empty() ? wish.compared : wish.limits.front();
      if (integerBytes < 4)
        wish.limits.push_back(cat((1 << (8 * integerBytes - 1)) - 1));
      for (const std::string &limit : wish.limits)
        if (limit != most)
          most = cat("min(", most, ", ", limit, ')');
      return {{"from", wish.least}, {"to", numberOr(most)}};
    }
    Json terms = numberOr(wish.terms);
    if (wish.domain) {
      // Terms of one sign grow with their count.
      double scale = terms.is_number() ? 1 / std::clamp(terms.get<double>(), 1.0, 1024.0) : 1;
      return {{"from", wish.domain->first * scale}, {"to", wish.domain->second * scale}};
    }
    Json draw;
    if (!wish.terms.empty())
      draw["terms"] = terms;
    if (wish.quiet > 0)
      draw["quiet"] = wish.quiet;
    if (wish.gain != 1)
      draw["gain"] = wish.gain;
    return draw;
  }

  static Json numberOr(const std::string &formula) {
    try {
      return evaluateFormula(formula, {});
    } catch (const std::invalid_argument &) {
      return formula;
    }
  }

  Wish *wishOf(Value value) {
    auto argument = dyn_cast<BlockArgument>(value);
    return argument && argument.getOwner() == &function.front() ? &wishes[argument.getArgNumber()]
                                                                : nullptr;
  }

  /// As a formula. One that cannot be traced to an input's counts as 1.
  std::string sizeOf(Value shaped, int64_t dimension) {
    if (int64_t size = cast<ShapedType>(shaped.getType()).getDimSize(dimension);
        ShapedType::isStatic(size))
      return cat(size);
    if (wishOf(shaped))
      return cat('(', signature.inputs[cast<BlockArgument>(shaped).getArgNumber()].shape[dimension],
                 ')');
    if (auto op = shaped.getDefiningOp<DestinationStyleOpInterface>())
      return sizeOf(op.getTiedOpOperand(cast<OpResult>(shaped))->get(), dimension);
    if (auto empty = shaped.getDefiningOp<tensor::EmptyOp>())
      if (auto size = empty.getDynamicSize(dimension).getDefiningOp<tensor::DimOp>();
          size && size.getConstantIndex())
        return sizeOf(size.getSource(), *size.getConstantIndex());
    return "1";
  }

  std::string sizeOfLoop(linalg::LinalgOp op, unsigned loop) {
    Value operand;
    unsigned dimension = 0;
    return succeeded(op.mapIterationSpaceDimToOperandDim(loop, operand, dimension))
               ? sizeOf(operand, dimension)
               : "1";
  }

  /// If it counts a loop of a linalg op: the last value that it takes.
  std::optional<std::string> lastCountOf(Value value) {
    auto index = originOf(value).getDefiningOp<linalg::IndexOp>();
    if (!index)
      return std::nullopt;
    return sizeOfLoop(index->getParentOfType<linalg::LinalgOp>(), index.getDim()) + " - 1";
  }

  void keepWithin(Value value, int64_t least, const std::string &most, int depth = 0) {
    value = originOf(value);
    if (Wish *wish = wishOf(value)) {
      wish->least = std::max(wish->least, least);
      if (!llvm::is_contained(wish->limits, most))
        wish->limits.push_back(most);
      return;
    }
    if (constexpr int deepest = 8; depth == deepest)
      return;
    if (auto loop = dyn_cast<LoopLikeOpInterface>(value.getParentBlock()->getParentOp());
        loop && loop.getLoopUpperBounds())
      for (auto [counter, start, end] :
           llvm::zip_equal(*loop.getLoopInductionVars(), *loop.getLoopLowerBounds(),
                           *loop.getLoopUpperBounds()))
        for (auto [bound, limit] : {std::pair(start, most), std::pair(end, most + " + 1")})
          if (counter == value && isa<Value>(bound))
            keepWithin(cast<Value>(bound), least, limit, depth + 1);
    Operation *op = value.getDefiningOp();
    if (auto select = dyn_cast_if_present<arith::SelectOp>(op)) {
      // Where one side is the other made legal, as a negative index is, the plain one decides.
      Value first = select.getTrueValue(), second = select.getFalseValue();
      for (auto [own, other] : {std::pair(first, second), std::pair(second, first)})
        if (wishOf(originOf(own)) || !wishOf(originOf(other)))
          keepWithin(own, least, most, depth + 1);
    }
    for (unsigned side = 0; side < 2 && isa_and_present<arith::AddIOp, arith::MulIOp>(op); ++side) {
      Value own = op->getOperand(side), other = op->getOperand(1 - side);
      auto number = static_cast<int64_t>(constantIn(other).value_or(0));
      if (isa<arith::MulIOp>(op) && number > 0)
        keepWithin(own, ceilDiv(least, number), cat('(', most, ") / ", number), depth + 1);
      else if (isa<arith::AddIOp>(op))
        keepWithin(own, least - number,
                   cat(most, " - (", lastCountOf(other).value_or(cat(number)), ')'), depth + 1);
    }
  }

  void noteAccess(Value shaped, ValueRange indices) {
    for (auto [dimension, index] : llvm::enumerate(indices))
      keepWithin(index, 0, sizeOf(shaped, dimension) + " - 1");
  }

  void noteIndices(Operation *op) {
    if (isa<tensor::ExtractOp, memref::LoadOp>(op)) {
      noteAccess(op->getOperand(0), op->getOperands().drop_front());
    } else if (isa<tensor::InsertOp, memref::StoreOp>(op)) {
      noteAccess(op->getOperand(1), op->getOperands().drop_front(2));
    } else if (isa<tensor::ExtractSliceOp, tensor::InsertSliceOp, memref::SubViewOp>(op)) {
      auto slice = cast<OffsetSizeAndStrideOpInterface>(op);
      Value whole = op->getOperand(isa<tensor::InsertSliceOp>(op) ? 1 : 0);
      for (auto [dimension, offset] : llvm::enumerate(slice.getMixedOffsets()))
        if (auto value = dyn_cast<Value>(offset))
          keepWithin(value, 0,
                     cat(sizeOf(whole, dimension), " - ",
                         std::max<int64_t>(slice.getStaticSizes()[dimension], 1)));
    } else if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
                   arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(op)) {
      keepWithin(op->getOperand(1), 1, "15");
    } else if (isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp, math::IPowIOp, math::FPowIOp>(
                   op)) {
      keepWithin(op->getOperand(1), 0, "7");
    } else if (isa<arith::CmpIOp>(op)) {
      for (unsigned side : {0, 1})
        if (Wish *wish = wishOf(originOf(op->getOperand(side))))
          wish->compared = lastCountOf(op->getOperand(1 - side)).value_or(wish->compared);
    }
  }

  void keepPositive(Value start, bool throughProducts) {
    SetVector<Value> values;
    values.insert(originOf(start));
    for (size_t next = 0; next < values.size(); ++next) {
      if (Wish *wish = wishOf(values[next]); wish && !wish->domain)
        wish->domain = {0.25, 2};
      Operation *op = values[next].getDefiningOp();
      if (!isa_and_present<arith::AddFOp, arith::MulFOp, arith::DivFOp>(op))
        continue;
      Value x = originOf(op->getOperand(0)), y = originOf(op->getOperand(1));
      auto parent = dyn_cast<linalg::LinalgOp>(op->getParentOp());
      bool inProduct = parent && parent.getNumReductionLoops() > 0;
      if (isa<arith::MulFOp>(op) && (x == y || (inProduct && !throughProducts)))
        continue;
      values.insert(x);
      values.insert(y);
    }
  }

  void noteDomain(Operation *op) {
    auto within = [&](double from, double to) {
      if (Wish *wish = wishOf(originOf(op->getOperand(0))))
        wish->domain = {from, to};
    };
    if (isa<math::SqrtOp, math::RsqrtOp, math::LogOp, math::Log2Op, math::Log10Op, math::Log1pOp>(
            op)) {
      keepPositive(op->getOperand(0), /*throughProducts=*/true);
    } else if (isa<math::PowFOp>(op)) {
      if (double exponent = constantIn(op->getOperand(1)).value_or(0.5);
          exponent != std::trunc(exponent))
        keepPositive(op->getOperand(0), /*throughProducts=*/true);
    } else if (isa<arith::DivFOp, arith::RemFOp>(op)) {
      keepPositive(op->getOperand(1), /*throughProducts=*/false);
    } else if (isa<math::AsinOp, math::AcosOp, math::AtanhOp>(op)) {
      within(-0.9, 0.9);
    } else if (isa<math::AcoshOp>(op)) {
      within(1.25, 4);
    } else if (isa<arith::FPToUIOp>(op)) {
      within(0, 100);
    }
  }

  /// The inputs that a value is made of, but for those behind a product with weights.
  void makeQuiet(Value start, double size) {
    SetVector<Value> values;
    values.insert(originOf(start));
    for (size_t next = 0; next < values.size(); ++next) {
      if (Wish *wish = wishOf(values[next]))
        wish->quiet = size;
      Operation *op = values[next].getDefiningOp();
      if (isa_and_present<arith::AddFOp, arith::SubFOp>(op)) {
        for (Value operand : op->getOperands())
          values.insert(originOf(operand));
      } else if (auto scaling = scalingIn(op)) {
        values.insert(originOf(scaling->first));
      } else if (isa_and_present<arith::DivFOp, math::PowFOp, math::FPowIOp>(op) ||
                 (isa_and_present<arith::MulFOp>(op) &&
                  originOf(op->getOperand(0)) == originOf(op->getOperand(1)))) {
        values.insert(originOf(op->getOperand(0)));
      }
    }
  }

  /// A norm takes the root of a mean square plus an epsilon, which does nothing to numbers near 1.
  void noteEpsilon(Operation *op) {
    if (!isa<math::SqrtOp, math::RsqrtOp>(op))
      return;
    auto sum = originOf(op->getOperand(0)).getDefiningOp<arith::AddFOp>();
    for (unsigned side = 0; sum && side < 2; ++side)
      if (double epsilon = constantIn(sum->getOperand(side)).value_or(0);
          epsilon > 0 && epsilon < 0x1p-8)
        makeQuiet(sum->getOperand(1 - side), std::exp2(std::round(std::log2(epsilon) / 2)));
  }

  void noteSums(linalg::LinalgOp op) {
    for (OpOperand &init : op.getDpsInitsMutable()) {
      std::optional<Summation> sum = summationOf(op, init);
      if (!sum)
        continue;
      SmallVector<unsigned> loops;
      op.getReductionDims(loops);
      std::string terms = "1";
      for (unsigned loop : loops)
        terms += " * " + sizeOfLoop(op, loop);
      if (sum->product) {
        noteProduct(sum->product, terms,
                    op->getNumResults() ? scaleAfter(op.getTiedOpResult(&init)) : 1);
        continue;
      }
      // The usual numbers are exact in shorter sums, and tie less.
      Wish *wish = wishOf(originOf(sum->term));
      if (Json count = numberOr(terms);
          wish && wish->terms.empty() && count.is_number() && count > 8192)
        wish->terms = "1";
    }
  }

  /// Of two factors that are inputs, the later brings the sums near 1: it is likely the weights.
  void noteProduct(Operation *product, const std::string &terms, double scale) {
    Wish *latest = nullptr;
    bool hasOwnWeights = false;
    for (Value factor : product->getOperands()) {
      factor = originOf(factor);
      while (auto scaling = scalingIn(factor.getDefiningOp())) {
        factor = originOf(scaling->first);
        scale *= scaling->second;
      }
      // Stored weights are scaled already, and so are the shares that a softmax gives.
      hasOwnWeights |= matchPattern(factor, m_Constant()) || isShare(factor);
      if (Wish *wish = wishOf(factor)) {
        latest = latest ? std::max(latest, wish) : wish;
        wish->terms = wish->terms.empty() ? "1" : wish->terms;
      }
    }
    if (!latest || hasOwnWeights || latest->terms != "1")
      return;
    latest->terms = terms;
    latest->gain = std::exp2(std::clamp(-std::round(std::log2(scale)), -8.0, 8.0));
  }

  func::FuncOp function;
  Signature &signature;
  std::vector<Wish> wishes;
};

} // namespace

void chooseDraws(func::FuncOp function, Signature &signature) {
  Chooser(function, signature).run();
}

} // namespace lh::payload
