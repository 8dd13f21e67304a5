#pragma once

// What the targets' cost models share.

#include "workload/Matmul.h"

#include <cmath>
#include <initializer_list>

namespace lh {

/// How many pieces of that size cover the whole.
inline double piecesOf(double whole, double piece) { return std::ceil(whole / piece); }

/// Every input read once and the output written once.
inline double tensorBytesOf(const Matmul &product) {
  auto total = static_cast<double>(product.output().bytes());
  for (const TensorSpec &input : product.inputs())
    total += static_cast<double>(input.bytes());
  return total;
}

/// Resources overlap, but never perfectly: a little above the largest.
inline double overlapped(std::initializer_list<double> times) {
  double sum = 0;
  for (double time : times)
    sum += time * time * time * time;
  return std::sqrt(std::sqrt(sum));
}

/// The word for what limits a kernel.
inline const char *boundOf(bool waitsForMemory, bool leavesCoresIdle) {
  if (waitsForMemory)
    return "memory";
  return leavesCoresIdle ? "occupancy" : "compute";
}

} // namespace lh
