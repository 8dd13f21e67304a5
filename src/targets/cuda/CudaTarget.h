#pragma once

#include "targets/Target.h"

namespace lh::cuda {

const Target &target();

} // namespace lh::cuda
