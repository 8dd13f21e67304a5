#pragma once

#include "targets/Target.h"

namespace lh::cpu {

const Target &target();

} // namespace lh::cpu
