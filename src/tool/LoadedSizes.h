#pragma once

#include "support/Files.h"
#include "tool/Commands.h"

namespace lh {

/// Adds a `--set` for each dynamic size that the config does not name, and that the shapes of the
/// .npy files in `folder` decide.
ConfigOptions withSizesOfTensors(ConfigOptions options, const fs::path &folder);

} // namespace lh
