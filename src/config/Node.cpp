#include "config/Node.h"

#include <algorithm>
#include <cmath>

namespace lh {

static std::string describeFound(const Node &node) {
  if (node.isScalar())
    return cat('\'', node.text, '\'');
  if (node.isList())
    return cat("a list of ", node.items.size());
  return node.isMap() ? "a map" : "nothing";
}

[[noreturn]] static void expected(const Node &node, std::string_view wanted) {
  node.fail("expected ", wanted, ", found ", describeFound(node));
}

const Node *Node::find(std::string_view key) const {
  auto found = std::ranges::find(entries, key, &Entry::key);
  return found == entries.end() || found->value.isNull() ? nullptr : &found->value;
}

const Node &Node::require(std::string_view key) const {
  asMap();
  if (const Node *value = find(key))
    return *value;
  fail("'", key, "' is missing here; add it");
}

Node &Node::entry(const std::string &key, const Place &keyPlace) {
  asMap();
  if (isNull())
    *this = {Kind::Map, keyPlace};
  auto found = std::ranges::find(entries, key, &Entry::key);
  if (found != entries.end())
    return found->value;
  return entries.emplace_back(Entry{key, keyPlace, {Kind::Null, keyPlace}}).value;
}

void Node::erase(std::string_view key) {
  std::erase_if(entries, [&](const Entry &entry) { return entry.key == key; });
}

void Node::overlay(const Node &over) {
  if (!isMap() || !over.isMap()) {
    *this = over;
    return;
  }
  for (const Entry &item : over.entries)
    entry(item.key, item.place).overlay(item.value);
}

void Node::allowKeys(std::string_view what, const std::vector<std::string> &known) const {
  for (const Entry &item : asMap())
    if (!std::ranges::count(known, item.key)) {
      bool isRestOfCall = item.value.isNull() && item.key.find(')') != std::string::npos;
      badInput(item.place, "unknown key '", item.key, "' in ", what, "; ",
               isRestOfCall
                   ? "a comma ends a value between { and }, so put the expression in quotes"
                   : suggest(item.key, known));
    }
}

const std::vector<Node::Entry> &Node::asMap() const {
  if (!isMap() && !isNull())
    expected(*this, "a map of 'key: value'");
  return entries;
}

std::vector<Node> Node::asList() const {
  return isList() || isNull() ? items : std::vector<Node>{*this};
}

const std::string &Node::asString() const {
  if (!isScalar())
    expected(*this, "a single value");
  return text;
}

int64_t Node::asInt(int64_t least, int64_t most) const {
  std::optional<Json> number = parseNumber(text);
  if (number && number->is_number_float() && std::abs(number->get<double>()) >= 0x1p53)
    fail(text, " is beyond the limit of ", text.starts_with('-') ? least : most);
  if (!number || !number->is_number_integer())
    expected(*this, "a whole number");
  int64_t value = *number;
  if (value < least)
    fail(value, " is too small; the least allowed is ", least);
  if (value > most)
    fail(value, " is beyond the limit of ", most);
  return value;
}

double Node::asNumber() const {
  std::optional<Json> number = parseNumber(text);
  if (!number)
    expected(*this, "a number");
  return *number;
}

bool Node::asBool() const {
  std::string word = lowercase(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1")
    return true;
  if (word == "false" || word == "no" || word == "off" || word == "0")
    return false;
  expected(*this, "true or false");
}

std::vector<int64_t> Node::asInts(size_t count, int64_t least, int64_t most) const {
  std::vector<Node> parts = items;
  if (isScalar()) {
    std::string words = lowercase(text);
    for (std::string_view separator : {"x", "×", ","})
      words = replaceAll(words, separator, " ");
    for (const std::string &word : split(words, ' '))
      if (!word.empty())
        parts.push_back(scalarNode(word, place));
  }
  if (parts.size() != count)
    expected(*this, cat("a list of ", count, " whole numbers"));
  std::vector<int64_t> values;
  values.reserve(count);
  for (const Node &part : parts)
    values.push_back(part.asInt(least, most));
  return values;
}

size_t Node::asChoice(std::string_view what, const std::vector<std::string> &words) const {
  auto found = std::ranges::find(words, lowercase(asString()));
  if (found == words.end())
    fail("unknown ", what, " '", text, "'; ", suggest(text, words));
  return found - words.begin();
}

static ExpressionText tableOf(const Node &rows) {
  constexpr size_t mostRows = 256;
  if (rows.items.size() > mostRows)
    rows.fail("a table has at most ", mostRows, " rows, and this has ", rows.items.size());
  ExpressionText table{.place = rows.place, .isList = true, .isTable = true};
  for (const Node &row : rows.items) {
    row.allowKeys("a row of a table", {"when", "value"});
    const Node *when = row.find("when");
    bool isLast = &row == &rows.items.back();
    if (when && isLast)
      when->fail("the last row of a table is for every other case; add a row with only 'value'");
    if (!when && !isLast)
      row.fail("this row has no 'when', so those after it are never reached; give it one");
    if (when)
      table.items.push_back(*when);
    table.items.push_back(row.require("value"));
  }
  return table;
}

Node::operator ExpressionText() const {
  if (isTable())
    return tableOf(*this);
  if (!isList())
    return {asString(), place};
  return {.place = place, .isList = true, .items = {items.begin(), items.end()}};
}

Json Node::toJson() const {
  if (isScalar()) {
    if (std::string word = lowercase(text); word == "true" || word == "false")
      return word == "true";
    return parseNumber(text).value_or(Json(text));
  }
  if (!isList() && !isMap())
    return nullptr;
  Json json = isList() ? Json::array() : Json::object();
  for (const Node &item : items)
    json.push_back(item.toJson());
  for (const Entry &item : entries)
    json[item.key] = item.value.toJson();
  return json;
}

} // namespace lh
