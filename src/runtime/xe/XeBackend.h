#pragma once

#include "runtime/Backend.h"

namespace lh::xe {

const Backend &backend();

} // namespace lh::xe
