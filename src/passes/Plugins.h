// Libraries with passes or dialects of a user's own, in the form that mlir-opt loads.
#pragma once

#include "support/Files.h"

#include <vector>

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace lh {

/// Registers its passes for the rest of this process. Throws `Error` if it is no plugin.
void loadPlugin(const fs::path &file);
/// With absolute paths.
const std::vector<fs::path> &loadedPlugins();
void registerPluginDialects(mlir::DialectRegistry &registry);

} // namespace lh
