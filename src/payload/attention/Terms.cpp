#include "payload/attention/Terms.h"

#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::payload {

static std::optional<double> numberIn(Attribute value) {
  if (auto real = dyn_cast_if_present<FloatAttr>(value))
    return real.getValueAsDouble();
  if (auto whole = dyn_cast_if_present<IntegerAttr>(value))
    return whole.getValue().roundToDouble(/*isSigned=*/!whole.getType().isInteger(1));
  return std::nullopt;
}

std::optional<double> Term::constant() const {
  // Upstream folds the other ways to write the usual scale.
  if (is<math::RsqrtOp>() && operands[0]->constant() > 0)
    return 1 / std::sqrt(operands[0]->constant().value_or(1));
  auto number = dyn_cast_if_present<arith::ConstantOp>(withoutWidening()->op);
  return number ? numberIn(number.getValue()) : std::nullopt;
}

const Term *Term::withoutWidening() const {
  return is<arith::ExtFOp>() ? operands[0]->withoutWidening() : this;
}

const Term *Term::withoutCasts() const {
  return is<arith::ExtFOp, arith::TruncFOp>() ? operands[0]->withoutCasts() : this;
}

/// Whether the op means the same when floats of 16 bits are kept in f32.
static bool mayBeWidened(Operation *op) {
  if (op->getNumRegions() > 0 || op->getNumResults() != 1 || !isMemoryEffectFree(op) ||
      isa<arith::BitcastOp>(op) || llvm::any_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>))
    return false;
  if (auto rounding = dyn_cast<arith::TruncFOp>(op); rounding && rounding.getRoundingmode())
    return false;
  auto real = dyn_cast<FloatType>(op->getResult(0).getType());
  return !real || real.getWidth() >= 16;
}

static bool hasPlainMaps(GenericOp op) {
  return llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
    return map.isProjectedPermutation(/*allowZeroInResults=*/true);
  });
}

Term *Terms::unique(const Term &term) {
  std::vector<const void *> contents = {term.type.getAsOpaquePointer(),
                                        term.size.getAsOpaquePointer()};
  if (term.op) {
    contents.push_back(term.op->getName().getAsOpaquePointer());
    contents.push_back(term.op->getAttrDictionary().getAsOpaquePointer());
  }
  llvm::append_range(contents, term.operands);
  Term *&known = term.index ? indices[*term.index] : byContents[contents];
  if (!known)
    known = &all.emplace_back(term);
  return known;
}

const Term *Terms::at(Value tensor, const Position &position) {
  return elementAt(tensor, position);
}

Term *Terms::elementAt(Value tensor, const Position &position) {
  std::pair key(tensor.getAsOpaquePointer(), position);
  if (byElement.contains(key))
    return byElement[key];
  // Scores are short formulas, and a chain of residuals may be as long as the whole model.
  constexpr int deepEnough = 48;
  ++depth;
  Term *term = depth < deepEnough ? computedAt(tensor, position) : nullptr;
  --depth;
  if (!term) {
    term = &all.emplace_back(Term{.type = getElementTypeOrSelf(tensor)});
    term->loops.insert(position.begin(), position.end());
    term->loops.erase(noLoop);
  }
  if (!term->stored)
    term->stored = {tensor, position};
  byElement[key] = term;
  return term;
}

Term *Terms::computedAt(Value tensor, const Position &position) {
  Operation *op = tensor.getDefiningOp();
  if (!isView(op)) {
    std::optional<Body> body = op ? enter(cast<OpResult>(tensor), position, {}) : std::nullopt;
    if (!body)
      return nullptr;
    Operation *yield = body->op.getBody()->getTerminator();
    return termOf(yield->getOperand(cast<OpResult>(tensor).getResultNumber()), *body);
  }

  // Only a view that adds or drops dimensions of one element keeps the loops apart.
  SmallVector<std::pair<int, Shapes::Size>> longer;
  for (auto [loop, size] : llvm::zip(position, shapes.shape(tensor)))
    if (size != shapes.number(1))
      longer.emplace_back(loop, size);
  Position earlier;
  size_t next = 0;
  for (Shapes::Size size : shapes.shape(op->getOperand(0))) {
    if (size == shapes.number(1))
      earlier.push_back(noLoop);
    else if (next < longer.size() && longer[next].second == size)
      earlier.push_back(longer[next++].first);
    else
      return nullptr;
  }
  visited.insert(op);
  return elementAt(op->getOperand(0), earlier);
}

std::optional<Terms::Body> Terms::enter(OpResult result, const Position &position,
                                        ArrayRef<int> over) {
  auto op = dyn_cast<GenericOp>(result.getOwner());
  if (!op || !hasPlainMaps(op) || reducedLoopsOf(op).size() != over.size())
    return std::nullopt;
  Body body{op, Position(op.getNumLoops(), noLoop)};
  for (auto [own, loop] : llvm::zip(loopsOf(op.getIndexingMapMatchingResult(result)), position))
    body.loops[own] = loop;
  for (auto [own, loop] : llvm::zip(reducedLoopsOf(op), over))
    body.loops[own] = loop;
  visited.insert(op);
  return body;
}

Term *Terms::termOf(Value scalar, Body &body) {
  if (!body.known.contains(scalar)) {
    Term *term = newTermOf(scalar, body);
    body.known[scalar] = term;
  }
  return body.known[scalar];
}

