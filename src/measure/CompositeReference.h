#pragma once

#include "bundle/Bundle.h"
#include "measure/Reference.h"

namespace lh {

/// Of an MLP, layer by layer; or of the user's own MLIR, by running `program.reference`.
Reference compositeReference(const Workload &workload, const Tensors &inputs,
                             const bundle::Program &program, bool exactSums);

} // namespace lh
