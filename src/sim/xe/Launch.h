#pragma once

#include "sim/Window.h"
#include "sim/xe/Program.h"

#include <mutex>

namespace lh::sim::xe {

/// What the host gave for one argument.
struct ArgumentValue {
  std::vector<std::byte> bytes;
  uint64_t localBytes = 0;
};

/// One run of a kernel: what its threads share.
class Launch {
public:
  Launch(const Program &program, Grid grid, const std::vector<ArgumentValue> &arguments);

  /// Runs the grid on all cores, and returns what it touched. Throws `Fault`.
  std::vector<Footprint> run();

  /// Null if the kernel cannot write to the allocation, so that it has no races.
  std::shared_ptr<Shadow> shadowOf(const Allocation &allocation);
  /// Such as "argument 2".
  std::string describe(const Allocation &allocation) const;
  uint64_t pointerIn(size_t argument) const;

  const Program &program;
  const Grid grid;
  const std::vector<ArgumentValue> &arguments;
  /// For each axis, the local id of each work-item.
  std::array<std::vector<uint32_t>, 3> localIds;
  /// Another thread has met a fault.
  std::atomic<bool> stopped = false;

private:
  std::mutex mutex;
  std::map<uint64_t, std::shared_ptr<Shadow>> shadows;
};

} // namespace lh::sim::xe
