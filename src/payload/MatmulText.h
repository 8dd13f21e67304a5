#pragma once

#include "expr/Expression.h"
#include "workload/Workload.h"

namespace lh {

/// One product as linalg on tensors: a function from its inputs, in their order, to `out`. Its
/// arguments say which size each dynamic dimension is, and what `ranges` has of that.
std::string payloadText(const Workload &workload, const std::map<std::string, SizeRange> &ranges);

/// Any workload but a user's file, as a user would write it: with named ops or with generics.
std::string generatedText(const Workload &workload, bool generics);

/// As MLIR spells it.
std::string spell(DType type);

} // namespace lh
