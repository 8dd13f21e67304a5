#pragma once

#include "runtime/Device.h"

namespace lh::cuda {

std::unique_ptr<Device> open(const DeviceChoice &choice);

/// The driver's handle. Throws `Error` unless there is such a GPU and it can run the kernels.
int capableDevice(size_t index);

Json listGpus();

} // namespace lh::cuda
