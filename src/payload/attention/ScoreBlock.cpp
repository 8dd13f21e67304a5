#include "payload/attention/ScoreBlock.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::payload {
namespace {

void gatherParts(const Term *term, SetVector<const Term *> &parts) {
  if (parts.insert(term))
    for (const Term *operand : term->operands)
      gatherParts(operand, parts);
}

class ScoreBuilder {
public:
  ScoreBuilder(Attention &attention, const Term *product, double scale, ArrayRef<int> loops,
               Location place)
      : attention(attention), product(product), loops(loops), b(place, place.getContext()) {
    attention.score = std::make_shared<Block>();
    b.setInsertionPointToStart(attention.score.get());
    Value sum = addArgument(b.getF32Type());
    for (size_t i = 0; i < loops.size(); ++i)
      addArgument(b.getIndexType());
    values[product] = b.createOrFold<arith::MulFOp>(sum, number(b.getF32Type(), scale));
  }

  SmallVector<Element> build(const Term *score) {
    linalg::YieldOp::create(b, convert(valueOf(score), b.getF32Type()));
    return loaded;
  }

private:
  Value addArgument(Type type) { return attention.score->addArgument(type, b.getLoc()); }
  Value number(Type type, double value) {
    return arith::ConstantOp::create(b, b.getFloatAttr(type, value));
  }
  Type widened(Type type) {
    return isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32 ? b.getF32Type() : type;
  }
  Value convert(Value value, Type type) {
    return convertScalarToDtype(b, b.getLoc(), value, type, /*isUnsignedCast=*/false);
  }

  /// A costly bias is computed once, by a kernel of its own, and not again for each head.
  bool isBetterLoaded(const Term *term) const {
    constexpr size_t fewParts = 16;
    SetVector<const Term *> parts;
    gatherParts(term, parts);
    bool loads = llvm::any_of(parts, [](const Term *part) { return part->isLoaded(); });
    bool callsMaths = llvm::any_of(parts, [](const Term *part) {
      return part->op && isa<math::MathDialect>(part->op->getDialect());
    });
    return !parts.contains(product) && (callsMaths || (loads && parts.size() > fewParts));
  }

  Value valueOf(const Term *term) {
    if (!values.contains(term)) {
      Value value = emit(term);
      values[term] = value;
    }
    return values[term];
  }

  Value emit(const Term *term) {
    Type type = widened(term->type);
    if (term->index) {
      const int *loop = llvm::find(loops, *term->index);
      return loop == loops.end() ? indexConstant(b, 0)
                                 : attention.score->getArgument(1 + loop - loops.begin());
    }
    if (term->size) {
      attention.arguments.push_back(term->size);
      return addArgument(type);
    }
    if (term->stored && (term->isLoaded() || isBetterLoaded(term))) {
      attention.arguments.emplace_back();
      loaded.push_back(*term->stored);
      return convert(addArgument(term->type), type);
    }
    if (term->negates)
      return arith::XOrIOp::create(b, valueOf(term->operands[0]), intConstant(b, 1, 1));
    if (std::optional<double> constant = term->constant(); constant && isa<FloatType>(type))
      return number(type, *constant);
    if (term->is<arith::ExtFOp, arith::TruncFOp>())
      return convert(valueOf(term->operands[0]), type);

    auto operands = llvm::map_to_vector(term->operands, [&](const Term *x) { return valueOf(x); });
    Operation *copy = b.clone(*term->op);
    copy->setOperands(operands);
    copy->getResult(0).setType(type);
    SmallVector<Value> folded;
    if (failed(b.tryFold(copy, folded)) || folded.empty())
      return copy->getResult(0);
    copy->erase();
    return folded.front();
  }

  Attention &attention;
  const Term *product;
  ArrayRef<int> loops;
  ImplicitLocOpBuilder b;
  DenseMap<const Term *, Value> values;
  SmallVector<Element> loaded;
};

} // namespace

SmallVector<Element> buildScore(Attention &attention, const Term *score, const Term *product,
                                double scale, ArrayRef<int> loops, Location place) {
  return ScoreBuilder(attention, product, scale, loops, place).build(score);
}

} // namespace lh::payload
