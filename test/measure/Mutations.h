// The faults that kernels have, put into a payload.
#pragma once

#include "measure/Payloads.h"
#include "support/Numbers.h"

namespace lh::testing {

/// Spoils one place of a function of generics, and says how. Ops whose location has a name are
/// left alone.
std::string spoil(mlir::Operation *function, Random &random);

} // namespace lh::testing
