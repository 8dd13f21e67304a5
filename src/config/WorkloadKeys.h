// The keys of a `workload` map, as the slots that they set.
#pragma once

#include "config/WorkloadFile.h"

namespace lh {

/// What is known of a workload before its keys are read.
struct WorkloadChoice {
  /// Null for `matmul`, `mlp` and a user's MLIR file, which have the keys of a product.
  const WorkloadFile *file = nullptr;
  /// The function of a user's MLIR file; empty if none is named.
  std::string entry;
  /// The file that computes the same as the payload; empty if none is named.
  fs::path reference;

  /// Takes the `entry` and `reference` of a `workload` map, where it has them.
  void adopt(const Node &map);

  bool takes(const std::string &key) const;
  std::vector<std::string> keys() const;
};

/// What the keys of a `workload` map set, apart from `use`.
Patch parseWorkloadKeys(const Node &map, const WorkloadChoice &choice);
/// The map without the keys that this workload lacks.
Node keysTakenBy(const WorkloadChoice &choice, Node map);

/// Every workload slot, as the file that `use` names has it.
Patch loadWorkloadFile(const Node &reference, WorkloadChoice choice);

/// Lays `over` on `patch`.
void overlay(Patch &patch, const Patch &over);

} // namespace lh
