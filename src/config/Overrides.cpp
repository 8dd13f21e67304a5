#include "config/Overrides.h"

#include "config/Yaml.h"

#include <algorithm>
#include <span>

namespace lh {

Override::Override(const std::string &assignment, const std::string &flag) {
  size_t equals = assignment.find('=');
  std::string name = trim(assignment.substr(0, equals));
  Place place{flag == "--set" ? cat(flag, ' ', name) : flag};
  path = split(name, '.');
  if (equals == std::string::npos || std::ranges::count(path, "") || path.size() > 16)
    badInput(place, "expected PATH=VALUE, such as params.k_tile=32");
  if (name == "specialize" || name == "workload.specialize")
    path = {"params", "specialize"};
  // An axis's name has dots of its own.
  if (path.size() > 3 && path[0] == "sweep" && path[1] == "grid") {
    path[2] = join(std::span(path).subspan(2), ".");
    path.resize(3);
  }
  value = parseYaml(assignment.substr(equals + 1), place);
  if (trim(assignment.substr(equals + 1)).empty())
    badInput(place, "the value after '=' is missing; write null to remove the key");
}

void Override::setIn(Node &config) const {
  Node *node = &config;
  for (const std::string &key : path)
    node = &node->entry(key, value.place);
  *node = value;
}

void Override::eraseFrom(Node &config) const {
  Node *node = &config;
  for (const std::string &key : std::span(path).first(path.size() - 1)) {
    if (!node->find(key))
      return;
    node = &node->entry(key, value.place);
  }
  node->erase(path.back());
}

} // namespace lh
