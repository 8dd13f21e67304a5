#pragma once

// Micro-kernel files, as far as rules need to know them: without MLIR.

#include "config/Node.h"

namespace lh {

/// A parameter's value: "none", the name of a shipped file, or an absolute path.
std::string ukernelNamedBy(const Node &value);

struct UkernelFile {
  /// Of such a value; empty for "none". Read once.
  static const UkernelFile &of(const std::string &name);

  std::string path, sha256;
  /// Of each function, its `lh.ukernel`: the target, the type and the tile, as "cpu f32 6x16".
  std::vector<std::string> keys;
};

} // namespace lh
