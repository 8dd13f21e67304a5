// What a compiler engineer adds to lh from the command line, and the commands that look inside.
#pragma once

#include "compiler/Compiler.h"
#include "tool/Commands.h"

namespace lh {

/// Both hold for the rest of this process. Each tool is NAME=PATH.
void loadExtensions(const std::vector<std::string> &plugins, const std::vector<std::string> &tools);
/// The same again, for a command that may run in another folder.
std::vector<std::string> flagsOfExtensions();
/// For results: the `plugins` and the `tools`, each with its file and hash; empty if there are
/// none.
Json describeExtensions();

/// As `dump`, in a worker, so that a crash throws `CompileError` and names its stage.
void dumpApart(const CompileJob &job, const DumpRequest &request, double seconds,
               const std::function<void(const Dump &)> &take);

/// Empty, or what to say here in place of the flags of Lighthouse among these words.
std::string hintAtLighthouseFlags(const std::vector<std::string> &words);

struct BisectOptions {
  std::string good, point, output = "bisect";
  TensorFolders tensors;
};
ExitCode bisectCommand(const ConfigOptions &config, const BisectOptions &options);

} // namespace lh
