#include "compiler/UkernelKeys.h"

#include "compiler/Registry.h"
#include "passes/Nesting.h"
#include "passes/Ukernel.h"

#include <mlir/Parser/Parser.h>

namespace lh {

std::vector<std::string> parseUkernelKeys(const std::string &text, const std::string &path) {
  requireShallowNesting(text, [&](int line) { return Place{path, line, 1}; });
  ToolContext context;
  std::vector<std::string> messages;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    Place place{path};
    if (auto location = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
      place = {path, int(location.getLine()), int(location.getColumn())};
    messages.push_back(cat(place.str(), ": ", diagnostic.str()));
  });
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(text, &context, path);
  // The same exit code as for a micro-kernel that parses and then does not compile.
  if (!module)
    throw Error(ExitCode::Failed, join(messages, "\n  "));
  std::vector<std::string> keys;
  for (auto function : module->getOps<func::FuncOp>())
    if (auto key = function->getAttrOfType<StringAttr>(ukernelAttribute))
      keys.push_back(key.str());
  return keys;
}

} // namespace lh
