#include "passes/loops/ShiftedSum.h"

#include "passes/loops/Slices.h"
#include "passes/loops/Steps.h"
#include "passes/maths/Number.h"

#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/Matchers.h>

namespace lh::loops {
namespace {

using maths::Number;

/// What a pass with one result combines it with in each trip, if it does so by one of `Ops`.
template <typename... Ops>
Value termOf(scf::ForOp pass) {
  if (pass.getNumResults() != 1 || !pass.getRegionIterArg(0).hasOneUse())
    return nullptr;
  Operation *next = pass.getYieldedValues()[0].getDefiningOp();
  if (!isa_and_nonnull<Ops...>(next) || *pass.getRegionIterArg(0).user_begin() != next)
    return nullptr;
  return next->getOperand(next->getOperand(0) == pass.getRegionIterArg(0));
}

/// Null unless the term is a square.
Value rootOf(Value term, scf::ForOp pass) {
  Operation *op = term.getDefiningOp();
  if (!isa_and_nonnull<arith::MulFOp, math::FPowIOp, math::PowFOp>(op))
    return nullptr;
  Value x = op->getOperand(0), y = op->getOperand(1);
  APFloat power(0.0);
  bool isTwo = getConstantIntValue(y) == 2 ||
               (matchPattern(y, m_ConstantFloat(&power)) && power.isExactlyValue(2));
  return (isa<arith::MulFOp>(op) ? Likeness(pass, pass).holds(x, y) : isTwo) ? x : nullptr;
}

Number exponential(Number x) { return x.apply<math::ExpOp>(); }

/// How many elements there are, and the sums of their distances from `centre` and of the squares of
/// those. The distances do not add up to 0, since a mean is rounded.
struct Moments {
  Number count, centre, distances, squares;

  static Moments of(ImplicitLocOpBuilder &b, ValueRange state) {
    return {{b, state[0]}, {b, state[1]}, {b, state[2]}, {b, state[3]}};
  }

