// Memory as a compiled reference describes it to the host.
#pragma once

#include "bundle/ReferenceCalls.h"
#include "measure/Reference.h"

#include <bit>
#include <cmath>

namespace lh {

using bundle::Estimate;

/// What rounding to a type does. For an integer type, all is 0.
struct FloatFormat {
  explicit FloatFormat(DType type);

  /// What the next op gets of a number that a kernel may have rounded to this type. It is the
  /// host's copy of `Floats::use` in payload/reference.
  Estimate rounded(Estimate x) const {
    double size = std::abs(x.value);
    if (!(size <= largest))
      return pastLargest(x);
    double binade = std::bit_cast<double>(std::bit_cast<uint64_t>(size) & 0x7ffULL << 52);
    binade = std::max(binade, leastNormal);
    double shift = binade * exactShift, step = binade * epsilon;
    if (x.variance == 0 && size + shift - shift == size)
      return x;
    double room = overflow - size;
    if (x.variance * (bundle::allowedDeviations * bundle::allowedDeviations) > room * room)
      return {x.value, HUGE_VAL};
    return {x.value, x.variance + step * step * (1.0 / 12) + bundle::leastVariance};
  }

  double epsilon, leastNormal = 0, largest = 0;

private:
  Estimate pastLargest(Estimate x) const;

  /// From where on a number rounds to infinity.
  double overflow = 0;
  /// Adding this many binades leaves the bits that count as exact.
  double exactShift = 0;
  bool hasInfinity;
};

struct View {
  const void *data;
  DType type;
  /// Whether it holds `Estimate`s, or else elements of `type`.
  bool estimated = false;
  std::vector<int64_t> strides;

  /// An integer's value is converted.
  Estimate unrounded(int64_t offset) const;
  /// The elements at `origin` plus each of `offsets`, as an op gets them.
  void gather(int64_t origin, const std::vector<int64_t> &offsets, Estimate *into) const;
};

/// Some dimensions of a space, counted through in row-major order.
struct Axes {
  void add(int64_t size, size_t dimension);
  /// Where `view` has those from `first` on: `most` of them, or all that are left.
  std::vector<int64_t> offsets(const View &view, int64_t first, int64_t most) const;

  int64_t count = 1;
  std::vector<int64_t> sizes;
  std::vector<size_t> dimensions;
};

/// `view` has those sizes, and as many elements as `reference`.
void fillReference(Reference &reference, const std::vector<int64_t> &sizes, const View &view);

} // namespace lh
