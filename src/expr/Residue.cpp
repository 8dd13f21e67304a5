// From an expression to a formula of a bundle.

#include "expr/Expression.h"
#include "expr/Formula.h"
#include "expr/Term.h"

#include <algorithm>
#include <numeric>

namespace lh {
namespace {

using Op = Term::Op;

const std::map<Op, const char *> spellings = {
    {Op::Add, "+"},        {Op::Subtract, "-"}, {Op::Multiply, "*"},     {Op::Divide, "/"},
    {Op::Remainder, "%"},  {Op::Equal, "=="},   {Op::NotEqual, "!="},    {Op::Less, "<"},
    {Op::LessEqual, "<="}, {Op::Greater, ">"},  {Op::GreaterEqual, ">="}};

class Reducer {
public:
  Reducer(const Env &env, const std::map<int, std::string> &open) : env(env), open(open) {}

  Residue reduce(const Term &term) const {
    if (isClosed(term))
      return {cat(numberIn(term))};
    auto operand = [&](size_t index) { return reduce(*term.operands[index]); };
    switch (term.op) {
    case Op::Slot:
      return {asOperand(open.at(term.slot))};
    case Op::Not: {
      std::string inner = operand(0).formula;
      if (inner == "0" || inner == "1")
        return {inner == "0" ? "1" : "0"};
      return {cat("!(", inner, ')')};
    }
    case Op::And:
    case Op::Or:
      return connect(term.op == Op::And, operand(0), operand(1));
    case Op::Choose:
      if (isClosed(*term.operands[0]))
        return operand(numberIn(*term.operands[0]) != 0 ? 1 : 2);
      break;
    case Op::In:
      if (isClosed(*term.operands[1]))
        return anyOf(operand(0).formula, evaluate(*term.operands[1], env));
      break;
    case Op::Call:
      if (const std::string &name = term.function->name;
          term.operands.size() == 2 && (name == "min" || name == "max" || name == "ceil_div"))
        return {cat(name, '(', operand(0).formula, ", ", operand(1).formula, ')')};
      break;
    default:
      if (spellings.contains(term.op))
        return {cat(enclosed(operand(0).formula), ' ', spellings.at(term.op), ' ',
                    enclosed(operand(1).formula)),
                rangesOf(term)};
    }
    throw EvaluationError("a choice at launch may use on a dynamic size only arithmetic, "
                          "comparisons, 'in', min, max and ceil_div");
  }

private:
  bool isClosed(const Term &term) const {
    return std::ranges::none_of(term.inputs, [&](int slot) { return open.contains(slot); });
  }

  int64_t numberIn(const Term &term) const {
    Json value = evaluate(term, env);
    return value.is_boolean() ? value.get<bool>() : integerOf(value);
  }

  static std::string asOperand(const std::string &formula) {
    auto inWord = [](unsigned char c) { return std::isalnum(c) || c == '_'; };
    return std::ranges::all_of(formula, inWord) ? formula : cat('(', formula, ')');
  }

  static std::string enclosed(const std::string &text) {
    return text.find(' ') == std::string::npos ? text : cat('(', text, ')');
  }

  static Residue anyOf(const std::string &size, const Json &values) {
    Residue result{"0"};
    for (const Json &value : listOf(values))
      result = connect(false, result, {cat(enclosed(size), " == ", integerOf(value))});
    return result;
  }

  static Residue connect(bool both, Residue left, Residue right) {
    const char *neutral = both ? "1" : "0", *decisive = both ? "0" : "1";
    if (left.formula == decisive || right.formula == neutral)
      return left;
    if (right.formula == decisive || left.formula == neutral)
      return right;
    if (!both)
      return {cat('(', left.formula, " || ", right.formula, ')')};
    left.formula += " && " + right.formula;
    for (const auto &[slot, range] : right.ranges) {
      SizeRange &known = left.ranges[slot];
      known = {std::max(known.least, range.least), std::min(known.most, range.most),
               std::min(std::lcm(known.multipleOf, range.multipleOf), 2 * maxDynamicSize)};
    }
    return left;
  }

  /// Reads `m <= 32`, `32 >= m` and `k % 16 == 0`.
  std::map<int, SizeRange> rangesOf(const Term &comparison) const {
    bool mirrored = isClosed(*comparison.operands[0]);
    const Term &size = *comparison.operands[mirrored], &other = *comparison.operands[!mirrored];
    Op op = comparison.op;
    if (op < Op::Equal || op == Op::NotEqual || !isClosed(other))
      return {};
    auto bounded = [](int64_t value) { return std::clamp<int64_t>(value, 0, 2 * maxDynamicSize); };
    int64_t limit = bounded(numberIn(other));
    if (op == Op::Equal && limit == 0 && size.op == Op::Remainder &&
        size.operands[0]->op == Op::Slot && isClosed(*size.operands[1]))
      return {{size.operands[0]->slot,
               {.multipleOf = std::max<int64_t>(bounded(numberIn(*size.operands[1])), 1)}}};
    if (size.op != Op::Slot)
      return {};
    if (op == Op::Equal)
      return {{size.slot, {limit, limit, std::max<int64_t>(limit, 1)}}};
    bool strict = op == Op::Less || op == Op::Greater;
    bool below = (op == Op::Less || op == Op::LessEqual) != mirrored;
    return {{size.slot, below ? SizeRange{.most = limit - strict} : SizeRange{limit + strict}}};
  }

  const Env &env;
  const std::map<int, std::string> &open;
};

} // namespace

Residue Expression::residue(const Env &env, const std::map<int, std::string> &open) const {
  try {
    return Reducer(env, open).reduce(*root);
  } catch (const EvaluationError &error) {
    badInput(place, "in this condition: ", error.what());
  }
}

} // namespace lh
