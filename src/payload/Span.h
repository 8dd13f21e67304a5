#pragma once

#include "payload/Contraction.h"

namespace lh::source {

/// The sizes of a product's result that a tensor changes along, whatever the shape that it is
/// given: a bit each for n, m and batch.
enum class Span { Scalar = 0, Row = 1, Whole = 7 };

/// The names of those sizes, outermost first, as far as the workload has them.
std::vector<std::string> sizesOf(Span span, const Workload &workload);

/// Of a tensor of `shape`, which spans `outer`: the span of its dimensions `used`, which ascend.
/// Nothing if they are not whole sizes of the product.
std::optional<Span> spanWithin(const Contraction &contraction, Span outer, ArrayRef<int64_t> shape,
                               ArrayRef<int64_t> used);

} // namespace lh::source
