#include "expr/Formula.h"

#include "expr/Parser.h"

namespace lh {

static TermRef termOfFormula(std::string_view text, Scope &scope) {
  try {
    return parseFormula(std::string(text), scope);
  } catch (const std::runtime_error &error) {
    throw std::invalid_argument(cat("in the formula '", text.substr(0, 200), "': ", error.what()));
  }
}

int64_t evaluateFormula(std::string_view text, const Sizes &sizes) {
  Scope scope;
  for (const auto &[name, value] : sizes)
    scope.addConstant(name, value);
  return integerOf(termOfFormula(text, scope)->constant);
}

void requireFormula(std::string_view text) {
  Scope scope;
  scope.setFallback([](const std::string &) { return slotTerm(0); });
  termOfFormula(text, scope);
}

} // namespace lh
