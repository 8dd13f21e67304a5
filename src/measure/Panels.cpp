#include "measure/Panels.h"

#include "support/Vectors.h"

#include <cstring>

namespace lh {

LH_FOR_EACH_CPU static void multiplyPanels(const double *a, const double *b, int64_t depth,
                                           double *sums) {
  using Quad = Vector<double, 4>;
  Quad tile[panelRows][2] = {};
  for (int64_t k = 0; k < depth; ++k, a += panelRows, b += panelColumns) {
    Quad left, right;
    std::memcpy(&left, b, sizeof left);
    std::memcpy(&right, b + 4, sizeof right);
#pragma GCC unroll 6
    for (int row = 0; row < panelRows; ++row) {
      tile[row][0] += a[row] * left;
      tile[row][1] += a[row] * right;
    }
  }
  for (int row = 0; row < panelRows; ++row)
    for (int column = 0; column < panelColumns; ++column)
      sums[row * blockColumns + column] += tile[row][column / 4][column % 4];
}

void multiplyBlock(const std::vector<double> &a, const std::vector<double> &b, int64_t depth,
                   std::vector<double> &sums) {
  for (int64_t column = 0; column * depth < std::ssize(b); column += panelColumns)
    for (int64_t row = 0; row * depth < std::ssize(a); row += panelRows)
      multiplyPanels(&a[row * depth], &b[column * depth], depth,
                     &sums[row * blockColumns + column]);
}

} // namespace lh
