#pragma once

#include "compiler/Target.h"

namespace lh::cpu {

const Target &target();

} // namespace lh::cpu
