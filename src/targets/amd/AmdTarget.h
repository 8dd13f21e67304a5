#pragma once

#include "targets/Target.h"

namespace lh::amd {

const Target &target();

} // namespace lh::amd
