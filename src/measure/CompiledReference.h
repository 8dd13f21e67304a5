#pragma once

#include "bundle/Bundle.h"
#include "measure/Reference.h"

namespace lh {

/// The payload does not take the inputs: an assert has failed, say.
struct RefusedInputs : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Runs `program.reference` on the host. Throws `RefusedInputs`.
References runReference(const Workload &workload, const Tensors &inputs,
                        const bundle::Program &program);

} // namespace lh
