#include "sim/xe/Launch.h"

#include "sim/xe/Subgroup.h"
#include "support/Parallel.h"

#include <cstring>

namespace lh::sim::xe {

Size3 positionOf(uint64_t number, Size3 size) {
  return {uint32_t(number % size[0]), uint32_t(number / size[0] % size[1]),
          uint32_t(number / size[0] / size[1])};
}

Launch::Launch(const Program &program, Grid grid, const std::vector<ArgumentValue> &arguments)
    : program(program), grid(grid), arguments(arguments) {
  for (uint32_t item = 0; item < grid.items() + mostLanes; ++item) {
    Size3 position = positionOf(item, grid.groupSize);
    for (size_t axis = 0; axis < 3; ++axis)
      localIds[axis].push_back(position[axis]);
  }
}

uint64_t Launch::pointerIn(size_t argument) const {
  uint64_t address = 0;
  if (program.arguments[argument].kind == Argument::Kind::Pointer)
    std::memcpy(&address, arguments[argument].bytes.data(), sizeof address);
  return address;
}

std::string Launch::describe(const Allocation &allocation) const {
  for (size_t i = 0; i < arguments.size(); ++i)
    if (allocation.holds(pointerIn(i), 1))
      return cat("argument ", i);
  return "the buffer at " + hexAddress(allocation.address);
}

std::shared_ptr<Shadow> Launch::shadowOf(const Allocation &allocation) {
  std::scoped_lock lock(mutex);
  auto [entry, isNew] = shadows.try_emplace(allocation.address);
  bool mayBeWritten = program.writesAnywhere;
  for (size_t i = 0; i < arguments.size(); ++i)
    mayBeWritten |= program.arguments[i].mayBeWritten && allocation.holds(pointerIn(i), 1);
  if (!isNew || !mayBeWritten)
    return entry->second;

  constexpr uint64_t mostCells = uint64_t{1} << 26;
  uint64_t granule = program.granules[Global];
  try {
    if (allocation.size / granule <= mostCells)
      entry->second = std::make_shared<Shadow>(allocation.size, granule, Global);
  } catch (const std::bad_alloc &) {
    entry->second = nullptr; // the kernel can still run, as with a buffer that is too large
  }
  if (!entry->second && !options().reportFile.empty())
    report({Problem::Unsupported,
            describe(allocation) + " is too large to be checked for races within the launch",
            allocation.address, program.name},
           Severity::Warning);
  return entry->second;
}

std::vector<Footprint> Launch::run() {
  uint64_t total = grid.groupCount();
  // One thread keeps what a kernel prints in the order of its workgroups.
  auto threads = int64_t(std::min<uint64_t>(total, program.prints ? 1 : usableCores()));
  std::atomic<uint64_t> next = 0;
  std::map<uint64_t, Footprint> touched;
  Counters counters;
  parallelFor(threads, [&](int64_t) {
    Workgroup workgroup(*this);
    try {
      for (uint64_t number; !stopped && (number = next++) < total;)
        workgroup.run(number);
    } catch (...) {
      stopped = true;
      throw;
    }
    std::scoped_lock lock(mutex);
    counters += workgroup.counters;
    for (const Window &window : workgroup.windows) {
      (window.space == Local ? counters.localRead : counters.globalRead) += window.bytesRead;
      (window.space == Local ? counters.localWritten : counters.globalWritten) +=
          window.bytesWritten;
      if (window.space == Local)
        continue;
      Footprint &footprint = touched[window.address];
      footprint.base = window.address;
      footprint.shadow = window.shadow;
      footprint.read.add(window.read);
      footprint.written.add(window.written);
    }
  });
  counters.workItems = total * grid.items();
  report(program.name, counters);
  std::vector<Footprint> footprints;
  footprints.reserve(touched.size());
  for (auto &[address, footprint] : touched)
    footprints.push_back(std::move(footprint));
  return footprints;
}

} // namespace lh::sim::xe
