#include "expr/Expression.h"

#include "expr/Parser.h"

#include <algorithm>

namespace lh {

Expression::Expression(const ExpressionText &source, Scope &scope)
    : root(parseExpression(source, scope)), place(source.place) {}

Expression::Expression(Json constant, Place place)
    : root(constantTerm(std::move(constant))), place(std::move(place)) {}

Json Expression::evaluate(const Env &env) const {
  try {
    return lh::evaluate(*root, env);
  } catch (const EvaluationError &error) {
    badInput(place, "in this expression: ", error.what());
  }
}

bool Expression::holds(const Env &env) const {
  try {
    return lh::holds(*root, env);
  } catch (const EvaluationError &error) {
    badInput(place, "in this condition: ", error.what());
  }
}

std::set<int> Expression::inputs() const { return root->inputs; }

Template::Template(const ExpressionText &source, Scope &scope) {
  const std::string &text = source.text;
  Place place = source.place;
  if (source.isList)
    badInput(place, "expected a single value, found a list of ", source.items.size());
  size_t done = 0;
  for (size_t open; (open = text.find("${", done)) != std::string::npos;) {
    texts.push_back(text.substr(done, open - done));
    if (place.line) {
      size_t lineStart = text.rfind('\n', open) + 1;
      place.line += std::ranges::count(texts.back(), '\n');
      place.column = source.place.column + int(open - lineStart) + 2;
    }
    size_t close = text.find_first_of("}\n", open);
    if (close == std::string::npos || text[close] != '}')
      badInput(place, "'${' has no '}' on its line");
    holes.emplace_back(ExpressionText{text.substr(open + 2, close - open - 2), place}, scope);
    done = close + 1;
  }
  texts.push_back(text.substr(done));
}

std::string Template::spell(const Json &value) {
  if (!value.is_array())
    return plainText(value);
  std::vector<std::string> items;
  for (const Json &item : value)
    items.push_back(spell(item));
  return cat('[', join(items), ']');
}

std::string Template::render(const Env &env) const {
  return render([&](const Expression &hole) { return spell(hole.evaluate(env)); });
}

std::string
Template::render(const std::function<std::string(const Expression &)> &spellHole) const {
  std::string text = texts.front();
  for (size_t i = 0; i < holes.size(); ++i)
    text += spellHole(holes[i]) + texts[i + 1];
  return text;
}

std::set<int> Template::inputs() const {
  std::set<int> slots;
  for (const Expression &hole : holes)
    slots.merge(hole.inputs());
  return slots;
}

} // namespace lh
