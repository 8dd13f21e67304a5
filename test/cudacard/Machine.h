#pragma once

// Runs a kernel a cluster at a time, and each thread until it must wait. What is asynchronous
// happens at the worst moment that the specification allows: shared memory is written as early,
// and read as late, as can be. So a missing wait gives a wrong result.

#include "cudacard/Ptx.h"

#include <array>
#include <functional>
#include <optional>
#include <span>

namespace cudacard {

constexpr int warpThreads = 32;

/// Throws `std::runtime_error` with `rule`, which is then the launch's failure.
void require(bool holds, const char *rule);

/// The device's allocations, by address.
using Allocations = std::map<uint64_t, std::span<std::byte>>;

/// What `cuTensorMapEncodeTiled` writes here. The innermost dimension is first.
struct TensorLayout {
  uint64_t address, strides[5];
  uint32_t rank, sizes[5];
  uint16_t boxRows, boxBytes;
  /// Of a map of windows: along each axis, the first and the last start, and the stride.
  int32_t first[3], last[3];
  uint8_t steps[3];
};

/// Opens once all its threads have come.
struct Gate {
  int arrived = 0, openings = 0;
  /// The value of `openings` to wait out.
  int arrive(int threads);
};

struct MemoryBarrier {
  int64_t count = 0, pending = 0, bytes = 0;
  uint64_t phase = 0;
};

/// Where the lanes of one member mask meet.
struct Meeting {
  Gate gate;
  /// What they offer to a shuffle. A lane can be one meeting ahead of another.
  std::array<std::array<uint32_t, warpThreads>, 2> offers;
  std::array<uint32_t, 2> offering = {};
};

/// The registers that each lane gives to a product.
using Fragments = std::array<std::array<uint32_t, 6>, warpThreads>;

struct Warp {
  std::map<uint32_t, Meeting> meetings;
  /// Likewise for two meetings.
  std::array<Fragments, 2> fragments;
  /// A bit for each lane that has not ended.
  uint32_t running = 0;
};

struct Block {
  std::vector<std::byte> shared;
  std::map<uint64_t, MemoryBarrier> barriers;
  std::vector<Warp> warps;
  std::array<Gate, 16> gates;
  int running = 0;

  std::byte *sharedAt(uint64_t address, uint64_t bytes);
};

struct Cluster {
  const Allocations &allocations;
  std::vector<Block> blocks;
  int blockThreads;
  Gate gate;
};

/// Work that was started, and is done only when something waits for its group.
class Groups {
public:
  void add(std::function<void()> work) { groups.back().push_back(std::move(work)); }
  void commit() { groups.emplace_back(); }
  void finishAllBut(size_t count);
  bool idle() const;

private:
  /// The last is not committed yet.
  std::vector<std::vector<std::function<void()>>> groups = {{}};
};

struct Thread {
  Cluster &cluster;
  Block &block;
  std::vector<uint64_t> registers;
  std::vector<std::byte> local;
  bool mayTouchGlobal = true, exited = false;
  size_t next = 0;
  std::optional<int> ticket;
  int clusterTicket = 0;
  Groups products, stores, copies;

  uint64_t operator[](Term term) const { return registers[term.reg] + term.constant; }
  int lane() const { return registers[Lane]; }
  Warp &warp() { return block.warps[registers[WarpInBlock]]; }
  /// Arrives at the first call, and is true once the others have. Their number may fall meanwhile.
  bool passes(Gate &gate, int threads);
  /// The same for those of `members` that have not ended.
  bool meetsWarp(uint32_t members = UINT32_MAX);
  std::byte *globalAt(uint64_t address, uint64_t bytes) const;
};

/// Executes one instruction, or is false where the thread must wait and try it again.
using Step = std::function<bool(Thread &)>;

/// A step that never waits.
Step always(const auto &action) {
  return [action](Thread &thread) {
    action(thread);
    return true;
  };
}

/// Each is empty for an instruction of another kind. The instruction must outlive the step.
Step arithmeticStep(const Instruction &instruction);
Step controlStep(const Instruction &instruction);
Step memoryStep(const Instruction &instruction);
Step productStep(const Instruction &instruction);

/// The 128-byte swizzle: a row's 16-byte chunks are permuted by the row's number.
inline uint64_t swizzled(uint64_t address) { return address ^ (address >> 7 & 7) << 4; }

struct Launch {
  std::array<unsigned, 3> grid, block;
  uint64_t sharedBytes;
  bool earlyStart;
  std::vector<std::vector<std::byte>> arguments;

  int blockThreads() const { return block[0] * block[1] * block[2]; }
};

void run(const Kernel &kernel, const Launch &launch, Allocations allocations);

} // namespace cudacard
