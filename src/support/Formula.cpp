#include "support/Formula.h"

#include "support/Numbers.h"
#include "support/Text.h"

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace lh {
namespace {

/// Loosest first; within a level, longer spellings first.
const std::vector<std::vector<std::string_view>> levels = {
    {"||"}, {"&&"}, {"==", "!="}, {"<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/", "%"}};

class Evaluator {
public:
  Evaluator(std::string_view text, const Sizes &sizes) : text(text), rest(text), sizes(sizes) {}

  int64_t run() {
    int64_t value = binary(0);
    if (skipBlanks(); !rest.empty())
      fail("unexpected '", rest.substr(0, 20), "'");
    return value;
  }

private:
  template <typename... Parts>
  [[noreturn]] void fail(const Parts &...parts) const {
    throw std::invalid_argument(cat("in the formula '", text.substr(0, 200), "': ", parts...));
  }

  void skipBlanks() { rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size())); }

  bool take(std::string_view token) {
    skipBlanks();
    bool found = rest.starts_with(token);
    rest.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) {
    if (!take(token))
      fail("expected '", token, "'");
  }

  int64_t apply(std::string_view op, int64_t left, int64_t right) const {
    __int128_t x = left, y = right;
    if ((op == "/" || op == "%") && y == 0)
      fail("division by zero");
    __int128_t value = op == "||"   ? x || y
                       : op == "&&" ? x && y
                       : op == "==" ? x == y
                       : op == "!=" ? x != y
                       : op == "<=" ? x <= y
                       : op == ">=" ? x >= y
                       : op == "<"  ? x < y
                       : op == ">"  ? x > y
                       : op == "+"  ? x + y
                       : op == "-"  ? x - y
                       : op == "*"  ? x * y
                       : op == "/"  ? x / y
                                    : x % y;
    if (value != static_cast<int64_t>(value))
      fail("a value does not fit in 64 bits");
    return static_cast<int64_t>(value);
  }

  int64_t binary(size_t level) {
    if (level == levels.size())
      return unary();
    for (int64_t value = binary(level + 1);;) {
      auto op = std::ranges::find_if(levels[level], [&](auto each) { return take(each); });
      if (op == levels[level].end())
        return value;
      value = apply(*op, value, binary(level + 1));
    }
  }

  int64_t unary() {
    constexpr int maxNesting = 64;
    if (++nesting > maxNesting)
      fail("nesting is deeper than the limit of ", maxNesting, " levels");
    int64_t value = take("!") ? unary() == 0 : take("-") ? apply("-", 0, unary()) : primary();
    --nesting;
    return value;
  }

  int64_t primary() {
    if (take("(")) {
      int64_t value = binary(0);
      expect(")");
      return value;
    }
    int64_t number = 0;
    if (auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
        error == std::errc()) {
      rest.remove_prefix(end - rest.data());
      return number;
    }
    std::string_view word = rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
    rest.remove_prefix(word.size());
    if (auto size = sizes.find(word); size != sizes.end())
      return size->second;
    if (word != "min" && word != "max" && word != "ceil_div")
      fail("expected a number, m, n, k, batch, min, max or ceil_div");
    expect("(");
    int64_t x = binary(0);
    expect(",");
    int64_t y = binary(0);
    expect(")");
    if (word != "ceil_div")
      return word == "min" ? std::min(x, y) : std::max(x, y);
    if (y < 1)
      fail("ceil_div needs a divisor of at least 1");
    return ceilDiv(x, y);
  }

  std::string_view text, rest;
  const Sizes &sizes;
  int nesting = 0;
};

} // namespace

int64_t evaluateFormula(std::string_view text, const Sizes &sizes) {
  return Evaluator(text, sizes).run();
}

} // namespace lh
