#include "sweep/EditedPoint.h"

#include "support/Sha256.h"

namespace lh {

void describeEdit(Point &point, const std::string &stage, const fs::path &file) {
  const Parts &parts = point.parts;
  const Part &part = parts.focused();
  bundle::Description &description = point.description;
  std::string text = readFile(file), hash = sha256(text);
  description.id = hashJson({description.id, parts.focus, stage, hash}).substr(0, 16);
  description.estimate = nullptr;
  Json &kernel = description.kernels[parts.focus];
  kernel["from_stage"] = {{"stage", stage},
                          {"file", fs::absolute(file).lexically_normal()},
                          {"sha256", hash},
                          {"ir", text.find('\0') == std::string::npos ? Json(text) : Json()}};

  // Past MLIR, the launches still come from the stages before.
  if (!std::ranges::find(part.stages, stage, &Stage::name)->translate.empty())
    return;
  std::set<std::string> read = part.schedule->parametersAfter(stage);
  for (const Parameter &parameter : part.schedule->parameters) {
    if (parameter.shared || read.contains(parameter.name))
      continue;
    kernel["params"].erase(parameter.name);
    if (parts.focus == parts.cut->root) {
      description.params.erase(parameter.name);
      std::erase(description.shown, parameter.name);
    }
  }
  if (description.shown.empty()) // which would show them all
    description.shown = {"schedule"};
}

} // namespace lh
