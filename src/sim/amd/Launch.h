#pragma once

#include "sim/Grid.h"
#include "sim/Report.h"
#include "sim/Window.h"
#include "sim/amd/CodeObject.h"

#include <deque>
#include <mutex>

namespace lh::sim::amd {

/// One run of a kernel: what its threads share.
class Launch {
public:
  /// `arguments` are the kernel's own, as they lie in memory.
  Launch(const Kernel &kernel, Grid grid, uint32_t dynamicLdsBytes,
         std::span<const std::byte> arguments);
  Launch(const Launch &) = delete;
  ~Launch();

  /// Runs the grid on all cores, and returns what it touched. Throws `Fault`.
  std::vector<Footprint> run();

  /// Nothing says which buffers a kernel writes. So a large one has a shadow only from the first
  /// write to it on, and until then this is null.
  std::shared_ptr<Shadow> shadowOf(const Window &window, bool writing);
  /// Such as "argument 2".
  std::string describe(const Allocation &allocation) const;

  const Kernel &kernel;
  const Grid grid;
  const uint32_t ldsBytes;
  /// The dispatch packet, and after it the arguments.
  std::shared_ptr<Allocation> packet;
  uint64_t argumentAddress;

private:
  void writeHiddenArguments(uint32_t dynamicLdsBytes) const;
  void writePacket() const;

  std::mutex mutex;
  std::map<uint64_t, std::shared_ptr<Shadow>> shadows;
};

/// Runs one workgroup after another on one thread. Its waves take turns, each up to a barrier.
class Workgroup {
public:
  explicit Workgroup(Launch &launch);
  ~Workgroup();
  void run(uint64_t group);
  /// Null if no buffer holds all of it.
  Window *windowAt(uint64_t address, uint64_t bytes);

  Launch &launch;
  uint64_t number = 0;
  Size3 position = {};
  Window lds;
  /// For each word of LDS, how many direct loads into it have not been waited for.
  std::vector<uint16_t> loadsOnTheirWay;
  uint32_t directLoads = 0;
  std::deque<Window> windows;
  Counters counters;

private:
  void passBarrier();

  std::vector<std::byte> ldsStorage;
  std::vector<std::unique_ptr<Wave>> waves;
};

} // namespace lh::sim::amd
