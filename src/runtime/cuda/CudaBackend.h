#pragma once

#include "runtime/Backend.h"

namespace lh::cuda {

const Backend &backend();

} // namespace lh::cuda
