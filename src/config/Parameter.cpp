#include "config/Parameter.h"

#include "config/Ukernels.h"

#include <algorithm>

namespace lh {

using Type = Parameter::Type;

static void declareType(Parameter &parameter, const Node &node) {
  if (node.isList()) {
    for (const Node &item : node.items)
      item.asChoice("type of a list's item", {"int"});
    parameter.type = Type::Ints;
    parameter.length = node.items.size();
  } else {
    parameter.type =
        Type(node.asChoice("type", {"any", "int", "float", "bool", "string", "ukernel"}));
  }
}

/// Numbers are left open: a default of 1 does not say that 0.5 is wrong.
static void inferType(Parameter &parameter, const Json &example) {
  auto isInteger = [](const Json &item) { return item.is_number_integer(); };
  if (example.is_boolean()) {
    parameter.type = Type::Bool;
  } else if (example.is_array() && std::all_of(example.begin(), example.end(), isInteger)) {
    parameter.type = Type::Ints;
    parameter.length = example.size();
  }
}

/// A lone word that names nothing, such as `row-major`, is text rather than an expression.
static bool isText(const Node &node, Scope &scope) {
  const std::string &text = node.text;
  bool word = !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) &&
              text.find_first_of(" .[(+*/%<>=!?&|") == std::string::npos;
  return word && node.toJson().is_string() && !scope.lookUp(split(text, '-').front());
}

/// Such words in the values of a table become the expressions for themselves.
static void quoteText(Node &node, Scope &scope) {
  if (node.isMap() && node.find("value"))
    quoteText(node.entry("value", node.place), scope);
  else if (isText(node, scope))
    node.text = cat('\'', node.text, '\'');
  for (Node &item : node.items)
    quoteText(item, scope);
}

static Expression parseUnnamed(Node node, Type type, Scope &scope) {
  if (type != Type::Any && type != Type::String && type != Type::Ukernel)
    return {node, scope};
  if (node.isTable())
    quoteText(node, scope);
  bool textual =
      std::ranges::any_of(node.asList(), [&](const Node &item) { return isText(item, scope); });
  return textual ? Expression(node.toJson(), node.place) : Expression(node, scope);
}

/// Of a table, the value of its last row.
static Node exampleOf(const Node &node) {
  return node.isTable() ? exampleOf(node.items.back().require("value")) : node;
}

Parameter::Parameter(const Node::Entry &entry, int slot, Scope &scope)
    : name(entry.key), place(entry.place), slot(slot) {
  const Node &node = entry.value;
  if (node.isMap())
    node.allowKeys("a parameter",
                   {"default", "choices", "last_resort", "help", "type", "min", "show", "shared"});
  const Node *fallback = node.isMap() || node.isNull() ? node.find("default") : &node;
  const Node *choices = node.find("choices");
  automatic = !fallback || fallback->text == "auto";
  if (automatic && !choices)
    badInput(place, "'", name, "' needs a default, or choices for 'auto' to pick from");

  if (const Node *declared = node.find("type"))
    declareType(*this, *declared);
  else if (!automatic)
    inferType(*this, exampleOf(*fallback).toJson());
  else if (!exampleOf(*choices).items.empty())
    inferType(*this, exampleOf(*choices).items.front().toJson());
  if (const Node *min = node.find("min"))
    least = min->asInt();
  if (const Node *show = node.find("show"))
    shown = show->asBool();
  if (const Node *forAll = node.find("shared"))
    shared = forAll->asBool();
  unnamed = parseUnnamed(automatic ? *choices : *fallback, type, scope);
  if (const Node *more = node.find("last_resort"); more && automatic)
    lastResort = parseUnnamed(*more, type, scope);
}

std::set<int> Parameter::inputs() const {
  std::set<int> slots = unnamed->inputs();
  if (lastResort)
    slots.merge(lastResort->inputs());
  return slots;
}

Json Parameter::parse(const Node &value) const {
  switch (type) {
  case Type::Int:
    return value.asInt(least, INT32_MAX);
  case Type::Float:
    return value.asNumber();
  case Type::Bool:
    return value.asBool();
  case Type::String:
    return value.asString();
  case Type::Ukernel:
    return ukernelNamedBy(value);
  case Type::Ints:
    return value.asInts(length, least, INT32_MAX);
  case Type::Any:
    break;
  }
  if (value.isMap() || value.isNull())
    value.fail("expected a value for '", name, "'");
  return value.toJson();
}

Json Parameter::candidates(const Env &env, bool widely) const {
  Json value = unnamed->evaluate(env);
  if (!automatic)
    return Json::array({std::move(value)});
  if (!value.is_array() || value.empty())
    badInput(place, "the choices of '", name, "' must be a list with something in it");
  if (widely && lastResort)
    for (const Json &more : lastResort->evaluate(env))
      value.push_back(more);
  return value;
}

} // namespace lh
