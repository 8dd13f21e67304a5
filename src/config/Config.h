#pragma once

#include "bundle/MeasureOptions.h"
#include "config/Axis.h"
#include "config/Overrides.h"

namespace lh {

/// The points of one case under one schedule.
struct Grid {
  std::shared_ptr<const Schedule> schedule;
  /// Every slot that has one value throughout, but the architecture.
  Patch fixed;
  /// The workload's axes come first.
  std::vector<Axis> axes;
  size_t workloadAxes = 0;
  std::vector<Expression> where;
  /// Of its workload.
  Place place;
  /// If all its points have one workload file with a payload: that file, whose rules they must
  /// keep.
  const WorkloadFile *workloadFile = nullptr;
};

struct Search {
  enum class Strategy { Exhaustive, Random, Model };
  Strategy strategy = Strategy::Exhaustive;
  /// Points to try for each workload.
  uint64_t budget = UINT64_MAX;
  uint64_t seed = 0;
};

struct Case {
  /// Empty if the config has no cases.
  std::string name;
  /// One for each schedule. They share the workload's axes.
  std::vector<Grid> grids;
  Search search;
};

struct Config {
  /// `name` is a path or a shipped config's name. `onlyCase`, if given, drops the other cases.
  Config(const std::string &name, const std::vector<Override> &overrides,
         const std::string &onlyCase = "");

  const Schedule &firstSchedule() const { return *cases.front().grids.front().schedule; }

  fs::path path;
  /// The file with the overrides applied.
  Json json;
  Node device;
  std::optional<Node> arch;
  MeasureOptions measure;
  std::vector<std::string> baselines;
  std::vector<Case> cases;
};

} // namespace lh
