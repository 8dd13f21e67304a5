#pragma once

#include "support/Json.h"

namespace lh::amd {

/// For the record: what docs/reference/targets.md lists, from LLVM's assembly. The figures are
/// those of the kernel with the most MFMAs, which `entry` names; only `spill_bytes` is the most of
/// any kernel. `ldsBytes` is what a compute unit has.
Json statisticsOf(const std::string &assembly, int64_t ldsBytes);

} // namespace lh::amd
