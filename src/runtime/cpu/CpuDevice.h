#pragma once

#include "runtime/Device.h"

namespace lh::cpu {

std::unique_ptr<Device> open();

} // namespace lh::cpu
