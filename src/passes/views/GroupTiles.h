#pragma once

#include "passes/views/Views.h"

namespace lh {

/// Starts a new row of tiles with each group. The loop gets as many as there can be; each finds its
/// own group in `ends`, or does nothing. The product's second operand must read `groups` directly.
void tileByGroup(scf::ForallOp tiles, vector::ContractionOp product, const Grouped &groups);

} // namespace lh
