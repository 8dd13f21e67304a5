#pragma once

#include "config/Node.h"
#include "config/Slots.h"
#include "workload/Workload.h"

#include <functional>

namespace lh {

const std::vector<std::string> &workloadKeys();

/// Gives the workload of a user's MLIR file, with 0 for a dynamic size. This folder cannot read
/// MLIR, so the program says how.
inline std::function<Workload(const fs::path &)> readMlirWorkload;

/// What the keys of a `workload` map set, apart from `use`.
Patch parseWorkloadKeys(const Node &map);
/// Every workload slot, as the file that `use` names has it.
Patch loadWorkloadFile(const Node &reference);
/// Lays `over` on `patch`.
void overlay(Patch &patch, const Patch &over);

/// Fails if the workload's keys contradict each other.
void requireConsistent(const Env &env, const Place &place);
/// The key of a `workload` map that sets one of its slots.
std::string keyOfSlot(int index);

Workload workloadOf(const Env &env);
Patch patchOf(const Workload &workload);

} // namespace lh
