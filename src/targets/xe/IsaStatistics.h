#pragma once

#include "support/Json.h"

namespace lh::xe {

/// Counts one trip, as compiled, of the innermost loop with the most DPAS in a listing from
/// `ocloc disasm`. Null if no loop has a DPAS.
Json mainLoopOf(const std::string &listing);

/// {registers, spill_bytes}: the most of any kernel that a .ze_info describes.
Json resourcesOf(const std::string &zeInfo);

} // namespace lh::xe
