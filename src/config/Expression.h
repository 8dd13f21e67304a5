#pragma once

#include "config/Env.h"
#include "config/Node.h"

#include <memory>
#include <set>

namespace lh {

struct Term;
class Scope;

/// What a condition says of one size.
struct SizeRange {
  int64_t least = 1, most = INT64_MAX, multipleOf = 1;
};

/// A condition in which only dynamic sizes are left.
struct Residue {
  /// In the form of a bundle; "1" and "0" for always and never.
  std::string formula;
  /// What holds wherever it does, by the size's slot.
  std::map<int, SizeRange> ranges;
};

/// An expression of docs/schedules.md, with its names bound to slots.
class Expression {
public:
  /// From a scalar, or from a list of expressions.
  Expression(const Node &node, Scope &scope);
  Expression(Json constant, Place place);

  Json evaluate(const Env &env) const;
  bool holds(const Env &env) const;
  /// Takes all but the slots `open` from `env`.
  Residue residue(const Env &env, const std::set<int> &open) const;
  /// The slots that it reads, through `let` names too.
  std::set<int> inputs() const;
  const Place &where() const { return place; }

private:
  std::shared_ptr<const Term> root;
  Place place;
};

/// Text with `${expression}` in it.
class Template {
public:
  Template(const Node &node, Scope &scope);
  std::string render(const Env &env) const;
  std::set<int> inputs() const;

private:
  std::vector<std::string> texts; // one more than there are holes
  std::vector<Expression> holes;
};

/// The names that expressions can use.
class Scope {
public:
  Scope();

  void addSlot(const std::string &name, const Place &place);
  /// Definitions may use each other in any order, but not in a circle.
  void define(const std::string &name, const Place &place, const Node &definition);
  /// Null if the name is unknown.
  std::shared_ptr<const Term> lookUp(const std::string &name);
  std::vector<std::string> names() const;
  size_t slotCount() const { return slotNames.size(); }
  const std::string &nameOf(int slot) const { return slotNames[slot]; }

private:
  void claim(const std::string &name, const Place &place) const;

  std::map<std::string, std::shared_ptr<const Term>> bound;
  std::map<std::string, Node> unparsed;
  std::set<std::string> beingParsed;
  std::vector<std::string> slotNames;
};

} // namespace lh
