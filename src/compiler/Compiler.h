#pragma once

#include "targets/Target.h"

namespace lh {

/// One part of a point, as the compiler sees it.
struct CompileJob {
  const Target &target;
  Json arch;
  Part part;
  /// If set, `resumeFile` stands in for the result of this stage.
  std::string resumeStage;
  fs::path resumeFile;
};

/// Both throw `CompileError` if the point fails, and `Error` if the schedule or file is bad.
bundle::Program compile(const CompileJob &job);

/// The payload with no schedule, for the check: loops, for any CPU with AVX2.
bundle::Program compileReference(const Cut &cut);

struct Dump {
  std::string stage;
  std::string extension;
  std::string text;
};

/// Calls `take` after the stage `only`, or if that is empty after each that can run here.
void dump(const CompileJob &job, const std::string &only,
          const std::function<void(const Dump &)> &take);

/// mlir-opt, with this project's passes.
int runOpt(int argc, char **argv);

std::string mlirVersion();
/// The files that hold MLIR and LLVM: the program itself where they are linked statically.
std::vector<fs::path> mlirLibraries();

} // namespace lh