  Moments around(Number other) const {
    Number move = centre - other, moved = fma(count, move, distances);
    return {count, other, moved, fma(move, distances + moved, squares)};
  }
};

bool isMinusInfinityOrNan(Value value) {
  APFloat number(0.0);
  return matchPattern(value, m_ConstantFloat(&number)) &&
         (number.isNaN() || number.isNegInfinity());
}

/// The sum is at least 1 and at most the count of its terms, so its reciprocal is a normal number.
void multiplyByReciprocal(Value sum) {
  ImplicitLocOpBuilder b(sum.getLoc(), sum.getContext());
  b.setInsertionPointAfterValue(sum);
  auto users = llvm::to_vector(SetVector<Operation *>(sum.user_begin(), sum.user_end()));
  Value reciprocal = (1 / Number(b, sum)).get();
  for (Operation *user : users)
    if (auto division = dyn_cast<arith::DivFOp>(user); division && division.getRhs() == sum) {
      b.setInsertionPoint(division);
      division.replaceAllUsesWith(
          arith::MulFOp::create(b, division.getLhs(), reciprocal).getResult());
      division.erase();
    }
}

void simplifySoftmax(const ShiftedSum &sum, ArrayRef<scf::ForOp> passes) {
  auto maximum = sum.shift.getDefiningOp<scf::ForOp>();
  Value element = maximum ? termOf<arith::MaximumFOp, arith::MaxNumFOp>(maximum) : nullptr;
  if (!element || !Likeness(maximum, sum.pass).holds(element, sum.x) ||
      !isMinusInfinityOrNan(maximum.getInitArgs()[0]) ||
      !matchPattern(sum.pass.getInitArgs()[0], m_AnyZeroFloat()))
    return;
  UnitAttr mark = UnitAttr::get(element.getContext());
  for (scf::ForOp pass : passes)
    for (math::ExpOp power : pass.getOps<math::ExpOp>())
      if (auto lowered = power.getOperand().getDefiningOp<arith::SubFOp>();
          lowered && lowered.getRhs() == sum.shift &&
          Likeness(maximum, pass).holds(element, lowered.getLhs()))
        power->setAttr(softmaxAttribute, mark);

  // A NaN among the elements reaches the sum anyway. If that reaches every result, the maximum
  // need not keep it.
  Value total = sum.pass.getResult(0);
  if (llvm::all_of(accessesIn(sum.pass->getParentOp()), [&](const Access &access) {
        return !access.stores || access.isLocal() || dependsOn(access.op->getOperand(0), total);
      })) {
    ImplicitLocOpBuilder b(maximum.getLoc(), maximum);
    maximum.getInitArgsMutable().assign(Number(b, total).like(-INFINITY).get());
    Operation *exact = maximum.getYieldedValues()[0].getDefiningOp();
    b.setInsertionPoint(exact);
    Operation *loose = arith::MaxNumFOp::create(b, element, maximum.getRegionIterArg(0));
    loose->setAttr(softmaxAttribute, mark);
    exact->replaceAllUsesWith(loose);
    exact->erase();
  }
  multiplyByReciprocal(total);
}

} // namespace

std::optional<ShiftedSum> ShiftedSum::of(scf::ForOp pass) {
  Value term = termOf<arith::AddFOp>(pass);
  if (!term || (!term.getType().isF32() && !term.getType().isF64()))
    return std::nullopt;
  auto power = term.getDefiningOp<math::ExpOp>();
  Value inner = power ? power.getOperand() : rootOf(term, pass);
  auto difference = inner ? inner.getDefiningOp<arith::SubFOp>() : nullptr;
  if (!difference || !pass.isDefinedOutsideOfLoop(difference.getRhs()))
    return ShiftedSum{pass, Kind::Plain, term};
  return ShiftedSum{pass, power ? Kind::Exponentials : Kind::Squares, difference.getLhs(),
                    difference.getRhs()};
}

bool ShiftedSum::canJoin(scf::ForOp earlier) const {
  if (pass->getBlock() != earlier->getBlock() || !isa<scf::ParallelOp>(pass->getParentOp()) ||
      pass.getUpperBound() != earlier.getUpperBound() ||
      llvm::any_of(accessesIn(pass),
                   [](const Access &access) { return access.stores || access.isLocal(); }))
    return false;
  for (Operation *op = earlier; op != pass; op = op->getNextNode())
    if (llvm::any_of(op->getResults(), [&](Value result) { return dependsOn(x, result); }))
      return false;
  return true;
}

SmallVector<Value> ShiftedSum::start(ImplicitLocOpBuilder &b) const {
  auto type = cast<FloatType>(x.getType());
  if (kind == Kind::Squares)
    return SmallVector<Value>(4, zeroOf(b, type));
  if (kind == Kind::Plain)
    return {arith::ConstantOp::create(b, b.getFloatAttr(type, -0.0))};
  // Not minus infinity: a block that is wholly masked would then be shifted to NaN.
  APFloat lowest = APFloat::getLargest(type.getFloatSemantics(), /*Negative=*/true);
  return {arith::ConstantOp::create(b, b.getFloatAttr(type, lowest)), zeroOf(b, type)};
}

SmallVector<Value> ShiftedSum::advance(ImplicitLocOpBuilder &b, ValueRange state, int64_t columns,
                                       BlockWork overBlock) const {
  // Gives `fold` each element of the block, with what it returned for the one before.
  auto reduce = [&](Number first, function_ref<Number(Number, Number)> fold) {
    auto work = [&](Value column, ValueRange carried) -> SmallVector<Value> {
      IRMapping mapping;
      mapping.map(pass.getInductionVar(), column);
      return {fold({b, recompute(b, x, mapping, pass)}, {b, carried[0]}).get()};
    };
    return Number(b, overBlock(work, first.get())[0]);
  };
  auto add = [](Number element, Number sum) { return element + sum; };
  if (kind == Kind::Plain)
    return {reduce({b, state[0]}, add).get()};

  if (kind == Kind::Exponentials) {
    Number before(b, state[0]);
    Number largest = reduce(
        before, [](Number element, Number most) { return element.apply<arith::MaxNumFOp>(most); });
    Number sum =
        reduce(Number(b, state[1]) * exponential(before - largest),
               [&](Number element, Number all) { return exponential(element - largest) + all; });
    return {largest.get(), sum.get()};
  }

  Moments old = Moments::of(b, state);
  auto distances = [&](const Moments &moments) {
    return reduce(moments.distances,
                  [&](Number element, Number sum) { return element - moments.centre + sum; });
  };
  Number count = old.count + columns;
  Moments moved = old.around(old.centre + distances(old) / count);
  Number squares = reduce(moved.squares, [&](Number element, Number sum) {
    Number distance = element - moved.centre;
    return distance * distance + sum;
  });
  return {count.get(), moved.centre.get(), distances(moved).get(), squares.get()};
}

Value ShiftedSum::finish(ImplicitLocOpBuilder &b, ValueRange state) const {
  if (kind == Kind::Plain)
    return state[0];
  if (kind == Kind::Squares)
    return Moments::of(b, state).around({b, shift}).squares.get();
  return (Number(b, state[1]) * exponential(Number(b, state[0]) - Number(b, shift))).get();
}

void simplifySoftmaxes(ArrayRef<scf::ForOp> passes) {
  for (scf::ForOp pass : passes)
    if (std::optional<ShiftedSum> sum = ShiftedSum::of(pass);
        sum && sum->kind == ShiftedSum::Kind::Exponentials &&
        isa<scf::ParallelOp>(pass->getParentOp()))
      simplifySoftmax(*sum, passes);
}

} // namespace lh::loops
