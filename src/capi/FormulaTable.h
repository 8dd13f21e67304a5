#pragma once

#include "expr/Formula.h"
#include "expr/Term.h"

namespace lh::capi {

/// A bundle's formulas as one list of integer steps, in which what they share is computed once.
/// A launch has nanoseconds for each of them, which is too little to parse one or walk a tree.
class FormulaTable {
public:
  /// The place of a value among all.
  using Cell = uint32_t;

  /// `known` are the sizes that never change.
  explicit FormulaTable(const Sizes &known);

  Cell number(int64_t value);
  /// A cell that the caller fills before `evaluate`.
  Cell addGiven();
  /// Throws std::exception on what is no formula, or has a name that is not defined.
  Cell add(const std::string &formula);
  Cell add(const std::string &formula, int64_t ifEmpty);
  /// If the formula has one name that is not defined, and can be solved for it, defines that name
  /// by the formula's having this value.
  bool solve(const std::string &formula, Cell value);
  bool defines(const std::string &name) const { return names.contains(name); }

  /// The values of the numbers, and room for the others.
  const std::vector<int64_t> &blank() const { return cells; }
  /// A result that 64 bits do not hold, or a division by zero, gives INT64_MAX.
  void evaluate(std::span<int64_t> values) const;

private:
  enum class Op : uint8_t;
  struct Step {
    Op op;
    Cell left, right, result;
  };

  TermRef parse(const std::string &formula);
  bool isKnown(const Term &term) const;
  Cell add(const Term &term);
  Cell step(Op op, Cell left, Cell right);
  bool solve(const Term &term, Cell value);

  std::vector<int64_t> cells;
  std::vector<Step> steps;
  std::map<int64_t, Cell> numbers;
  std::map<std::tuple<Op, Cell, Cell>, Cell> results;
  std::map<std::string, Cell> names, formulas;
  /// The name of each slot of a term.
  std::vector<std::string> slots;
};

} // namespace lh::capi
