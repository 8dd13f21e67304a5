#pragma once

#include "sweep/Space.h"

#include <deque>

namespace lh {

/// The points of one workload of one case, under every schedule. One of them wins.
struct WorkloadPoints {
  std::vector<Space *> spaces;
  /// The values of the workload's axes.
  Indices prefix;
  /// By space.
  std::vector<uint64_t> legal;

  const Search &search() const { return spaces.front()->owner.search; }
  uint64_t legalCount() const;
  uint64_t budget() const { return std::min(legalCount(), search().budget); }
};

/// Every grid of a config.
class Plan {
public:
  Plan(const Config &config, const Model &model);

  const GridCounts &counts() const { return gridCounts; }
  std::vector<Space *> allSpaces();
  /// Throws `Error`, with the first point's fault, if no point is legal.
  void requireLegalPoint();
  /// Those that have a legal point.
  void forEachWorkload(const std::function<void(const WorkloadPoints &)> &visit);
  /// The legal point whose id starts with `id`; with an empty one, the first.
  Point find(const std::string &id);
  Point restore(const bundle::Description &description);

  const Config &config;

private:
  std::deque<Space> spaces;
  GridCounts gridCounts;
};

} // namespace lh
