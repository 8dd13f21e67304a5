#pragma once

#include "targets/Target.h"

namespace lh::xe {

/// Intel's offline compiler.
struct Ocloc {
  /// The first that is recent enough: $LH_OCLOC alone if set, else the one that `./dev` fetched,
  /// else the one on PATH.
  static const Ocloc &find();

  fs::path path;
  std::string version;
  /// Why there is none to use, and how to get one; else empty.
  std::string missing;
};

Translator isaTranslator();

} // namespace lh::xe
