#pragma once

#include "measure/Tensor.h"

namespace lh {

/// Takes any real type, either byte order and either layout; the shape must be `wanted`'s.
Tensor parseNpy(std::string_view data, const TensorSpec &wanted, const Place &place);

std::vector<int64_t> shapeOfNpy(std::string_view contents, const Place &place);

/// Types that NumPy lacks widen to f32.
std::string formatNpy(const Tensor &tensor);

} // namespace lh
