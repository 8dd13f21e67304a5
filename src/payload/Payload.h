// A payload's way to kernels. What cannot be taken is an `Error` for bad input, at its line.
#pragma once

#include "workload/Cut.h"

namespace lh::payload {

Cut cut(const Payload &payload);

/// What `lh inspect` prints. Where a file parses but would not run, `obstacle` says why.
Json inspect(const Payload &payload);

} // namespace lh::payload
