// The inner loops of the references' products, in f64.
#pragma once

#include <cstdint>
#include <vector>

namespace lh {

constexpr int64_t panelRows = 6, panelColumns = 8;
constexpr int64_t blockRows = 192, blockColumns = 256, blockDepth = 256;

/// sums += a x b. Each factor is whole panels that lie depth first, and `sums` has whole panels of
/// rows, `blockColumns` apart.
void multiplyBlock(const std::vector<double> &a, const std::vector<double> &b, int64_t depth,
                   std::vector<double> &sums);

} // namespace lh
