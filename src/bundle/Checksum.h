#pragma once

#include "support/Json.h"

namespace lh::bundle {

/// Of what a manifest's point says about its buffers and launches.
inline std::string checksumOf(const Json &point) {
  return hashJson({member(point, "buffers"), member(point, "launches")}).substr(0, 16);
}

} // namespace lh::bundle
