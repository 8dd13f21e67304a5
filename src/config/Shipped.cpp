#include "config/Shipped.h"

#include "config/Yaml.h"

#include <algorithm>

namespace lh {

static std::string extensionOf(const std::string &kind) {
  return kind == "ukernel" || kind == "payload" || kind == "transform" ? ".mlir" : ".yaml";
}

std::vector<std::string> shippedNames(const std::string &kind) {
  std::vector<std::string> names;
  std::error_code ignored;
  fs::path folder = dataFolder() / (kind + "s");
  for (const auto &file : fs::recursive_directory_iterator(folder, ignored))
    if (file.path().extension() == extensionOf(kind))
      names.push_back(file.path().lexically_relative(folder).replace_extension());
  std::ranges::sort(names);
  return names;
}

bool isShippedFile(const fs::path &path) {
  std::error_code ignored;
  fs::path file = fs::weakly_canonical(path, ignored);
  return std::ranges::any_of(std::array{"schedules", "workloads"}, [&](const char *folder) {
    fs::path within = file.lexically_relative(fs::weakly_canonical(dataFolder() / folder, ignored));
    return !within.empty() && *within.begin() != "..";
  });
}

/// A user's workload may be older than a shipped one of its name, and then keeps that name. A
/// config that happens to have the name is no such file.
static bool hidesShipped(const std::string &kind, const Node &reference, const fs::path &path) {
  std::string name = lowercase(reference.text);
  if (std::error_code ignored; kind != "workload" || name == "matmul" || name == "mlp" ||
                               fs::equivalent(path, reference.place.file, ignored))
    return false;
  Node file = loadYaml(path);
  return std::ranges::none_of(std::array{"workload", "schedule", "sweep", "cases"},
                              [&](const char *key) { return file.find(key); });
}

fs::path locate(const std::string &kind, const Node &reference) {
  const std::string &name = reference.asString();
  bool isShipped = std::ranges::count(shippedNames(kind), lowercase(name)) > 0;
  fs::path folder = reference.place.line ? fs::path(reference.place.file).parent_path() : "";
  std::error_code ignored;
  for (const std::string &suffix : {std::string(), extensionOf(kind)})
    if (fs::path path = folder / (name + suffix);
        fs::exists(path, ignored) && !fs::is_directory(path, ignored) &&
        (!isShipped || (!suffix.empty() && hidesShipped(kind, reference, path))))
      return path;
  if (isShipped)
    return fs::canonical(dataFolder() / (kind + "s") / (lowercase(name) + extensionOf(kind)));
  if (name.find_first_of("/.") != std::string::npos)
    reference.fail("there is no ", kind, " file '", (folder / name).string(), "'",
                   folder.empty() ? "" : "; a path is relative to the file that names it");
  reference.fail("no shipped ", kind, " is named '", name, "'; ",
                 suggest(name, shippedNames(kind)));
}

void takeVersion(Node &file, const std::string &kind) {
  if (file.isNull())
    file.fail("the ", kind, " file is empty");
  file.asMap();
  if (const Node *version = file.find("version"))
    requireKnownVersion(version->place, kind, version->asInt(), 1);
  file.erase("version");
}

std::vector<Node> loadChain(const std::string &kind, const Node &reference,
                            const std::string &baseKey) {
  std::vector<Node> chain;
  std::vector<fs::path> seen;
  for (std::optional<Node> next = reference; next;) {
    fs::path path = locate(kind, *next);
    if (std::ranges::count(seen, fs::weakly_canonical(path)))
      next->fail("'", baseKey, "' leads in a cycle back to ", path.string(),
                 "; a file cannot build on itself");
    seen.push_back(fs::weakly_canonical(path));
    Node file = loadYaml(path);
    takeVersion(file, kind);
    const Node *base = file.find(baseKey);
    next = base ? std::optional(*base) : std::nullopt;
    file.erase(baseKey);
    chain.insert(chain.begin(), std::move(file));
  }
  return chain;
}

} // namespace lh
