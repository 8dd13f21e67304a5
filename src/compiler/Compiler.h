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
  enum class Moment { AfterStage, AfterStep, Before };
  std::string stage;
  std::string extension;
  std::string text;
  Moment moment = Moment::AfterStage;
  /// The one that has just run.
  std::string step;
};

struct DumpRequest {
  /// Empty for every stage that can run here.
  std::string stage;
  /// Whether to have the MLIR before the stage too, and after each of its steps.
  bool before = false, eachStep = false;
};
void dump(const CompileJob &job, const DumpRequest &request,
          const std::function<void(const Dump &)> &take);

/// mlir-opt, with this project's passes.
int runOpt(int argc, char **argv);

std::string mlirVersion();
/// The files that hold MLIR and LLVM: the program itself where they are linked statically.
std::vector<fs::path> mlirLibraries();

} // namespace lh
