#pragma once

#include "support/Error.h"

#include <functional>

namespace lh {

/// For a user's MLIR, before it is parsed: the parser recurses, and would run out of stack.
void requireShallowNesting(const std::string &text, const std::function<Place(int line)> &placeOf);

} // namespace lh
