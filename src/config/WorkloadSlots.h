// From the slots of a point to its workload, and back.
#pragma once

#include "config/Slots.h"
#include "workload/Cut.h"
#include "workload/Workload.h"

namespace lh {

/// Gives a workload's kernels, from its keys and its source. This folder cannot read MLIR, so the
/// program says how.
inline std::function<std::shared_ptr<const Cut>(const Workload &)> cutWorkload;

/// The value of a key's slot in a workload that does not have that key.
inline Json unsetKey() { return Json::array(); }

Matmul matmulOf(const Env &env);
Patch patchOf(const Matmul &product);

/// With its keys and its source, which is all that a point's id needs.
Workload workloadOf(const Env &env);

/// Cuts the workload, and gives it its signature. Fails if its keys contradict each other or its
/// file.
std::shared_ptr<const Cut> completeWorkload(Workload &workload, const Place &place);

} // namespace lh
