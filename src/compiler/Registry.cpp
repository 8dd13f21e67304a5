#include "compiler/Registry.h"

#include "compiler/Compiler.h"
#include "passes/Dialect.h"
#include "passes/Passes.h"
#include "passes/Plugins.h"
#include "passes/attention/Teams.h"
#include "passes/loops/Steps.h"
#include "passes/maths/LowerMath.h"
#include "passes/views/Views.h"
#include "targets/amd/AmdTarget.h"
#include "targets/cpu/CpuTarget.h"
#include "targets/cuda/CudaTarget.h"
#include "targets/xe/XeTarget.h"

#include <dlfcn.h>
#include <llvm/Config/llvm-config.h>
#include <mlir/InitAllDialects.h>
#include <mlir/InitAllExtensions.h>
#include <mlir/InitAllPasses.h>
#include <mlir/Target/LLVMIR/Dialect/All.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>
#include <mutex>

namespace lh {

const std::vector<const Target *> &allTargets() {
  static const std::vector<const Target *> targets = {&xe::target(), &cuda::target(),
                                                      &amd::target(), &cpu::target()};
  return targets;
}

const Target &targetOf(const Schedule &schedule) {
  std::vector<std::string> names;
  for (const Target *target : allTargets())
    names.push_back(target->name());
  return *allTargets()[schedule.target.asChoice("target", names)];
}

void registerEverything(DialectRegistry &registry) {
  static std::once_flag once;
  std::call_once(once, [] {
    registerAllPasses();
    for (auto create : {attention::createTeams, createApproximateMath, createLowerMath,
                        createOutlineKernels, createPrepareViews, createResolveViews, createRepack,
                        createSplitK, createVectorizeTiles, createWidenFloat8})
      registerPass(create);
    declareViewAttributes();
    for (const Target *target : allTargets())
      target->registerPasses();
  });
  registerAllDialects(registry);
  registerAllExtensions(registry);
  loops::registerTransformOps(registry);
  registerLhDialect(registry);
  for (const Target *target : allTargets())
    target->registerExtensions(registry);
  registerAllGPUToLLVMIRTranslations(registry);
  registerPluginDialects(registry);
}

ToolContext::ToolContext() : MLIRContext(Threading::DISABLED) {
  DialectRegistry registry;
  registerEverything(registry);
  appendDialectRegistry(registry);
  printOpOnDiagnostic(false);
}

/// The words without --load-plugin and its file.
static std::vector<char *> loadPluginsAmong(ArrayRef<char *> words) {
  std::vector<char *> rest;
  for (size_t i = 0; i < words.size(); ++i) {
    StringRef word = words[i];
    if (word.consume_front("--load-plugin="))
      loadPlugin(word.str());
    else if (word == "--load-plugin" && i + 1 < words.size())
      loadPlugin(words[++i]);
    else
      rest.push_back(words[i]);
  }
  return rest;
}

int runOpt(int argc, char **argv) {
  try {
    std::vector<char *> rest = loadPluginsAmong({argv, argv + argc});
    argc = static_cast<int>(llvm::copy(rest, argv) - argv);
  } catch (const Error &error) {
    llvm::errs() << "error: " << error.what() << '\n';
    return static_cast<int>(error.code);
  }
  DialectRegistry registry;
  registerEverything(registry);
  // Its diagnostics are all that lh ever colours, and they ask the terminal's name.
  if (!environment("NO_COLOR").empty())
    setenv("TERM", "dumb", 1);
  auto [input, output] = registerAndParseCLIOptions(
      argc, argv, "mlir-opt with the passes of lh\nExample: lh opt payload.mlir --lh-lower-math\n",
      registry);
  // MLIR reads and writes these itself, and removes the output when a pass fails.
  if (std::error_code ignored;
      fs::is_regular_file(input, ignored) && fs::equivalent(input, output, ignored)) {
    llvm::errs() << "error: " << output
                 << ": this is also an input, and would be lost; name another file\n";
    return static_cast<int>(ExitCode::BadInput);
  }
  return asMainReturnCode(MlirOptMain(argc, argv, input, output, registry));
}

std::string mlirVersion() { return LLVM_VERSION_STRING; }

std::vector<fs::path> mlirLibraries() {
  std::vector<fs::path> paths;
  for (auto *symbol :
       {reinterpret_cast<void *>(&registerAllPasses), reinterpret_cast<void *>(&llvm::errs)})
    if (Dl_info info; dladdr(symbol, &info))
      paths.emplace_back(info.dli_fname);
  return paths;
}

} // namespace lh
