#include "passes/Nesting.h"

namespace lh {

void requireShallowNesting(const std::string &text, const std::function<Place(int line)> &placeOf) {
  constexpr int maxNesting = 256;
  int depth = 0, line = 1;
  for (const std::string &each : split(text, '\n')) {
    for (char c : each.substr(0, each.find("//"))) {
      depth = std::max(
          depth + (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}'), 0);
      if (depth > maxNesting)
        badInput(placeOf(line), "nesting is deeper than the limit of ", maxNesting, " levels");
    }
    ++line;
  }
}

} // namespace lh
