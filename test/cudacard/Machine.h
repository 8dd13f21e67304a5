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
  uint32_t rank, sizes[5], boxRows;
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

struct Warp {
  Gate gate;
  /// What the lanes offer to a shuffle. A lane can be one shuffle ahead of another.
  std::array<std::array<uint64_t, warpThreads>, 2> offers;
};

struct Block {
  std::vector<std::byte> shared;
  std::map<uint64_t, MemoryBarrier> barriers;
  std::vector<Warp> warps;
  Gate gate;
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
  bool mayTouchGlobal = true, exited = false;
  size_t next = 0;
  std::optional<int> ticket;
  int clusterTicket = 0;
  Groups products, stores;

  uint64_t operator[](Term term) const { return registers[term.reg] + term.constant; }
  int lane() const { return registers[ThreadX] % warpThreads; }
  Warp &warp() { return block.warps[registers[ThreadX] / warpThreads]; }
  /// Arrives at the first call, and is true once the others have.
  bool passes(Gate &gate, int threads);
  std::byte *globalAt(uint64_t address, uint64_t bytes) const;
};

/// Executes one instruction, or is false where the thread must wait and try it again.
using Step = std::function<bool(Thread &)>;

/// A step that never waits.
Step always(auto action) {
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
  std::array<unsigned, 3> grid;
  int blockThreads;
  uint64_t sharedBytes;
  bool earlyStart;
  std::vector<std::vector<std::byte>> arguments;
};

void run(const Kernel &kernel, const Launch &launch, const Allocations &allocations);

} // namespace cudacard
