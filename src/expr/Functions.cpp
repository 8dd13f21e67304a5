#include "expr/Term.h"

#include <bit>

namespace lh {
namespace {

using Arguments = std::span<const Json>;
using Op = Term::Op;

template <bool Largest>
Json extreme(Arguments arguments) {
  if (arguments.size() == 1)
    arguments = listOf(arguments[0]);
  if (arguments.empty())
    throw EvaluationError("an empty list has no least or largest item");
  const Json *best = &arguments.front();
  for (const Json &value : arguments)
    if (Largest ? isLess(*best, value) : isLess(value, *best))
      best = &value;
  return *best;
}

Json ceilDivide(Arguments arguments) {
  int64_t x = integerOf(arguments[0]), y = integerOf(arguments[1]);
  int64_t down = arithmetic(Op::Divide, x, y);
  return down + (arithmetic(Op::Remainder, x, y) != 0 && (x < 0) == (y < 0));
}

Json roundUpTo(Arguments arguments) {
  return arithmetic(Op::Multiply, ceilDivide(arguments), arguments[1]);
}

Json absolute(Arguments arguments) {
  return numberOf(arguments[0]) < 0 ? arithmetic(Op::Subtract, 0, arguments[0]) : arguments[0];
}

Json isPowerOfTwo(Arguments arguments) {
  int64_t value = integerOf(arguments[0]);
  return value > 0 && std::has_single_bit(static_cast<uint64_t>(value));
}

Json length(Arguments arguments) { return static_cast<int64_t>(listOf(arguments[0]).size()); }

Json pairs(Arguments arguments) {
  constexpr size_t limit = 1 << 16;
  if (listOf(arguments[0]).size() * listOf(arguments[1]).size() > limit)
    throw EvaluationError(cat("there would be more pairs than the limit of ", limit));
  Json all = Json::array();
  for (const Json &first : arguments[0])
    for (const Json &second : arguments[1]) {
      numberOf(first);
      numberOf(second);
      all.push_back(Json::array({first, second}));
    }
  return all;
}

Json concatenate(Arguments arguments) {
  Json::array_t all;
  for (const Json &list : arguments)
    all.insert(all.end(), listOf(list).begin(), listOf(list).end());
  return all;
}

} // namespace

std::span<const Function> standardFunctions() {
  static const std::vector<Function> functions = {{"min", 1, SIZE_MAX, extreme<false>},
                                                  {"max", 1, SIZE_MAX, extreme<true>},
                                                  {"ceil_div", 2, 2, ceilDivide},
                                                  {"round_up", 2, 2, roundUpTo},
                                                  {"abs", 1, 1, absolute},
                                                  {"is_pow2", 1, 1, isPowerOfTwo},
                                                  {"len", 1, 1, length},
                                                  {"pairs", 2, 2, pairs},
                                                  {"concat", 1, SIZE_MAX, concatenate}};
  return functions;
}

std::span<const Function> formulaFunctions() {
  static const std::vector<Function> functions = {
      {"min", 2, 2, extreme<false>}, {"max", 2, 2, extreme<true>}, {"ceil_div", 2, 2, ceilDivide}};
  return functions;
}

} // namespace lh
