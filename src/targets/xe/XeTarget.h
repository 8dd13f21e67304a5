#pragma once

#include "targets/Target.h"

namespace lh::xe {

const Target &target();

} // namespace lh::xe
