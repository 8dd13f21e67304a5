#include "capi/FormulaTable.h"

#include "expr/Parser.h"

#include <algorithm>

namespace lh::capi {

using Cell = FormulaTable::Cell;

enum class FormulaTable::Op : uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  CeilDivide,
  Min,
  Max,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  And,
  Or
};

FormulaTable::FormulaTable(const Sizes &known) {
  for (const auto &[name, value] : known)
    names[name] = number(value);
}

Cell FormulaTable::addGiven() {
  cells.push_back(0);
  return cells.size() - 1;
}

Cell FormulaTable::number(int64_t value) {
  auto [place, isNew] = numbers.emplace(value, cells.size());
  if (isNew)
    cells.push_back(value);
  return place->second;
}

Cell FormulaTable::step(Op op, Cell left, Cell right) {
  auto [place, isNew] = results.emplace(std::tuple(op, left, right), cells.size());
  if (isNew)
    steps.push_back({op, left, right, addGiven()});
  return place->second;
}

TermRef FormulaTable::parse(const std::string &formula) {
  Scope scope;
  scope.setFallback([this](const std::string &name) {
    if (!std::ranges::count(slots, name))
      slots.push_back(name);
    return slotTerm(std::ranges::find(slots, name) - slots.begin());
  });
  return parseFormula(formula, scope);
}

Cell FormulaTable::add(const std::string &formula) {
  if (!formulas.contains(formula))
    formulas.emplace(formula, add(*parse(formula)));
  return formulas.at(formula);
}

Cell FormulaTable::add(const std::string &formula, int64_t ifEmpty) {
  return formula.empty() ? number(ifEmpty) : add(formula);
}

Cell FormulaTable::add(const Term &term) {
  using Kind = Term::Op;
  static const std::map<Kind, Op> infixes = {{Kind::Add, Op::Add},
                                             {Kind::Subtract, Op::Subtract},
                                             {Kind::Multiply, Op::Multiply},
                                             {Kind::Divide, Op::Divide},
                                             {Kind::Remainder, Op::Remainder},
                                             {Kind::Equal, Op::Equal},
                                             {Kind::NotEqual, Op::NotEqual},
                                             {Kind::Less, Op::Less},
                                             {Kind::LessEqual, Op::LessEqual},
                                             {Kind::And, Op::And},
                                             {Kind::Or, Op::Or}};
  static const std::map<std::string, Op> functions = {
      {"min", Op::Min}, {"max", Op::Max}, {"ceil_div", Op::CeilDivide}};
  auto operand = [&](size_t index) { return add(*term.operands.at(index)); };
  switch (term.op) {
  case Kind::Constant:
    return number(term.constant.is_boolean() ? term.constant.get<bool>()
                                             : integerOf(term.constant));
  case Kind::Slot:
    if (!isKnown(term))
      throw std::invalid_argument(
          cat("the size '", slots[term.slot], "' does not follow from the shapes of the inputs"));
    return names.at(slots[term.slot]);
  case Kind::Not:
    return step(Op::Equal, operand(0), number(0));
  case Kind::Greater:
    return step(Op::Less, operand(1), operand(0));
  case Kind::GreaterEqual:
    return step(Op::LessEqual, operand(1), operand(0));
  case Kind::Call:
    return step(functions.at(term.function->name), operand(0), operand(1));
  default:
    return step(infixes.at(term.op), operand(0), operand(1));
  }
}

bool FormulaTable::isKnown(const Term &term) const {
  return std::ranges::all_of(term.inputs, [&](int slot) { return defines(slots[slot]); });
}

bool FormulaTable::solve(const std::string &formula, Cell value) {
  TermRef term = parse(formula);
  return !isKnown(*term) && solve(*term, value);
}

bool FormulaTable::solve(const Term &term, Cell value) {
  if (term.op == Term::Op::Slot) {
    names[slots[term.slot]] = value;
    return true;
  }
  static const std::map<Term::Op, Op> inverses = {{Term::Op::Add, Op::Subtract},
                                                  {Term::Op::Subtract, Op::Add},
                                                  {Term::Op::Multiply, Op::Divide},
                                                  {Term::Op::Divide, Op::Multiply}};
  if (!inverses.contains(term.op))
    return false;
  const Term *open = term.operands[0].get(), *known = term.operands[1].get();
  bool commutes = term.op == Term::Op::Add || term.op == Term::Op::Multiply;
  if (commutes && isKnown(*open))
    std::swap(open, known);
  return isKnown(*known) && solve(*open, step(inverses.at(term.op), value, add(*known)));
}

void FormulaTable::evaluate(std::span<int64_t> values) const {
  for (const auto &[op, left, right, place] : steps) {
    int64_t x = values[left], y = values[right], result = 0;
    bool fails = false;
    switch (op) {
    case Op::Add:
      fails = __builtin_add_overflow(x, y, &result);
      break;
    case Op::Subtract:
      fails = __builtin_sub_overflow(x, y, &result);
      break;
    case Op::Multiply:
      fails = __builtin_mul_overflow(x, y, &result);
      break;
    case Op::Divide:
    case Op::Remainder:
    case Op::CeilDivide:
      fails = y == 0 || x == INT64_MIN;
      if (fails)
        break;
      result = op == Op::Remainder ? x % y : x / y;
      result += op == Op::CeilDivide && x % y != 0 && (x < 0) == (y < 0);
      break;
    case Op::Min:
      result = std::min(x, y);
      break;
    case Op::Max:
      result = std::max(x, y);
      break;
    case Op::Equal:
      result = x == y;
      break;
    case Op::NotEqual:
      result = x != y;
      break;
    case Op::Less:
      result = x < y;
      break;
    case Op::LessEqual:
      result = x <= y;
      break;
    case Op::And:
      result = x != 0 && y != 0;
      break;
    case Op::Or:
      result = x != 0 || y != 0;
      break;
    }
    values[place] = fails ? INT64_MAX : result;
  }
}

} // namespace lh::capi
