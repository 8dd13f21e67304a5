#include "sweep/Plan.h"

#include <numeric>

namespace lh {

uint64_t WorkloadPoints::legalCount() const {
  return std::accumulate(legal.begin(), legal.end(), uint64_t{0});
}

Plan::Plan(const Config &config, const Model &model) : config(config) {
  for (const Case &each : config.cases)
    for (const Grid &grid : each.grids)
      gridCounts.add(spaces.emplace_back(each, grid, model).count());
}

std::vector<Space *> Plan::allSpaces() {
  std::vector<Space *> all;
  all.reserve(spaces.size());
  for (Space &space : spaces)
    all.push_back(&space);
  return all;
}

void Plan::requireLegalPoint() {
  if (gridCounts.legal() > 0)
    return;
  std::string tally;
  if (gridCounts.total > 1) {
    for (const auto &[rule, count] : gridCounts.illegalByRule)
      tally += cat("\n  ", count, " break rule '", rule, "'");
    if (gridCounts.filtered > 0)
      tally += cat("\n  ", gridCounts.filtered, " are filtered by 'where'");
  }
  badInput({config.path}, "no point is legal; ", gridCounts.total > 1 ? "for the first, " : "",
           spaces.front().explainFirst(), tally);
}

void Plan::forEachWorkload(const std::function<void(const WorkloadPoints &)> &visit) {
  for (const Case &each : config.cases) {
    const Grid &grid = each.grids.front();
    WorkloadPoints candidates{allSpaces(), Indices(grid.workloadAxes)};
    std::erase_if(candidates.spaces, [&](const Space *space) { return &space->owner != &each; });
    for (bool more = true; more;) {
      candidates.legal.clear();
      for (Space *space : candidates.spaces)
        candidates.legal.push_back(space->count(candidates.prefix).legal());
      if (candidates.legalCount() > 0)
        visit(candidates);
      more = false;
      for (size_t axis = candidates.prefix.size(); axis-- > 0 && !more;)
        more =
            (candidates.prefix[axis] = (candidates.prefix[axis] + 1) % grid.axes[axis].size()) != 0;
    }
  }
}

Point Plan::find(const std::string &id) {
  requireLegalPoint();
  for (Space &space : spaces) {
    std::optional<Indices> found;
    space.walk({}, 0, [&](uint64_t rank, const Indices &point) {
      return space.idOf(point).starts_with(id) ? (found = point, UINT64_MAX) : rank + 1;
    });
    if (found)
      return space.resolve(*found);
  }
  badInput({"--point"}, "no legal point has the id '", id,
           "'; give the config and flags of the run that it is from");
}

Point Plan::restore(const bundle::Description &description) {
  for (Space &space : spaces)
    if (space.owner.name == description.caseName &&
        space.grid.schedule->name == description.schedule)
      return space.restore(description);
  badInput({config.path}, "point ", description.id,
           " is of a case or schedule that this config lacks");
}

} // namespace lh
