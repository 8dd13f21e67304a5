// A payload's way to kernels. What cannot be taken is an `Error` for bad input, at its line.
#pragma once

#include "workload/Cut.h"
#include "workload/Workload.h"

namespace lh::payload {

Payload payloadOf(const Workload &workload);
Cut cut(const Payload &payload);
/// Both in one, remembered; this is the `cutWorkload` that configs and sweeps need.
std::shared_ptr<const Cut> cutOf(const Workload &workload);

/// As MLIR that any tool takes, with `?` for the sizes of dynamic keys.
std::string print(const Payload &payload);

/// What `lh inspect` prints. Where a file parses but would not run, `obstacle` says why.
Json inspect(const Payload &payload);

} // namespace lh::payload
