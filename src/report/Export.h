#pragma once

#include "report/Results.h"

namespace lh {

/// As a config in `folder` would name it.
Json keysOf(const Workload &workload, const fs::path &folder);
/// A config with a case for each problem's best point. Its paths are relative to `folder`.
std::string exportBest(const Results &results, const fs::path &folder);

std::string exportCsv(const Results &results);

/// The T4 results format, version 1.0.0, which Kernel Tuner and others read.
Json exportT4(const Results &results);

} // namespace lh
