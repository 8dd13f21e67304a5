#pragma once

#include "passes/Ir.h"

namespace lh::cpu {

/// x86 has no maximum or minimum that keeps NaN and orders the zeros. Where several such ops feed
/// each other, as in a pooling, this mends those cases once for all of them.
void shortenChainsOfExtremes(Operation *root);

} // namespace lh::cpu
