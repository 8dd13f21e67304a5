#include "payload/Epilogue.h"

#include "payload/MatmulText.h"

#include <mlir/AsmParser/AsmParser.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <regex>

namespace lh::source {

static bool takesTheOnlyElement(Operation *op) {
  auto extract = dyn_cast<tensor::ExtractOp>(op);
  return extract && llvm::all_of(extract.getTensor().getType().getShape(),
                                 [](int64_t size) { return size == 1; });
}

Epilogue::Epilogue(const Contraction &contraction, Value last, function_ref<bool(Value)> isStored)
    : contraction(contraction), isStored(isStored), b(last.getLoc(), last.getContext()) {
  b.getContext()->loadDialect<arith::ArithDialect>();
  Type sums = parseType(spell(contraction.workload.acc), b.getContext());
  function =
      func::FuncOp::create(b, "epilogue", b.getFunctionType(sums, getElementTypeOrSelf(last)));
  b.setInsertionPointToStart(function->addEntryBlock());
  func::ReturnOp::create(b, compute(last, Span::Whole));
}

Value Epilogue::convert(Value value, Type type) {
  if (value.getType() == type)
    return value;
  bool wider = type.getIntOrFloatBitWidth() > value.getType().getIntOrFloatBitWidth();
  if (type.isInteger())
    return wider ? arith::ExtSIOp::create(b, type, value).getResult()
                 : arith::TruncIOp::create(b, type, value).getResult();
  if (wider)
    return arith::ExtFOp::create(b, type, value);
  Value narrow = arith::TruncFOp::create(b, type, value);
  epsilon = std::max(epsilon, epsilonOf(elementOf(narrow)));
  return narrow;
}

Value Epilogue::sum() {
  Value total = function->getArgument(0), init = contraction.op->getOperand(2);
  if (!withoutReshapes(init).getDefiningOp<tensor::EmptyOp>()) {
    Value start = scalarOf(init, Span::Whole);
    if (!matchPattern(start, m_AnyZeroFloat()) && !matchPattern(start, m_Zero())) {
      auto argument = dyn_cast<BlockArgument>(start);
      accumulates = argument && inputs[argument.getArgNumber() - 1].second == Span::Whole;
      exact &= argument != nullptr; // the reference adds it first
      start = convert(start, total.getType());
      total = total.getType().isInteger() ? arith::AddIOp::create(b, total, start).getResult()
                                          : arith::AddFOp::create(b, total, start).getResult();
      addsStart = total.getDefiningOp();
    }
    return convert(total, getElementTypeOrSelf(init));
  }
  refuse(
      contraction.op->getLoc(),
      "the contraction adds to a tensor.empty, which holds garbage; start it from a linalg.fill");
}

Value Epilogue::scalarOf(Value value, Span span) {
  value = withoutReshapes(value);
  std::pair key = {value.getAsOpaquePointer(), span};
  if (known.contains(key))
    return known[key];
  if (!isStored(value))
    return known[key] = compute(value, span);
  inputs.emplace_back(value, span);
  (void)function->insertArgument(inputs.size(), getElementTypeOrSelf(value), nullptr, b.getLoc());
  return known[key] = function->getArgument(inputs.size());
}

Value Epilogue::compute(Value value, Span span) {
  value = withoutReshapes(value);
  Operation *op = value.getDefiningOp();
  if (op == contraction.op && span == Span::Whole)
    return sum();
  if (Attribute constant; matchPattern(value, m_Constant(&constant))) {
    auto splat = dyn_cast<SplatElementsAttr>(constant);
    if (!splat && isa<ShapedType>(value.getType()))
      refuse(op->getLoc(),
             "a constant tensor must have one value throughout; pass this one as an argument");
    return arith::ConstantOp::create(b, splat ? splat.getSplatValue<TypedAttr>()
                                              : cast<TypedAttr>(constant));
  }
  if (auto structured = dyn_cast<linalg::LinalgOp>(op);
      structured && structured.getNumReductionLoops() == 0)
    return throughBody(structured, cast<OpResult>(value).getResultNumber(), span);
  if (isa<tensor::SplatOp>(op) || takesTheOnlyElement(op))
    return scalarOf(op->getOperand(0), Span::Scalar);
  if (!OpTrait::hasElementwiseMappableTraits(op))
    refuseOp(op);
  return apply(op, llvm::map_to_vector(op->getOperands(), [&](Value operand) {
                 return scalarOf(operand, isa<ShapedType>(operand.getType()) ? span : Span::Scalar);
               }));
}

Span Epilogue::spanOf(linalg::LinalgOp op, OpOperand &operand, AffineMap toLoops,
                      Span outer) const {
  // Both in the dimensions of the op's result, less those of size 1.
  auto type = dyn_cast<ShapedType>(operand.get().getType());
  ArrayRef<int64_t> shape = cast<ShapedType>(op->getResult(0).getType()).getShape();
  AffineMap map = op.getMatchingIndexingMap(&operand).compose(toLoops);
  SmallVector<int64_t> all, used;
  for (auto [i, size] : llvm::enumerate(shape))
    if (size != 1)
      all.push_back(i);
  for (auto [i, index] : llvm::enumerate(map.getResults()))
    if (auto dimension = dyn_cast<AffineDimExpr>(index); type.getDimSize(i) != 1)
      used.push_back(dimension ? int64_t{dimension.getPosition()} : -1);
  if (used == all && type)
    return outer;
  if (used.empty())
    return Span::Scalar;
  std::optional<Span> span;
  if (used.front() >= 0 && std::ranges::adjacent_find(used, std::greater_equal()) == used.end())
    span = spanWithin(contraction, outer, shape, used);
  if (!span)
    refuse(op.getLoc(), "operand ", operand.getOperandNumber(), " of '", nameOf(op),
           "' cannot be fused: it must be indexed like the contraction's result, less all of its "
           "batch, m or n");
  return *span;
}

Value Epilogue::throughBody(linalg::LinalgOp op, unsigned result, Span span) {
  AffineMap written = op.getMatchingIndexingMap(op.getDpsInitOperand(result));
  if (!written.isPermutation())
    refuseOp(op);
  IRMapping scalars;
  for (OpOperand &operand : op->getOpOperands()) {
    if (op.payloadUsesValueFromOperand(&operand))
      scalars.map(op.getMatchingBlockArgument(&operand),
                  scalarOf(operand.get(), spanOf(op, operand, inversePermutation(written), span)));
    else if (Value unread = withoutReshapes(operand.get());
             op.isDpsInit(&operand) && isa<BlockArgument>(unread))
      destinations.emplace_back(unread, span);
  }
  auto lookUp = [&](Value value) {
    return scalars.contains(value) ? scalars.lookup(value) : scalarOf(value, Span::Scalar);
  };
  for (Operation &scalar : op.getBlock()->without_terminator()) {
    if (!isa<arith::ConstantOp>(scalar) &&
        (!OpTrait::hasElementwiseMappableTraits(&scalar) || scalar.getNumResults() != 1))
      refuseOp(&scalar);
    scalars.map(scalar.getResult(0),
                apply(&scalar, llvm::map_to_vector(scalar.getOperands(), lookUp)));
  }
  return lookUp(op.getBlock()->getTerminator()->getOperand(result));
}

/// No target computes in fewer than 32 bits, so narrower floats are widened, and rounded again.
Value Epilogue::apply(Operation *op, ValueRange operands) {
  Type type = getElementTypeOrSelf(op->getResult(0));
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    return convert(operands[0], type);
  exact &= !isa<math::MathDialect>(op->getDialect()) &&
           !isa<arith::MulFOp, arith::DivFOp, arith::RemFOp>(op);
  auto widened = [&](Type own) {
    return isa<FloatType>(own) && own.getIntOrFloatBitWidth() < 32 &&
                   !isa<arith::ConstantOp, arith::BitcastOp>(op)
               ? b.getF32Type()
               : own;
  };
  SmallVector<Value> wide = llvm::map_to_vector(
      operands, [&](Value operand) { return convert(operand, widened(operand.getType())); });
  Operation *copy = b.clone(*op);
  copy->setOperands(wide);
  copy->getResult(0).setType(widened(type));
  return convert(copy->getResult(0), type);
}

Json Epilogue::toJson() const {
  Block &body = function.get().front();
  if (body.getTerminator()->getOperand(0) == body.getArgument(0) && inputs.empty())
    return {};
  std::string text;
  llvm::raw_string_ostream(text) << function.get();
  text = text.substr(text.find('\n') + 1);
  text = replaceAll(text.substr(0, text.rfind('}')), "  return ", "  linalg.yield ");
  text = std::regex_replace(std::regex_replace(text, std::regex(R"(%arg0\b)"), "%sum"),
                            std::regex(R"(%arg(\d+))"), "%in$1_i");
  Json json = {{"inputs", Json::array()}, {"body", text}};
  for (auto [tensor, span] : inputs) {
    Json &input = json["inputs"].emplace_back(Json{{"name", cat("in", json["inputs"].size() + 1)},
                                                   {"dtype", lh::nameOf(elementOf(tensor))},
                                                   {"row", span == Span::Row}});
    if (span != Span::Row && span != Span::Whole)
      input["along"] = sizesOf(span, contraction.workload);
  }
  return json;
}

static bool isCast(Operation *op) { return op && isa<CastOpInterface>(op); }

static Value beforeCasts(Value value) {
  while (isCast(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

std::vector<std::string> Epilogue::names() const {
  auto nameOfStep = [&](ArrayRef<Operation *> ops) -> std::string {
    auto has = [&](auto kind) { return llvm::any_of(ops, llvm::IsaPred<decltype(kind)>); };
    Operation *op = ops.back();
    std::optional<Span> read;
    bool zero = false, constant = false;
    for (Value operand : llvm::map_range(op->getOperands(), beforeCasts)) {
      if (auto argument = dyn_cast<BlockArgument>(operand); argument && argument.getArgNumber() > 0)
        read = inputs[argument.getArgNumber() - 1].second;
      constant |= matchPattern(operand, m_Constant());
      zero |= matchPattern(operand, m_AnyZeroFloat()) || matchPattern(operand, m_Zero());
    }
    if (zero && isa<arith::MaximumFOp, arith::MaxNumFOp, arith::MaxSIOp, arith::SelectOp>(op))
      return "relu";
    if (ops.size() > 1 && (has(math::ErfOp()) || has(math::ErfcOp())))
      return "gelu";
    if (has(math::ExpOp()) && has(arith::DivFOp()))
      return has(math::AbsFOp()) && !has(arith::MulFOp()) ? "sigmoid" : "silu";
    if (ops.size() > 1)
      return "elementwise";
    if (read && isa<arith::AddFOp, arith::AddIOp>(op))
      return read == Span::Whole ? "residual" : "bias";
    if ((read || constant) && isa<arith::MulFOp, arith::MulIOp>(op))
      return read.value_or(Span::Scalar) == Span::Scalar ? "scale" : "mul";
    return op->getName().stripDialect().str();
  };

  // A step ends where a single value carries all that is left of the sum.
  Block &body = function.get().front();
  std::vector<std::string> steps;
  DenseMap<Value, int64_t> usesLeft = {{body.getArgument(0), body.getArgument(0).getNumUses()}};
  SmallVector<Operation *> step;
  for (Operation &op : body.without_terminator()) {
    bool carries = false;
    for (Value operand : op.getOperands())
      if (usesLeft.contains(operand)) {
        carries = true;
        if (int64_t left = --usesLeft[operand]; left == 0)
          usesLeft.erase(operand);
      }
    if (!carries)
      continue;
    if (!isCast(&op) && (&op != addsStart || !accumulates))
      step.push_back(&op);
    if (usesLeft.empty() && !step.empty())
      steps.push_back(nameOfStep(std::exchange(step, {})));
    if (!op.use_empty())
      usesLeft[op.getResult(0)] = op.getResult(0).getNumUses();
  }
  std::string all = replaceAll(lh::join(steps, " "), "negf exp addf divf", "sigmoid");
  return all.empty() ? steps : split(all, ' ');
}

} // namespace lh::source
