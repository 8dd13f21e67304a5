#pragma once

#include "expr/Env.h"
#include "expr/Scope.h"

namespace lh {

/// What a condition says of one size.
struct SizeRange {
  int64_t least = 1, most = INT64_MAX, multipleOf = 1;
};

/// An expression in which only dynamic sizes are left.
struct Residue {
  /// In the form of a bundle. Of a condition, "1" and "0" are always and never.
  std::string formula;
  /// What holds wherever it does, by the size's slot.
  std::map<int, SizeRange> ranges;
};

/// An expression of docs/reference/schedules.md, with its names bound to slots.
class Expression {
public:
  Expression(const ExpressionText &source, Scope &scope);
  Expression(Json constant, Place place);

  Json evaluate(const Env &env) const;
  bool holds(const Env &env) const;
  /// `open` gives the formula that stands for each of some slots. The rest come from `env`.
  Residue residue(const Env &env, const std::map<int, std::string> &open) const;
  /// The slots that it reads, through `let` names too.
  std::set<int> inputs() const;
  const Place &where() const { return place; }

private:
  TermRef root;
  Place place;
};

/// Text with `${expression}` in it.
class Template {
public:
  Template(const ExpressionText &source, Scope &scope);
  std::string render(const Env &env) const;
  std::string render(const std::function<std::string(const Expression &)> &spellHole) const;
  std::set<int> inputs() const;
  /// A value as it goes into a hole: text without quotes, and lists like [1, 2].
  static std::string spell(const Json &value);

private:
  std::vector<std::string> texts; // one more than there are holes
  std::vector<Expression> holes;
};

} // namespace lh
