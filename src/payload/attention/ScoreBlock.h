#pragma once

#include "payload/attention/Attention.h"

namespace lh::payload {

/// Fills in `attention.score` and its `arguments`, with narrow floats kept in f32. The score has
/// `scale` times its first argument for the term `product`. `loops` has the terms' loop for each of
/// `attention.sizes`. Returns the elements that the score loads.
SmallVector<Element> buildScore(Attention &attention, const Term *score, const Term *product,
                                double scale, ArrayRef<int> loops, Location place);

} // namespace lh::payload
