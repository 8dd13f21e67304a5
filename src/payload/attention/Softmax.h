#pragma once

#include "payload/attention/Terms.h"

namespace lh::payload {

/// exp(score - maximum) / sum, along one loop.
struct Softmax {
  static std::optional<Softmax> match(const Term *weight, int loop, Terms &terms);

  const Term *score;
  /// Whether a row of nothing but -inf gives zeros, as in PyTorch's attention, and not NaN.
  bool zeroIfHidden;
};

} // namespace lh::payload
