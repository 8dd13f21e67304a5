#pragma once

#include "runtime/Backend.h"

namespace lh::cpu {

const Backend &backend();

} // namespace lh::cpu
