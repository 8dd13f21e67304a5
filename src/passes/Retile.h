#pragma once

#include "passes/Tiles.h"

namespace lh {

/// Makes every transfer in the loop one of a whole buffer, which then clips at the edges by itself.
void accessWholeMatrices(scf::ForallOp tiles);

/// Gives a loop of transfers and elementwise ops on tiles, with one store, another tile.
void retile(scf::ForallOp tiles, ArrayRef<int64_t> tile);

} // namespace lh
