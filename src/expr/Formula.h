#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace lh {

/// The values of the names in a formula.
using Sizes = std::map<std::string, int64_t, std::less<>>;

/// The most that a dynamic size may be: kernels are compiled on that promise.
constexpr int64_t maxDynamicSize = 1 << 22;

/// A formula of a bundle, as docs/reference/formats.md defines it: C's integer expressions, and a
/// few functions. Throws std::invalid_argument, with the cause.
int64_t evaluateFormula(std::string_view text, const Sizes &sizes);

/// Throws likewise unless the text is a formula, in whatever names.
void requireFormula(std::string_view text);

} // namespace lh
