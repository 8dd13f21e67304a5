#pragma once

#include "config/Node.h"

namespace lh {

/// The names of the shipped files of a `kind`: "config", "schedule", "workload", "arch",
/// "ukernel" or "transform".
std::vector<std::string> shippedNames(const std::string &kind);
/// Whether a path is that of a shipped schedule or workload.
bool isShippedFile(const fs::path &path);

/// The file that `reference` names: a shipped one, or a path relative to where it was written.
fs::path locate(const std::string &kind, const Node &reference);

/// That file and those that it builds on through `baseKey`, the deepest first. Neither `version`
/// nor `baseKey` is left in them.
std::vector<Node> loadChain(const std::string &kind, const Node &reference,
                            const std::string &baseKey);

/// Checks `version` and removes it.
void takeVersion(Node &file, const std::string &kind);

} // namespace lh
