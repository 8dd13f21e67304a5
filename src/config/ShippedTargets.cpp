#include "config/ShippedTargets.h"

#include "config/Shipped.h"
#include "config/Yaml.h"

namespace lh {

static std::vector<Node> loadTargetFiles() {
  std::vector<Node> files;
  for (const std::string &name : shippedNames("target"))
    files.push_back(loadYaml(locate("target", scalarNode(name, {"target"}))));
  return files;
}

static const std::vector<Node> &targetFiles() {
  static const std::vector<Node> files = loadTargetFiles();
  return files;
}

static std::string mainScheduleOf(const Node &file) {
  return file.require("kernels").require("contraction").asString();
}

std::vector<std::string> mainSchedules() {
  std::vector<std::string> names;
  for (const Node &file : targetFiles())
    names.push_back(mainScheduleOf(file));
  return names;
}

std::vector<std::pair<std::string, std::string>> testedTypes(const std::string &schedule) {
  std::vector<std::pair<std::string, std::string>> types;
  for (const Node &file : targetFiles())
    if (mainScheduleOf(file) == schedule)
      for (const Node &pair : file.require("tested_types").asList())
        types.emplace_back(pair.require("in").asString(), pair.require("out").asString());
  return types;
}

std::vector<std::string> shippedBaselines() {
  std::set<std::string> names;
  for (const Node &file : targetFiles())
    for (const Node &name : file.require("baselines").asList())
      names.insert(name.asString());
  return {names.begin(), names.end()};
}

std::map<std::string, bool> shippedMetrics() {
  std::map<std::string, bool> metrics;
  for (const Node &file : targetFiles())
    if (const Node *own = file.find("metrics"))
      for (const Node::Entry &entry : own->asMap())
        metrics[entry.key] = entry.value.asChoice("direction", {"less", "more"}) == 1;
  return metrics;
}

} // namespace lh
