#pragma once

#include "sweep/Parts.h"

namespace lh {

/// Whether the payload goes to a schedule as it was written. Throws `Error` if it can neither do
/// so nor be cut.
bool isTakenWhole(const Schedule &schedule, const Cut &cut);

/// As `planParts`, with one kernel of the kind `program`. That is compiled for the sizes at hand,
/// since its launches are found by running its host function.
Parts planWhole(const Schedule &schedule, const Workload &workload, const Cut &cut,
                const Json &named, const Model &model, const Place &place);

/// The same tensors, with numbers for their dynamic sizes.
Signature signatureAt(Signature signature, const Sizes &sizes);

} // namespace lh
