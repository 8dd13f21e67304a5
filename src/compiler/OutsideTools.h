// The programs that a schedule's `tool` steps pipe the IR through. Only the command line names
// them.
#pragma once

#include "config/Schedule.h"

namespace lh {

/// Takes NAME=PATH, for the rest of this process. Throws `Error` if there is no such program.
void nameTool(const std::string &assignment);
/// By name, with absolute paths.
const std::map<std::string, fs::path> &namedTools();
/// Throws `Error` unless the step's tool has been named.
void requireTool(const Step &step);

struct ToolOutput {
  std::string ir;
  /// Its standard error.
  std::string messages;
  /// How it ended, unless it succeeded.
  std::string failure;
};
ToolOutput runTool(const Step &step, const std::string &ir);

} // namespace lh
