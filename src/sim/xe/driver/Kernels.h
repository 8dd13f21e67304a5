#pragma once

#include "sim/Commands.h"
#include "sim/xe/driver/Calls.h"

namespace lh::sim::xe {

/// A launch with the kernel's present arguments and group size. It asks for the number of groups
/// when it runs.
Command launchCommand(ze_kernel_handle_t kernel, std::function<Size3()> groups);

} // namespace lh::sim::xe
