// What must be compiled for a point: the planner's answer, and the compiler's input.
#pragma once

#include "config/Estimate.h"
#include "workload/Cut.h"

namespace lh {

/// This point cannot be compiled; another might.
struct CompileError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One run of the compiler: a kernel of a point's workload, in one variant.
struct Part {
  /// Among the kernels of the cut.
  size_t number = 0;
  /// That kernel, or its fallback.
  const Kernel *kernel;
  const Schedule *schedule;
  /// These three are empty with static sizes. `when` holds for just one variant of a kernel, and
  /// `ranges` says what it implies, by the formula of a size.
  std::string variant, when;
  std::map<std::string, SizeRange> ranges;
  std::vector<Stage> stages;
  /// The hashes of the files that the stages read.
  std::vector<std::string> reads;
  /// The value of each of its schedule's parameters.
  Json params;
};

struct Parts {
  std::shared_ptr<const Cut> cut;
  std::vector<Part> all;
  /// For each kernel: the part that runs at the point's sizes.
  std::vector<size_t> running;
  /// The kernel that a dump shows, and that an edited dump replaces.
  size_t focus = 0;
  /// The `kernels` of a record.
  Json kernels = Json::array();
  /// Of all that run; nothing unless each has a cost model.
  std::optional<Estimate> estimate;
  /// Why some kernel has no part for these sizes, if so.
  std::string obstacle;

  const Part &focused() const { return all[running[focus]]; }
};

} // namespace lh
