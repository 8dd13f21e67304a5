#pragma once

#include "compiler/Diagnostics.h"
#include "compiler/Registry.h"
#include "compiler/ScheduleText.h"
#include "config/Parts.h"

namespace lh {

/// Holds one kernel while it is MLIR, and runs its schedule's steps on it.
class StepRunner {
public:
  /// Throws `Error` if a step does not parse, or names a pass or a tool that is not there.
  explicit StepRunner(const Part &part);

  /// Throws `CompileError` if it fails.
  void run(const Stage &stage, size_t step);
  /// Takes a user's file in place of the payload.
  void replacePayload(const fs::path &file);
  /// With what MLIR has reported.
  [[noreturn]] void fail(const Stage &stage);

  ModuleOp payload() const { return *module; }
  std::string text() const;

private:
  std::optional<Diagnostics::Source> sourceOf(FileLineColLoc location) const;
  void requireKnownPasses(Operation *sequences) const;
  OwningOpRef<ModuleOp> parse(const std::string &text, const std::string &name);
  LogicalResult apply(Operation *sequence, ModuleOp sequences);
  LogicalResult pipeThroughTool(const Step &step);

  const Part &part;
  ToolContext context;
  ScheduleText schedule;
  OwningOpRef<ModuleOp> library, module;

public:
  Diagnostics diagnostics;
};

/// In a line, for people: a pass with its options, or else what kind of step it is and where.
std::string describe(const Step &step);

} // namespace lh
