#pragma once

#include "expr/ExpressionText.h"

#include <functional>
#include <memory>
#include <set>
#include <span>

namespace lh {

struct Function;
struct Term;
using TermRef = std::shared_ptr<const Term>;

/// The names that expressions can use. A new one has none, and a copy changes on its own.
class Scope {
public:
  /// Returns the slot's number. They count up from 0.
  int addSlot(const std::string &name, const Place &place);
  /// Makes `name` stand for an existing slot, whatever it meant before. Definitions follow, and
  /// expressions that are already parsed do not.
  void alias(const std::string &name, int slot);
  /// Lets NAME.KEY read a member, under any name of the slot. Messages call the map `owner`.
  void declareMap(int slot, const std::string &owner);
  void addConstant(const std::string &name, Json value);
  /// Definitions may use each other in any order, but not in a circle.
  void define(const std::string &name, const Place &place, const ExpressionText &definition);
  /// Lets any name be written with this before it, as in `params.k_tile`.
  void allowPrefix(const std::string &prefix) { prefixes.push_back(prefix); }
  /// For the words that nothing else explains; it returns null for those that it does not know.
  void setFallback(std::function<TermRef(const std::string &)> find) { fallback = std::move(find); }
  /// They must outlive every expression that calls them.
  void addFunctions(std::span<const Function> more);

  /// A slot, an alias, a constant or a definition of just this name; else null.
  TermRef lookUp(const std::string &name);
  /// What a word means in an expression: also with a prefix, as a member, or by the fallback.
  TermRef resolve(const std::string &written);
  std::string withoutPrefix(std::string word) const;
  std::vector<std::string> names() const;
  const std::vector<const Function *> &addedFunctions() const { return functions; }
  size_t slotCount() const { return slotNames.size(); }
  const std::string &nameOf(int slot) const { return slotNames[slot]; }

private:
  void claim(const std::string &name, const Place &place) const;
  TermRef memberNamed(const std::string &word) const;

  std::map<std::string, TermRef> bound;
  std::map<std::string, ExpressionText> definitions;
  std::map<std::string, TermRef> parsedDefinitions;
  std::set<std::string> beingParsed;
  std::vector<std::string> slotNames;
  std::map<int, std::string> mapOwners;
  std::vector<std::string> prefixes;
  std::function<TermRef(const std::string &)> fallback;
  std::vector<const Function *> functions;
};

} // namespace lh
