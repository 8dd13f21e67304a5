#include "compiler/OutsideTools.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

namespace lh {

static std::map<std::string, fs::path> tools;

void nameTool(const std::string &assignment) {
  auto [name, program] = llvm::StringRef(assignment).split('=');
  if (name.empty() || program.empty())
    badInput({"--tool"}, "expected NAME=PATH, and found '", assignment, "'");
  fs::path path = program.contains('/') ? fs::absolute(program.str()).lexically_normal()
                                        : findProgram(program.str());
  if (!llvm::sys::fs::can_execute(path.string()))
    throw Error(ExitCode::Missing,
                cat("--tool: '", program.str(), "' is no program that can be run",
                    program.contains('/') ? "" : " from PATH; give its path"));
  tools[name.str()] = path;
}

const std::map<std::string, fs::path> &namedTools() { return tools; }

void requireTool(const Step &step) {
  if (!tools.contains(step.text))
    badInput(step.place, "this step needs the tool '", step.text,
             "', and only the command line can say which program that is; add --tool ", step.text,
             "=PATH");
}

ToolOutput runTool(const Step &step, const std::string &ir) {
  TemporaryFolder folder;
  std::string program = tools.at(step.text), input = folder.path / "in.mlir",
              output = folder.path / "out.mlir", errors = folder.path / "errors", problem;
  writeFile(input, ir);
  llvm::SmallVector<llvm::StringRef> words = {program};
  llvm::append_range(words, step.arguments);
  std::optional<llvm::StringRef> streams[] = {input, output, errors};
  int status = llvm::sys::ExecuteAndWait(program, words, std::nullopt, streams, 0, 0, &problem);
  if (status == -1)
    return {.failure = "could not be started: " + problem};

  ToolOutput result{readFile(output), trim(readFile(errors))};
  if (status != 0)
    result.failure = status > 0 ? cat("exited with status ", status) : "crashed: " + problem;
  else if (trim(result.ir).empty())
    result.failure = "printed nothing; it must write the IR to its standard output";
  return result;
}

} // namespace lh
