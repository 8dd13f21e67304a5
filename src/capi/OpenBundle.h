#pragma once

#include "bundle/Bundle.h"

namespace lh::capi {

struct OpenBundle {
  std::string target;
  bundle::Point point;
};

/// The point whose id starts so; for null, the first. Unlike `lh-exec`, whose kernels run in a
/// process apart, it refuses code that is not what was packed. Throws `Failure`.
OpenBundle openBundle(const fs::path &folder, const char *id);

} // namespace lh::capi
