#include "sim/Window.h"

namespace lh::sim {

void Usage::add(const Window &window) {
  (window.space == Local ? counters.localRead : counters.globalRead) += window.bytesRead;
  (window.space == Local ? counters.localWritten : counters.globalWritten) += window.bytesWritten;
  if (window.space == Local)
    return;
  Footprint &footprint = touched[window.address];
  footprint.base = window.address;
  if (window.shadow)
    footprint.shadow = window.shadow;
  footprint.read.add(window.read);
  footprint.written.add(window.written);
}

std::vector<Footprint> Usage::takeFootprints() {
  std::vector<Footprint> footprints;
  footprints.reserve(touched.size());
  for (auto &[address, footprint] : touched)
    footprints.push_back(std::move(footprint));
  return footprints;
}

std::shared_ptr<Shadow> shadowOfBuffer(uint64_t bytes, uint64_t granule, Finding place,
                                       const std::string &name) {
  constexpr uint64_t mostCells = uint64_t{1} << 26;
  std::shared_ptr<Shadow> shadow;
  try {
    if (bytes / granule <= mostCells)
      shadow = std::make_shared<Shadow>(bytes, granule, Global);
  } catch (const std::bad_alloc &) {
    shadow = nullptr; // the kernel can still run, as with a buffer that is too large
  }
  place.problem = Problem::Unsupported;
  place.cause = name + " is too large to be checked for races within the launch";
  if (!shadow && !options().reportFile.empty())
    report(place, Severity::Warning);
  return shadow;
}

std::string describeMaker(Stamp stamp, uint64_t workgroup, const Grid &grid) {
  std::string item = cat("work-item (", join(positionOf(stamp.item, grid.groupSize)), ")");
  if (stamp.group == workgroup % Stamp::groups)
    return item;
  if (grid.groupCount() > Stamp::groups)
    return item + " of another workgroup";
  return cat(item, " of workgroup (", join(positionOf(stamp.group, grid.groups)), ")");
}

} // namespace lh::sim
