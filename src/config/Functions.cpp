#include "config/Term.h"
#include "config/Ukernels.h"
#include "workload/Matmul.h"

#include <algorithm>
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
  return *std::ranges::min_element(arguments, {}, [](const Json &value) {
    return Largest ? -numberOf(value) : numberOf(value);
  });
}

Json ceilDivide(Arguments arguments) {
  int64_t x = integerOf(arguments[0]), y = integerOf(arguments[1]);
  int64_t down = arithmetic(Op::Divide, x, y);
  return down + (x % y != 0 && (x < 0) == (y < 0));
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

Json bytesOfType(Arguments arguments) {
  if (std::optional<DType> type = parseDType(plainText(arguments[0])))
    return bytesOf(*type);
  throw EvaluationError(cat("expected a type, and the value is ", compactJson(arguments[0])));
}

Json pairs(Arguments arguments) {
  constexpr size_t limit = 1 << 16;
  if (listOf(arguments[0]).size() * listOf(arguments[1]).size() > limit)
    throw EvaluationError(cat("there would be more pairs than the limit of ", limit));
  Json all = Json::array();
  for (const Json &first : arguments[0])
    for (const Json &second : arguments[1]) {
      numberOf(first), numberOf(second);
      all.push_back(Json::array({first, second}));
    }
  return all;
}

Json needsFloats(Arguments arguments) {
  try {
    return std::ranges::any_of(listOf(arguments[0]),
                               [](const Json &op) { return postOpFromJson(op).needsFloats(); });
  } catch (const std::exception &) {
    throw EvaluationError("expected a list of post-ops");
  }
}

Json ukernelFile(Arguments arguments) { return UkernelFile::of(plainText(arguments[0])).path; }

Json ukernelKeys(Arguments arguments) { return UkernelFile::of(plainText(arguments[0])).keys; }

/// Of a target, a type and a tile.
Json ukernelKey(Arguments arguments) {
  return cat(plainText(arguments[0]), ' ', plainText(arguments[1]), ' ',
             join(listOf(arguments[2]), "x"));
}

Json concatenate(Arguments arguments) {
  Json::array_t all;
  for (const Json &list : arguments)
    all.insert(all.end(), listOf(list).begin(), listOf(list).end());
  return all;
}

} // namespace

const std::vector<Function> &builtinFunctions() {
  static const std::vector<Function> functions = {{"min", 1, SIZE_MAX, extreme<false>},
                                                  {"max", 1, SIZE_MAX, extreme<true>},
                                                  {"ceil_div", 2, 2, ceilDivide},
                                                  {"round_up", 2, 2, roundUpTo},
                                                  {"abs", 1, 1, absolute},
                                                  {"is_pow2", 1, 1, isPowerOfTwo},
                                                  {"len", 1, 1, length},
                                                  {"bytes", 1, 1, bytesOfType},
                                                  {"pairs", 2, 2, pairs},
                                                  {"concat", 1, SIZE_MAX, concatenate},
                                                  {"needs_floats", 1, 1, needsFloats},
                                                  {"ukernel_file", 1, 1, ukernelFile},
                                                  {"ukernel_keys", 1, 1, ukernelKeys},
                                                  {"ukernel_key", 3, 3, ukernelKey}};
  return functions;
}

} // namespace lh
