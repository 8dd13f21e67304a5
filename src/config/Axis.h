#pragma once

#include "config/Schedule.h"
#include "config/WorkloadKeys.h"

namespace lh {

/// One key of `sweep.grid`, with its values. A plain range is never written out.
class Axis {
public:
  /// `named` is the config's own `workload`, whose keys a `workload.use` does not undo.
  Axis(const Node::Entry &entry, const Schedule &schedule, const WorkloadChoice &choice,
       const Node &named);

  uint64_t size() const { return step ? rangeSize : rows.size(); }
  void apply(uint64_t index, Env &env) const;
  std::set<int> slots() const;
  bool isWorkload() const { return name.starts_with("workload."); }
  /// Stops setting these slots, and drops the values that then repeat.
  void yield(const std::set<int> &taken);

  std::string name;

private:
  std::vector<Patch> rows;
  /// Not 0 in a range: `rows` then holds its first value, and this is added to the lowest slot.
  int64_t step = 0;
  uint64_t rangeSize = 0;
};

} // namespace lh
