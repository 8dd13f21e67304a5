#include "sim/amd/Launch.h"

#include "sim/Barrier.h"
#include "sim/amd/Wave.h"
#include "support/Parallel.h"

#include <cstring>

namespace lh::sim::amd {

constexpr uint64_t packetBytes = 64;

Launch::Launch(const Kernel &kernel, Grid grid, uint32_t dynamicLdsBytes,
               std::span<const std::byte> arguments)
    : kernel(kernel), grid(grid),
      ldsBytes(kernel.descriptor.group_segment_fixed_size + dynamicLdsBytes),
      // A scalar load may read a little past the last argument.
      packet(allocate(2 * packetBytes + kernel.argumentBytes, Placement::Host)),
      argumentAddress(packet->address + packetBytes) {
  std::ranges::copy(arguments, packet->bytesAt(argumentAddress));
  writeHiddenArguments(dynamicLdsBytes);
  writePacket();
}

Launch::~Launch() { release(packet->address); }

void Launch::writeHiddenArguments(uint32_t dynamicLdsBytes) const {
  std::map<std::string, uint64_t> values = {{"hidden_grid_dims", 3},
                                            {"hidden_dynamic_lds_size", dynamicLdsBytes}};
  for (size_t axis = 0; axis < 3; ++axis) {
    values[cat("hidden_block_count_", "xyz"[axis])] = grid.groups[axis];
    values[cat("hidden_group_size_", "xyz"[axis])] = grid.groupSize[axis];
  }
  for (const Argument &argument : kernel.arguments)
    if (argument.isHidden())
      std::memcpy(packet->bytesAt(argumentAddress + argument.offset), &values[argument.kind],
                  std::min<size_t>(argument.size, sizeof(uint64_t)));
}

/// As HSA's hsa_kernel_dispatch_packet_t.
void Launch::writePacket() const {
  struct {
    uint16_t header, dimensions = 3, groupSize[4];
    uint32_t gridSize[3], scratchBytes, ldsBytes;
    uint64_t kernelObject, arguments;
  } fields = {.scratchBytes = kernel.descriptor.private_segment_fixed_size,
              .ldsBytes = ldsBytes,
              .arguments = argumentAddress};
  for (size_t axis = 0; axis < 3; ++axis) {
    fields.groupSize[axis] = grid.groupSize[axis];
    fields.gridSize[axis] = grid.groups[axis] * grid.groupSize[axis];
  }
  std::memcpy(packet->bytesAt(packet->address), &fields, sizeof fields);
}

std::string Launch::describe(const Allocation &allocation) const {
  for (size_t i = 0; i < kernel.arguments.size(); ++i) {
    uint64_t pointer = 0;
    if (const Argument &argument = kernel.arguments[i]; argument.size == sizeof pointer)
      std::memcpy(&pointer, packet->bytesAt(argumentAddress + argument.offset), sizeof pointer);
    if (allocation.holds(pointer, 1))
      return cat("argument ", i);
  }
  return "the buffer at " + hexAddress(allocation.address);
}

std::shared_ptr<Shadow> Launch::shadowOf(const Window &window, bool writing) {
  constexpr uint64_t smallBytes = 1 << 16;
  std::scoped_lock lock(mutex);
  if (auto known = shadows.find(window.address); known != shadows.end())
    return known->second;
  if (!writing && (window.size > smallBytes || window.address == packet->address))
    return nullptr;
  return shadows[window.address] =
             shadowOfBuffer(window.size, kernel.granules[Global],
                            {.address = window.address, .kernel = kernel.name}, window.name);
}

std::vector<Footprint> Launch::run() {
  uint64_t total = grid.groupCount();
  std::atomic<uint64_t> next = 0;
  Usage usage;
  parallelFor(static_cast<int64_t>(std::min<uint64_t>(total, usableCores())), [&](int64_t) {
    Workgroup workgroup(*this);
    try {
      for (uint64_t number; (number = next++) < total;)
        workgroup.run(number);
    } catch (...) {
      next = total;
      throw;
    }
    std::scoped_lock lock(mutex);
    usage.counters += workgroup.counters;
    usage.add(workgroup.lds);
    for (const Window &window : workgroup.windows)
      if (window.address != packet->address)
        usage.add(window);
  });
  usage.counters.workItems = total * grid.items();
  report(kernel.name, usage.counters);
  return usage.takeFootprints();
}

Workgroup::Workgroup(Launch &launch)
    : launch(launch), loadsOnTheirWay(launch.ldsBytes / 4 + 1), ldsStorage(launch.ldsBytes) {
  lds = {0, launch.ldsBytes, ldsStorage.data(), Local, nullptr, "LDS"};
  for (uint32_t first = 0; first < launch.grid.items(); first += waveLanes)
    waves.push_back(std::make_unique<Wave>(*this, waves.size()));
}

Workgroup::~Workgroup() = default;

Window *Workgroup::windowAt(uint64_t address, uint64_t bytes) {
  for (Window &window : windows)
    if (window.holds(address, bytes))
      return &window;
  std::shared_ptr<Allocation> allocation = allocationAt(address);
  if (!allocation || !allocation->holds(address, bytes))
    return nullptr;
  Window &window = windows.emplace_back(Window{allocation->address, allocation->size,
                                               allocation->bytesAt(allocation->address), Global,
                                               nullptr, launch.describe(*allocation)});
  window.shadow = launch.shadowOf(window, false);
  return &window;
}

void Workgroup::run(uint64_t group) {
  // Stamps keep only the low bits of the workgroup's number, so older ones would pass for its own.
  if (!lds.shadow || group / Stamp::groups != number / Stamp::groups)
    lds.shadow = std::make_shared<Shadow>(lds.size, launch.kernel.granules[Local], Local);
  number = group;
  position = positionOf(group, launch.grid.groups);
  for (auto &wave : waves)
    wave->start();
  auto any = [&](Wave::State state) {
    return std::ranges::any_of(waves, [&](const auto &wave) { return wave->state == state; });
  };
  while (any(Wave::State::Running)) {
    for (auto &wave : waves)
      wave->resume();
    if (!any(Wave::State::Running) && any(Wave::State::AtBarrier))
      passBarrier();
  }
}

void Workgroup::passBarrier() {
  std::vector<Wave *> waiting;
  for (auto &wave : waves)
    if (wave->state == Wave::State::AtBarrier)
      waiting.push_back(wave.get());
  if (waiting.size() < waves.size())
    waiting.front()->breach(Problem::Barrier, wholeWave,
                            cat("a barrier that only some reach: ", waiting.size(), " of ",
                                waves.size(), " waves wait here, and the others have ended"));
  Barrier barrier;
  uint64_t ticket = 0;
  for (Wave *wave : waiting)
    ticket = barrier.arrive(wave->observer, {true, true}, waiting.size());
  for (Wave *wave : waiting) {
    barrier.pass(wave->observer, ticket);
    wave->leaveBarrier();
  }
  counters.barriers += waiting.size();
}

} // namespace lh::sim::amd
