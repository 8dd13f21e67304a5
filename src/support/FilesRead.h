#pragma once

#include "support/Files.h"

#include <vector>

namespace lh {

/// Those that this process has read since `protectInputs`, with links resolved.
std::vector<fs::path> filesRead();

} // namespace lh
