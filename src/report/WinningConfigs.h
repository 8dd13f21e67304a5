#pragma once

#include "report/Results.h"

namespace lh {

/// For each set of problems that differ only in m, a config for `folder` with a dynamic m. Each
/// winner's parameters are a variant, for every m above the last winner's and up to its own.
std::vector<Json> winningConfigs(const Results &results, const fs::path &folder);

} // namespace lh
