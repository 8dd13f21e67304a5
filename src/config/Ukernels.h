#pragma once

// Micro-kernel files, as far as rules need to know them: without MLIR.

#include "config/Node.h"

#include <functional>

namespace lh {

/// A parameter's value: "none", the name of a shipped file, or an absolute path.
std::string ukernelNamedBy(const Node &value);

/// Gives the `lh.ukernel` of each function in the text of a file. This folder cannot read MLIR, so
/// the program says how.
inline std::function<std::vector<std::string>(const std::string &text, const std::string &path)>
    readUkernelKeys;

struct UkernelFile {
  /// Of such a value; empty for "none". Read once.
  static const UkernelFile &of(const std::string &name);

  std::string path, sha256;
  /// Of each function, its `lh.ukernel`: the target, the type and the tile, as "cpu f32 6x16".
  std::vector<std::string> keys;
};

} // namespace lh
