#pragma once

#include "workload/Cut.h"

namespace lh {

/// One product as linalg on tensors: a function from its inputs, in their order, to `out`. Its
/// arguments say which size each dynamic dimension is.
std::string payloadText(const Matmul &workload);

/// A product or an MLP, as a user would write it: with named ops or with generics.
std::string generatedText(const Matmul &workload, bool generics);

} // namespace lh
