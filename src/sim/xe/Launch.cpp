#include "sim/xe/Launch.h"

#include "sim/xe/Subgroup.h"
#include "support/Parallel.h"

#include <cstring>

namespace lh::sim::xe {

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
  if (isNew && mayBeWritten)
    entry->second = shadowOfBuffer(allocation.size, program.granules[Global],
                                   {.address = allocation.address, .kernel = program.name},
                                   describe(allocation));
  return entry->second;
}

std::vector<Footprint> Launch::run() {
  uint64_t total = grid.groupCount();
  // One thread keeps what a kernel prints in the order of its workgroups.
  auto threads = int64_t(std::min<uint64_t>(total, program.prints ? 1 : usableCores()));
  std::atomic<uint64_t> next = 0;
  Usage usage;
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
    usage.counters += workgroup.counters;
    for (const Window &window : workgroup.windows)
      usage.add(window);
  });
  usage.counters.workItems = total * grid.items();
  report(program.name, usage.counters);
  return usage.takeFootprints();
}

} // namespace lh::sim::xe
