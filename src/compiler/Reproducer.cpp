#include "compiler/Reproducer.h"

#include "compiler/OutsideTools.h"
#include "compiler/Registry.h"
#include "compiler/ScheduleText.h"
#include "passes/Ir.h"
#include "passes/Plugins.h"

#include <mlir/Parser/Parser.h>

namespace lh {

/// With its aliases spelled out, since only a file's top may have any.
static std::string nestedModule(const std::string &payload) {
  ToolContext context;
  OwningOpRef<ModuleOp> module =
      parseSourceString<ModuleOp>(payload, ParserConfig(&context, /*verifyAfterParse=*/false));
  if (!module)
    return payload;
  module->setSymName("payload");
  std::string text;
  llvm::raw_string_ostream stream(text);
  module->print(stream, OpPrintingFlags().useLocalScope());
  return text;
}

static std::string commandFor(const std::string &schedule) {
  bool isOurs = StringRef(schedule).contains("transform.lh.") ||
                StringRef(schedule).contains("apply_registered_pass \"lh-");
  std::string command = isOurs ? "lh opt %s" : "mlir-opt %s";
  for (const fs::path &plugin : loadedPlugins())
    command += (isOurs ? " --load-plugin=" : " --load-pass-plugin=") + shellQuote(plugin.string());
  return command + " --transform-interpreter";
}

std::string reproducerOf(const std::string &payload, const Stage &stage) {
  ToolContext context;
  std::string schedule = ScheduleText({&stage, 1}, context, ScheduleText::Form::BesidePayload).text;
  std::string text = cat("// RUN: ", commandFor(schedule), '\n');
  for (const Step &step : stage.steps)
    if (step.kind == Step::Kind::Tool)
      text += cat("// That leaves out this tool, which reads the module below: ",
                  namedTools().at(step.text).string(), ' ',
                  lh::join(llvm::map_range(step.arguments, shellQuote), " "), '\n');
  size_t inside = schedule.find('\n') + 1;
  return cat(text, schedule.substr(0, inside), "  ",
             replaceAll(trim(nestedModule(payload)), "\n", "\n  "), "\n\n",
             schedule.substr(inside));
}

} // namespace lh
