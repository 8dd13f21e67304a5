#include "payload/attention/Softmax.h"

#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::payload {
namespace {

struct Quotient {
  const Term *dividend, *divisor;
};

/// x / y, or x * (1 / y).
std::optional<Quotient> quotientOf(const Term *term) {
  if (term->is<arith::DivFOp>())
    return Quotient{term->operands[0]->withoutCasts(), term->operands[1]->withoutCasts()};
  for (int side = 0; term->is<arith::MulFOp>() && side < 2; ++side) {
    const Term *inverse = term->operands[side]->withoutCasts();
    if (inverse->is<arith::DivFOp>() && inverse->operands[0]->constant() == 1)
      return Quotient{term->operands[1 - side]->withoutCasts(),
                      inverse->operands[1]->withoutCasts()};
  }
  return std::nullopt;
}

struct Flag {
  explicit Flag(const Term *flag)
      : term(flag->negates ? flag->operands[0] : flag), negated(flag->negates) {}

  const Term *term;
  bool negated;
};

/// Whether `condition` says that all scores of the row are -inf, or that none is anything else.
bool saysAllAreHidden(const Term *condition, const Term *score, int loop, Terms &terms) {
  Flag ofRow(condition);
  std::optional<Reduction> flags = terms.reductionOf(ofRow.term, loop);
  if (!flags)
    return false;
  bool isAll = isa<arith::AndIOp>(flags->combiner) && flags->start == 1,
       isAny = isa<arith::OrIOp>(flags->combiner) && flags->start == 0;
  Flag ofScore(flags->term);
  auto test = dyn_cast_if_present<arith::CmpFOp>(ofScore.term->op);
  if (!(ofRow.negated ? isAny : isAll) || !test ||
      ofScore.term->operands[0]->withoutCasts() != score ||
      ofScore.term->operands[1]->constant() != -HUGE_VAL)
    return false;
  using enum arith::CmpFPredicate;
  return test.getPredicate() == (ofScore.negated == ofRow.negated ? OEQ : UNE);
}

} // namespace

std::optional<Softmax> Softmax::match(const Term *weight, int loop, Terms &terms) {
  weight = weight->withoutCasts();
  const Term *givesZero = nullptr;
  if (weight->is<arith::SelectOp>() && weight->operands[1]->constant() == 0) {
    givesZero = weight->operands[0];
    weight = weight->operands[2]->withoutCasts();
  }
  std::optional<Quotient> quotient = quotientOf(weight);
  if (!quotient || !quotient->dividend->is<math::ExpOp>())
    return std::nullopt;
  std::optional<Reduction> sum = terms.reductionOf(quotient->divisor, loop);
  const Term *exponent = quotient->dividend->operands[0]->withoutCasts();
  if (!sum || !isa<arith::AddFOp>(sum->combiner) || sum->start != 0 ||
      sum->term->withoutCasts() != quotient->dividend || !exponent->is<arith::SubFOp>())
    return std::nullopt;

  // What the maximum starts from cancels, so it does not matter.
  const Term *score = exponent->operands[0]->withoutCasts();
  std::optional<Reduction> peak = terms.reductionOf(exponent->operands[1]->withoutCasts(), loop);
  if (!peak || !isa<arith::MaximumFOp, arith::MaxNumFOp>(peak->combiner) ||
      peak->term->withoutCasts() != score ||
      (givesZero && !saysAllAreHidden(givesZero, score, loop, terms)))
    return std::nullopt;
  return Softmax{score, givesZero != nullptr};
}

} // namespace lh::payload
