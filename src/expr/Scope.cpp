#include "expr/Scope.h"

#include "expr/Parser.h"

#include <algorithm>

namespace lh {

void Scope::claim(const std::string &name, const Place &place) const {
  if (bound.contains(name) || definitions.contains(name))
    badInput(place, "the name '", name, "' is taken; choose another");
}

int Scope::addSlot(const std::string &name, const Place &place) {
  claim(name, place);
  int slot = static_cast<int>(slotNames.size());
  bound[name] = slotTerm(slot);
  slotNames.push_back(name);
  return slot;
}

void Scope::alias(const std::string &name, int slot) {
  if (slot < 0 || static_cast<size_t>(slot) >= slotCount())
    throw std::out_of_range(cat("there is no slot ", slot, " for '", name, "' to stand for"));
  bound[name] = slotTerm(slot);
  definitions.erase(name);
  parsedDefinitions.clear();
}

void Scope::declareMap(int slot, const std::string &owner) { mapOwners[slot] = owner; }

void Scope::addConstant(const std::string &name, Json value) {
  claim(name, {});
  bound[name] = constantTerm(std::move(value));
}

void Scope::define(const std::string &name, const Place &place, const ExpressionText &definition) {
  claim(name, place);
  definitions[name] = definition;
}

void Scope::addFunctions(std::span<const Function> more) {
  for (const Function &function : more)
    functions.push_back(&function);
}

TermRef Scope::lookUp(const std::string &name) {
  if (auto found = bound.find(name); found != bound.end())
    return found->second;
  if (auto found = parsedDefinitions.find(name); found != parsedDefinitions.end())
    return found->second;
  auto found = definitions.find(name);
  if (found == definitions.end())
    return nullptr;
  const ExpressionText &definition = found->second;
  if (!beingParsed.insert(name).second)
    badInput(definition.place, "'", name, "' is defined in terms of itself");
  if (beingParsed.size() > maxNesting)
    badInput(definition.place, "definitions nest deeper than the limit of ", maxNesting, " levels");
  TermRef term = parseExpression(definition, *this);
  beingParsed.erase(name);
  parsedDefinitions[name] = term;
  return term;
}

TermRef Scope::memberNamed(const std::string &word) const {
  for (size_t dot = word.find('.'); dot != std::string::npos; dot = word.find('.', dot + 1)) {
    auto map = bound.find(word.substr(0, dot));
    if (map == bound.end())
      continue;
    if (auto owner = mapOwners.find(map->second->slot); owner != mapOwners.end())
      return makeTerm({.op = Term::Op::Member,
                       .constant = word.substr(dot + 1),
                       .slot = owner->first,
                       .owner = owner->second});
  }
  return nullptr;
}

std::string Scope::withoutPrefix(std::string word) const {
  for (const std::string &prefix : prefixes)
    if (word.starts_with(prefix))
      word.erase(0, prefix.size());
  return word;
}

TermRef Scope::resolve(const std::string &written) {
  if (TermRef term = lookUp(written))
    return term;
  std::string word = withoutPrefix(written);
  if (TermRef term = lookUp(word))
    return term;
  if (TermRef term = memberNamed(word))
    return term;
  return fallback ? fallback(word) : nullptr;
}

std::vector<std::string> Scope::names() const {
  std::vector<std::string> all;
  all.reserve(bound.size() + definitions.size());
  for (const auto &entry : bound)
    all.push_back(entry.first);
  for (const auto &entry : definitions)
    all.push_back(entry.first);
  return all;
}

} // namespace lh
