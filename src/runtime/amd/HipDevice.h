#pragma once

#include "runtime/amd/HipLauncher.h"

namespace lh::amd {

/// Makes it the calling thread's device.
std::unique_ptr<Device> createDevice(const Adapter &adapter);

} // namespace lh::amd
