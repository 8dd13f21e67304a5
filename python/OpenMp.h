#pragma once

#include "lh/lh.h"

namespace lh::python {

/// The threads of the OpenMP runtime that a loaded library uses; null if it has none. They spin
/// long after their last job, so threads of our own would have to fight them for the cores.
const lh_threads *openMpThreadsOf(const char *library);

} // namespace lh::python
