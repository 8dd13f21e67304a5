#pragma once

#include "runtime/Backend.h"

namespace lh::amd {

const Backend &backend();

} // namespace lh::amd
