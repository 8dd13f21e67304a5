#pragma once

#include "workload/Cut.h"

namespace lh {

/// A product or an MLP, as a user would write it: with named ops or with generics.
std::string generatedText(const Matmul &workload, bool generics);

} // namespace lh
