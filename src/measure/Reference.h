#pragma once

#include "measure/Tensor.h"

namespace lh {

/// A right output, and for each element the range that honest rounding could reach.
struct Reference {
  explicit Reference(const TensorSpec &spec)
      : expected(spec), lowest(spec), highest(spec), undecided(spec.elements()) {}

  /// The range is rounded to the type, as a kernel's result is. An `error` that is not finite
  /// leaves the element undecided.
  void set(int64_t index, double value, double error);
  void setInteger(int64_t index, int64_t value, double error);
  bool allows(const Tensor &output, int64_t index) const;

  Tensor expected, lowest, highest;
  /// Not 0 where a right kernel could give anything.
  std::vector<uint8_t> undecided;
  /// Whether a maximum or a comparison on the way may have hidden a part of the work.
  bool afterChoice = false;
};

/// In the order of `Workload::outputs`.
using References = std::vector<Reference>;

/// How far off an element may be as a rule, as a share of its size.
double typicalToleranceOf(const Reference &reference);

/// Why a wrong kernel could well stay within it; empty if that is unlikely.
std::string weaknessOf(const Reference &reference);

} // namespace lh
