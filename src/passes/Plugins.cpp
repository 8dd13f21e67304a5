#include "passes/Plugins.h"

#include "support/Error.h"

#include <mlir/Tools/Plugins/DialectPlugin.h>

namespace lh {

static std::vector<fs::path> files;
static std::vector<mlir::DialectPlugin> dialectPlugins;

void loadPlugin(const fs::path &given) {
  const Place flag{"--load-plugin"};
  std::error_code problem;
  fs::path file = fs::canonical(given, problem);
  if (problem)
    badInput(flag, "cannot open '", given.string(), "': ", problem.message());
  if (llvm::is_contained(files, file))
    return;
  addInput(file);

  std::string cause;
  auto library = llvm::sys::DynamicLibrary::getPermanentLibrary(file.c_str(), &cause);
  if (!library.isValid())
    badInput(flag, cause, "; build the plugin against the MLIR that 'lh --version' names");
  bool hasPasses = library.getAddressOfSymbol("mlirGetPassPluginInfo"),
       hasDialects = library.getAddressOfSymbol("mlirGetDialectPluginInfo");
  if (!hasPasses && !hasDialects)
    badInput(flag, "'", given.string(),
             "' is no MLIR plugin; define mlirGetPassPluginInfo or mlirGetDialectPluginInfo in it");
  auto required = [&](auto plugin) {
    if (!plugin)
      badInput(flag, llvm::toString(plugin.takeError()));
    return *plugin;
  };
  if (hasPasses)
    required(mlir::PassPlugin::load(file)).registerPassRegistryCallbacks();
  if (hasDialects)
    dialectPlugins.push_back(required(mlir::DialectPlugin::load(file)));
  files.push_back(file);
}

const std::vector<fs::path> &loadedPlugins() { return files; }

void registerPluginDialects(mlir::DialectRegistry &registry) {
  for (const mlir::DialectPlugin &plugin : dialectPlugins)
    plugin.registerDialectRegistryCallbacks(registry);
}

} // namespace lh
