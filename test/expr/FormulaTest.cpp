#include "expr/Formula.h"
#include "Catch.h"
#include "support/Text.h"

using namespace lh;

TEST_CASE("formulas have C's values") {
  const Sizes sizes = {{"m", 77},  {"k", 64}, {"head_dim2", 3},  {"N", 5},
                       {"not", 1}, {"in", 2}, {"big", INT64_MAX}};
  const std::vector<std::pair<std::string, int64_t>> cases = {
      {"(m + 7) / 8 * 8", 80},
      {"m - 70 - 2", 5},
      {"min(m, max(k, 3)) % 10", 4},
      {"ceil_div(m, k) + -1", 1},
      {"ceil_div(-m, k)", -1},
      {"m <= 77 && !(k % 16 != 0) || 0", 1},
      {"m < k == 0", 1},
      {"0 == m < k", 1},
      {"3 > 2 > 1", 0},
      {"(m > k) * 10 + (m && k) + !!m - !m", 12},
      {"max(m > k, 0) == 1", 1},
      {"-7 / 2 * 10 + -7 % 2", -31},
      {"head_dim2 * N + not + in", 18},
      {"big - 1 < big", 1},
      {"max(big - 1, big)", INT64_MAX},
      {"(-big - 1) % -1", 0},
      {join(std::vector<int>(9000, 1), " + "), 9000}};
  for (const auto &[text, value] : cases) {
    INFO(text.substr(0, 80));
    CHECK(evaluateFormula(text, sizes) == value);
  }
}

TEST_CASE("a formula without a value is refused") {
  for (const std::string &text : std::vector<std::string>{
           "", "m +", "n", "m / 0", "m m", "9223372036854775807 * m", "9223372036854775808", "1.5",
           "true", "'m'", "[m][0]", "m ? 1 : 2", "abs(m)", "min(m)", std::string(99, '(')}) {
    INFO(text);
    CHECK_THROWS_AS(evaluateFormula(text, {{"m", 77}}), std::invalid_argument);
  }
}

TEST_CASE("a formula's form can be checked without its names") {
  CHECK_NOTHROW(requireFormula("rows / (heads - 1)"));
  CHECK_THROWS_AS(requireFormula("rows *"), std::invalid_argument);
}
