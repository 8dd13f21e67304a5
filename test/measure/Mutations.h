// The faults that kernels have, put into a payload.
#pragma once

#include "measure/Payloads.h"
#include "support/Numbers.h"

namespace lh::testing {

/// Writes a function of named ops with generics, for `spoil`. It names the locations of the ops
/// where a fault could provably change nothing, such as fills and the shift of a softmax.
void spellOut(mlir::Operation *function);

/// Spoils one place of a function of generics, and says how. Ops whose location has a name are
/// left alone.
std::string spoil(mlir::Operation *function, Random &random);

} // namespace lh::testing