Term *Terms::newTermOf(Value scalar, Body &body) {
  if (auto argument = dyn_cast<BlockArgument>(scalar)) {
    OpOperand *operand =
        argument.getOwner() == body.op.getBody() ? body.op.getMatchingOpOperand(argument) : nullptr;
    if (!operand || (body.op.isDpsInit(operand) && !isElementwise(body.op)))
      return nullptr;
    Position position;
    for (AffineExpr index : body.op.getMatchingIndexingMap(operand).getResults()) {
      auto own = dyn_cast<AffineDimExpr>(index);
      position.push_back(own ? body.loops[own.getPosition()] : noLoop);
    }
    return elementAt(operand->get(), position);
  }

  Operation *op = scalar.getDefiningOp();
  if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    Position position;
    for (auto [value, size] : llvm::zip(extract.getIndices(), shapes.shape(extract.getTensor()))) {
      auto index = value.getDefiningOp<linalg::IndexOp>();
      if (size == shapes.number(1))
        position.push_back(noLoop);
      else if (index && size == shapes.loops(body.op)[index.getDim()])
        position.push_back(body.loops[index.getDim()]);
      else
        return nullptr;
    }
    return elementAt(extract.getTensor(), position);
  }
  Term term{.type = scalar.getType()};
  if (auto index = dyn_cast<linalg::IndexOp>(op)) {
    term.index = body.loops[index.getDim()];
    if (term.index != noLoop)
      term.loops = {*term.index};
  } else if (isa<tensor::DimOp>(op)) {
    term.size = shapes.integer(scalar);
  } else if (mayBeWidened(op)) {
    term.op = op;
    for (Value operand : op->getOperands()) {
      const Term *part = termOf(operand, body);
      if (!part)
        return nullptr;
      term.operands.push_back(part);
      term.loops.insert(part->loops.begin(), part->loops.end());
    }
  } else {
    return nullptr;
  }
  Term *flag = flagIn(term);
  return flag ? flag : unique(term);
}

namespace {

/// A term that is one of two numbers, as a flag says.
struct TwoValued {
  const Term *flag;
  std::array<double, 2> values;
};

std::optional<TwoValued> asTwoValued(const Term *term) {
  term = term->withoutWidening();
  if (term->is<arith::ExtUIOp, arith::UIToFPOp>())
    term = term->operands[0];
  if (term->type.isInteger(1))
    return TwoValued{term, {0, 1}};
  if (!term->is<arith::SelectOp>())
    return std::nullopt;
  std::optional<double> ifTrue = term->operands[1]->constant(),
                        ifFalse = term->operands[2]->constant();
  if (!ifTrue || !ifFalse)
    return std::nullopt;
  return TwoValued{term->operands[0], {*ifFalse, *ifTrue}};
}

/// Of an op that gives a flag: true if it tests for equality, and false if for its opposite.
std::optional<bool> testsEquality(Operation *op) {
  if (isa<arith::XOrIOp>(op))
    return false;
  StringRef predicate;
  if (auto whole = dyn_cast<arith::CmpIOp>(op))
    predicate = stringifyEnum(whole.getPredicate());
  if (auto real = dyn_cast<arith::CmpFOp>(op))
    predicate = stringifyEnum(real.getPredicate());
  if (llvm::is_contained({"eq", "oeq", "ne", "une"}, predicate))
    return predicate.ends_with("eq");
  return std::nullopt;
}

} // namespace

Term *Terms::flagIn(const Term &term) {
  if (!term.op || !term.type.isInteger(1) || term.operands.size() != 2)
    return nullptr;
  std::optional<bool> equality = testsEquality(term.op);
  std::optional<TwoValued> left = asTwoValued(term.operands[0]);
  std::optional<double> right = term.operands[1]->constant();
  if (!equality || !left || !right || (left->values[0] == *right) == (left->values[1] == *right))
    return nullptr;
  bool isSame = (left->values[1] == *right) == *equality;
  const Term *flag = left->flag;
  if (flag->negates) {
    flag = flag->operands[0];
    isSame = !isSame;
  }
  if (isSame) // all terms are this object's own
    return const_cast<Term *>(flag);
  return unique({.type = term.type, .operands = {flag}, .negates = true, .loops = term.loops});
}

std::optional<Reduction> Terms::reductionOf(const Term *result, ArrayRef<int> over) {
  if (!result->isLoaded() || !result->stored || !result->stored->tensor.getDefiningOp() ||
      llvm::any_of(over, [&](int loop) { return result->loops.contains(loop); }))
    return std::nullopt;
  auto tensor = cast<OpResult>(result->stored->tensor);
  std::optional<Body> body = enter(tensor, result->stored->position, over);
  if (!body)
    return std::nullopt;
  OpOperand *init = body->op.getDpsInitOperand(tensor.getResultNumber());
  Value soFar = body->op.getMatchingBlockArgument(init);
  Operation *combiner = body->op.getMatchingYieldValue(init)->get().getDefiningOp();
  std::optional<double> start = numberIn(filledValueOf(init->get()));
  if (!start || !combiner || combiner->getNumOperands() != 2 ||
      !llvm::is_contained(combiner->getOperands(), soFar))
    return std::nullopt;
  const Term *term = termOf(combiner->getOperand(combiner->getOperand(0) == soFar), *body);
  if (!term)
    return std::nullopt;
  return Reduction{combiner, term, *start};
}

} // namespace lh::payload
