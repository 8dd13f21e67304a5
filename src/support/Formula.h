#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace lh {

/// The values of m, n, k and batch.
using Sizes = std::map<std::string, int64_t, std::less<>>;

/// A formula of a bundle, as docs/formats.md defines it: C's integer expressions, and a few
/// functions. Throws std::invalid_argument, with the cause.
int64_t evaluateFormula(std::string_view text, const Sizes &sizes);

} // namespace lh
