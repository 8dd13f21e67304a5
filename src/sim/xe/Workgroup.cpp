#include "sim/xe/Subgroup.h"

namespace lh::sim::xe {

Workgroup::Workgroup(Launch &launch)
    : launch(launch),
      subgroupCount((launch.grid.items() + launch.program.lanes - 1) / launch.program.lanes),
      subgroups(subgroupCount), meetings(launch.program.barriers) {
  for (const LocalVariable &variable : launch.program.locals) {
    uint64_t bytes =
        variable.argument ? launch.arguments[*variable.argument].localBytes : variable.bytes;
    std::byte *storage = localMemory.emplace_back(bytes / sizeof(FrameLine) + 1).data()->bytes;
    windows.push_back({LocalAddresses::of(windows.size()), bytes, storage, Local,
                       std::make_shared<Shadow>(bytes, launch.program.granules[Local], Local),
                       variable.name});
  }
}

Window *Workgroup::windowAt(uint64_t address, uint64_t bytes) {
  for (Window &window : windows)
    if (window.holds(address, bytes))
      return &window;
  std::shared_ptr<Allocation> allocation = allocationAt(address);
  if (!allocation || !allocation->holds(address, bytes))
    return nullptr;
  windows.push_back({allocation->address, allocation->size,
                     allocation->bytesAt(allocation->address), Global, launch.shadowOf(*allocation),
                     launch.describe(*allocation)});
  return &windows.back();
}

void Workgroup::takeTurn(uint32_t index) {
  Subgroup *&subgroup = subgroups[index];
  subgroup->resume();
  if (subgroup->next)
    return;
  if (subgroup->ticket)
    subgroup->fail(Problem::Barrier, wholeSubgroup,
                   "the kernel ends after it has arrived at a split barrier, without waiting");
  idle.push_back(std::exchange(subgroup, nullptr));
  ++progress;
}

void Workgroup::run(uint64_t group) {
  // Stamps keep only the low bits of the workgroup's number, so older ones would pass for its own.
  if (group / Stamp::groups != number / Stamp::groups)
    for (Window &window : windows)
      if (window.space == Local)
        window.shadow = std::make_shared<Shadow>(window.size, window.shadow->granule(), Local);
  number = group;
  position = positionOf(group, launch.grid.groups);
  std::ranges::fill(meetings, Meeting());
  for (uint32_t index = 0; index < subgroupCount; ++index) {
    if (idle.empty())
      idle.push_back(&states.emplace_back(*this));
    subgroups[index] = idle.back();
    idle.pop_back();
    subgroups[index]->start(index);
    takeTurn(index);
  }
  while (idle.size() < states.size() && !launch.stopped) {
    uint64_t before = progress;
    for (uint32_t index = 0; index < subgroupCount; ++index)
      if (subgroups[index])
        takeTurn(index);
    if (progress == before)
      reportDeadlock();
  }
}

void Workgroup::reportDeadlock() const {
  const Subgroup &waiting = **std::ranges::find_if(subgroups, std::identity());
  auto ended = std::ranges::find(subgroups, nullptr);
  std::string others = "the others wait elsewhere";
  if (ended != subgroups.end()) {
    uint64_t item = (ended - subgroups.begin()) * launch.program.lanes;
    others = cat("work-item (", join(positionOf(item, launch.grid.groupSize)), ") has ended");
  }
  waiting.fail(Problem::Barrier, wholeSubgroup,
               cat("a barrier that only some reach: ", meetings[waiting.meeting].barrier.arrived,
                   " of ", subgroupCount, " subgroups wait here, and ", others));
}

} // namespace lh::sim::xe
