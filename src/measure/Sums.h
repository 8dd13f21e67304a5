// The sums of a reference, from a row's total to a convolution, with how far off a kernel may be
// that adds in any order.
#pragma once

#include "measure/View.h"

namespace lh {

struct Sum {
  std::vector<int64_t> sizes;
  /// Of `Estimate`s, which are added to. A dimension is summed over where its stride is 0.
  View sums;
  /// One or two; their product is a term.
  std::vector<View> factors;
  /// What a kernel may round a product to, and what it adds in.
  DType productType, accumulator;
  /// Whether the terms may all be off in the same direction, whatever their signs.
  bool sharedErrors = false;
};

void addTerms(const Sum &sum);

} // namespace lh
