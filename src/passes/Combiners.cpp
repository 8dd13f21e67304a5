#include "passes/Combiners.h"

#include <mlir/Dialect/Linalg/IR/Linalg.h>

namespace lh {

std::optional<Combiners::Combiner> Combiners::plain(Value carried, Value next) {
  Operation *op = next.getDefiningOp();
  if (!op || op->getBlock() != carried.getParentBlock() || !next.hasOneUse() ||
      llvm::count(op->getOperands(), carried) != 1)
    return std::nullopt;
  StringRef name = op->getName().getStringRef();
  if (isa<arith::AddFOp>(op)) // adding +0 would lose the sign of -0
    return Combiner{name, FloatAttr::get(next.getType(), -0.0)};
  if (isa<arith::MulFOp, arith::AddIOp, arith::MulIOp, arith::XOrIOp>(op))
    return Combiner{name, isa<arith::XOrIOp>(op) ? IntegerAttr::get(next.getType(), 0)
                                                 : *arith::getNeutralElement(op)};
  if (isa<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp, arith::MinNumFOp, arith::MaxSIOp,
          arith::MinSIOp, arith::MaxUIOp, arith::MinUIOp, arith::AndIOp, arith::OrIOp>(op))
    return Combiner{name};
  return std::nullopt;
}

/// Whether `x` is strictly beyond `y`, in the direction in which `extreme` looks. Null for an op
/// that is no maximum or minimum that keeps a NaN.
static std::optional<uint64_t> predicateOf(StringRef extreme) {
  static const std::map<StringRef, uint64_t> predicates = {
      {"arith.maximumf", uint64_t(arith::CmpFPredicate::OGT)},
      {"arith.minimumf", uint64_t(arith::CmpFPredicate::OLT)},
      {"arith.maxsi", uint64_t(arith::CmpIPredicate::sgt)},
      {"arith.minsi", uint64_t(arith::CmpIPredicate::slt)},
      {"arith.maxui", uint64_t(arith::CmpIPredicate::ugt)},
      {"arith.minui", uint64_t(arith::CmpIPredicate::ult)}};
  return predicates.contains(extreme) ? std::optional(predicates.at(extreme)) : std::nullopt;
}

/// Whether it is the number of the one loop that is reduced.
static bool countsTerms(Value position, Block &body) {
  if (auto cast = position.getDefiningOp<arith::IndexCastOp>();
      cast && (cast.getType().isInteger(32) || cast.getType().isInteger(64)))
    position = cast.getIn();
  if (auto loop = dyn_cast<scf::ForOp>(body.getParentOp()))
    return position == loop.getInductionVar();
  auto index = position.getDefiningOp<linalg::IndexOp>();
  auto op = cast<linalg::LinalgOp>(body.getParentOp());
  return index && op.getNumReductionLoops() == 1 &&
         op.getIteratorTypesArray()[index.getDim()] == utils::IteratorType::reduction;
}

std::optional<Combiners> Combiners::of(Block &body, ValueRange carried) {
  ValueRange next = body.getTerminator()->getOperands();
  Combiners result;
  DenseMap<Value, int64_t> uses;
  for (auto [value, following] : llvm::zip(carried, next)) {
    ++uses[value];
    if (std::optional<Combiner> combiner = plain(value, following)) {
      result.all.push_back(*combiner);
      continue;
    }
    // position = term > extreme ? number of the term : position
    auto select = following.getDefiningOp<arith::SelectOp>();
    Operation *compare = select ? select.getCondition().getDefiningOp() : nullptr;
    if (!isa_and_nonnull<arith::CmpFOp, arith::CmpIOp>(compare) || !compare->hasOneUse() ||
        !following.hasOneUse() || select.getFalseValue() != value ||
        !countsTerms(select.getTrueValue(), body) ||
        !llvm::is_contained(carried, compare->getOperand(1)))
      return std::nullopt;
    unsigned extreme = llvm::find(carried, compare->getOperand(1)) - carried.begin();
    std::optional<Combiner> other = plain(carried[extreme], next[extreme]);
    if (!other ||
        !llvm::is_contained(next[extreme].getDefiningOp()->getOperands(), compare->getOperand(0)) ||
        predicateOf(other->op) != compare->getAttrOfType<IntegerAttr>("predicate").getInt())
      return std::nullopt;
    ++uses[carried[extreme]];
    result.all.push_back({arith::MinSIOp::getOperationName(), nullptr, extreme});
  }
  if (llvm::any_of(carried, [&](Value value) { return value.getNumUses() != uses[value]; }))
    return std::nullopt;
  return result;
}

static Value apply(ImplicitLocOpBuilder &b, StringRef op, Value x, Value y) {
  return b.create(b.getLoc(), b.getStringAttr(op), {x, y}, x.getType())->getResult(0);
}

SmallVector<Value> Combiners::startOfShare(ImplicitLocOpBuilder &b, ValueRange start) const {
  SmallVector<Value> values(start);
  for (auto [value, combiner] : llvm::zip(values, all))
    if (combiner.neutral)
      value = arith::ConstantOp::create(b, combiner.neutral);
  return values;
}

SmallVector<Value> Combiners::combine(ImplicitLocOpBuilder &b, ValueRange x, ValueRange y) const {
  SmallVector<Value> values;
  for (auto [first, second, combiner] : llvm::zip(x, y, all)) {
    Value value = apply(b, combiner.op, first, second);
    if (std::optional<unsigned> extreme = combiner.extreme) {
      auto wins = [&](ValueRange one, ValueRange other) -> Value {
        uint64_t predicate = *predicateOf(all[*extreme].op);
        if (isa<FloatType>(getElementTypeOrSelf(one[*extreme])))
          return arith::CmpFOp::create(b, arith::CmpFPredicate(predicate), one[*extreme],
                                       other[*extreme]);
        return arith::CmpIOp::create(b, arith::CmpIPredicate(predicate), one[*extreme],
                                     other[*extreme]);
      };
      value = arith::SelectOp::create(b, wins(x, y), first, value);
      value = arith::SelectOp::create(b, wins(y, x), second, value);
    }
    values.push_back(value);
  }
  return values;
}

SmallVector<Value> Combiners::finish(ImplicitLocOpBuilder &b, ValueRange start,
                                     ValueRange combined) const {
  SmallVector<Value> values(combined);
  for (auto [value, first, combiner] : llvm::zip(values, start, all))
    if (combiner.neutral)
      value = apply(b, combiner.op, first, value);
  return values;
}

Value Combiners::needsOrder(ImplicitLocOpBuilder &b, ValueRange results) const {
  Value any;
  for (const Combiner &combiner : all)
    if (combiner.extreme && isa<FloatType>(results[*combiner.extreme].getType())) {
      Value extreme = results[*combiner.extreme];
      Value isNan = arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, extreme, extreme);
      any = any ? arith::OrIOp::create(b, any, isNan) : isNan;
    }
  return any;
}

} // namespace lh
