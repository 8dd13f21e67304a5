// The functions and constants that schedules have beside those of any expression.

#include "config/Slots.h"
#include "config/Ukernels.h"
#include "expr/Term.h"
#include "workload/Matmul.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace lh {
namespace {

using Arguments = std::span<const Json>;

Json bytesOfType(Arguments arguments) {
  if (std::optional<DType> type = parseDType(plainText(arguments[0])))
    return bytesOf(*type);
  throw EvaluationError(cat("expected a type, and the value is ", compactJson(arguments[0])));
}

Json greatestCommonDivisor(Arguments arguments) {
  auto bounded = [&](size_t i) { return std::max(integerOf(arguments[i]), -INT64_MAX); };
  return std::gcd(bounded(0), bounded(1));
}

Json nextPowerOfTwo(Arguments arguments) {
  return static_cast<int64_t>(
      std::bit_ceil<uint64_t>(std::clamp<int64_t>(integerOf(arguments[0]), 1, int64_t{1} << 62)));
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

TermRef typeNamed(const std::string &word) {
  std::optional<DType> type = parseDType(word);
  return type ? constantTerm(nameOf(*type)) : nullptr;
}

} // namespace

Scope baseScope() {
  static const std::vector<Function> functions = {
      {"bytes", 1, 1, bytesOfType},        {"gcd", 2, 2, greatestCommonDivisor},
      {"next_pow2", 1, 1, nextPowerOfTwo}, {"needs_floats", 1, 1, needsFloats},
      {"ukernel_file", 1, 1, ukernelFile}, {"ukernel_keys", 1, 1, ukernelKeys},
      {"ukernel_key", 3, 3, ukernelKey}};
  Scope scope;
  scope.addFunctions(functions);
  scope.setFallback(typeNamed);
  return scope;
}

} // namespace lh
