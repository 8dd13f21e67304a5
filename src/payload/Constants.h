#pragma once

#include "payload/Source.h"
#include "workload/Cut.h"

namespace lh::payload {

/// The elements of a dense or dense_resource constant, as a buffer holds them.
ConstantTensor readConstant(arith::ConstantOp op, const std::string &name);

} // namespace lh::payload
