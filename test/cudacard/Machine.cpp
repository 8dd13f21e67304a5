#include "cudacard/Machine.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

namespace cudacard {
namespace {

Step stepOf(const Instruction &instruction) {
  try {
    for (auto kind : {controlStep, memoryStep, productStep, arithmeticStep})
      if (Step step = kind(instruction))
        return step;
  } catch (const std::runtime_error &error) {
    throw std::runtime_error(error.what() + (":" + instruction.text));
  }
  throw std::runtime_error("the test card does not know " + instruction.text);
}

/// Whether the thread got any further.
bool advance(Thread &thread, const Kernel &kernel, std::span<const Step> steps) {
  bool wasWaiting = thread.ticket.has_value(), moved = false;
  for (; !thread.exited; moved = true) {
    size_t at = thread.next++;
    const Instruction &instruction = kernel.instructions.at(at);
    try {
      if (bool(thread[instruction.guard] & 1) != instruction.negated && !steps[at](thread)) {
        thread.next = at;
        return moved || thread.ticket.has_value() != wasWaiting;
      }
    } catch (const std::runtime_error &error) {
      throw std::runtime_error(error.what() + (":" + instruction.text));
    }
  }
  return moved;
}

/// A block gets as far ahead of its cluster as it can, so that one that ends too early shows.
bool runAhead(std::span<Thread> block, const Kernel &kernel, std::span<const Step> steps) {
  int rounds = 0;
  for (bool moved = true; std::exchange(moved, false); ++rounds)
    for (Thread &thread : block)
      moved |= advance(thread, kernel, steps);
  return rounds > 1;
}

void runCluster(const Kernel &kernel, std::span<const Step> steps, const Launch &launch,
                const Allocations &allocations, std::array<unsigned, 3> firstBlock) {
  constexpr std::byte garbage{0xFF}; // NaN in every type
  int blockThreads = launch.blockThreads();
  Block fresh;
  fresh.shared.resize(kernel.sharedBytes + launch.sharedBytes, garbage);
  for (int left = blockThreads; left > 0; left -= warpThreads)
    fresh.warps.push_back({.running = UINT32_MAX >> std::max(warpThreads - left, 0)});
  fresh.running = blockThreads;
  Cluster cluster = {allocations, std::vector(kernel.cluster, fresh), blockThreads, {}};

  std::vector<uint64_t> registers(kernel.registers);
  for (size_t i = 0; i < launch.arguments.size(); ++i)
    registers[FirstParameter + i] = reinterpret_cast<uint64_t>(launch.arguments[i].data());
  std::ranges::copy(firstBlock, &registers[BlockX]);
  std::ranges::copy(launch.block, &registers[BlockSizeX]);
  std::ranges::copy(launch.grid, &registers[GridSizeX]);
  registers[DynamicShared] = sharedBase + kernel.sharedBytes;
  std::vector<std::byte> local(kernel.localBytes, garbage);
  std::vector<Thread> threads;
  threads.reserve(size_t(kernel.cluster) * blockThreads);
  for (Block &block : cluster.blocks) {
    for (int index = 0; index < blockThreads; ++index) {
      registers[ThreadX] = index % launch.block[0];
      registers[ThreadX + 1] = index / launch.block[0] % launch.block[1];
      registers[ThreadX + 2] = index / launch.block[0] / launch.block[1];
      registers[Lane] = index % warpThreads;
      registers[WarpInBlock] = index / warpThreads;
      threads.emplace_back(cluster, block, registers, local).mayTouchGlobal = !launch.earlyStart;
    }
    ++registers[BlockX];
    ++registers[ClusterRank];
  }

  for (bool moved = true; std::exchange(moved, false);)
    for (size_t first = 0; first < threads.size(); first += blockThreads)
      moved |= runAhead(std::span(threads).subspan(first, blockThreads), kernel, steps);
  for (const Thread &thread : threads)
    if (!thread.exited)
      throw std::runtime_error("a thread waits for ever:" + kernel.instructions[thread.next].text);
}

} // namespace

void require(bool holds, const char *rule) {
  if (!holds)
    throw std::runtime_error(rule);
}

int Gate::arrive(int threads) {
  if (++arrived < threads)
    return openings;
  arrived = 0;
  return openings++;
}

std::byte *Block::sharedAt(uint64_t address, uint64_t bytes) {
  require(running > 0, "the shared memory of a block that has ended");
  require(address >= sharedBase && address - sharedBase + bytes <= shared.size(),
          "outside shared memory");
  return &shared[address - sharedBase];
}

void Groups::finishAllBut(size_t count) {
  for (; groups.size() - 1 > count; groups.erase(groups.begin()))
    for (const auto &work : groups.front())
      work();
}

bool Groups::idle() const {
  return std::ranges::all_of(groups, [](const auto &group) { return group.empty(); });
}

bool Thread::passes(Gate &gate, int threads) {
  if (!ticket)
    ticket = gate.arrive(threads);
  if (gate.openings == *ticket && gate.arrived >= threads)
    gate = {0, gate.openings + 1};
  if (gate.openings == *ticket)
    return false;
  ticket.reset();
  return true;
}

bool Thread::meetsWarp(uint32_t members) {
  require(members >> lane() & 1, "a lane outside its own member mask");
  return passes(warp().meetings[members].gate, std::popcount(members & warp().running));
}

std::byte *Thread::globalAt(uint64_t address, uint64_t bytes) const {
  require(mayTouchGlobal, "global memory before the kernel before has ended");
  auto after = cluster.allocations.upper_bound(address);
  require(after != cluster.allocations.begin(), "outside global memory");
  auto [start, memory] = *std::prev(after);
  require(address - start + bytes <= memory.size(), "outside global memory");
  return &memory[address - start];
}

void run(const Kernel &kernel, const Launch &launch, Allocations allocations) {
  require(launch.blockThreads() >= 1 && launch.blockThreads() <= 1024 && launch.block[2] <= 64,
          "a block of no threads, or of more than 1024");
  require(launch.blockThreads() <= kernel.mostThreads, "more threads than the kernel declares");
  require(std::ranges::min(launch.grid) >= 1 && launch.grid[0] <= INT32_MAX &&
              std::max(launch.grid[1], launch.grid[2]) <= 65535,
          "a grid that is empty or too large");
  require(kernel.sharedBytes <= 48 << 10, "more than 48 KiB of static shared memory");
  for (auto &[name, table] : *kernel.tables)
    allocations[reinterpret_cast<uint64_t>(table.data())] = table;
  require(launch.grid[0] % kernel.cluster == 0, "the grid is not whole clusters");
  std::vector<Step> steps(kernel.instructions.size());
  std::ranges::transform(kernel.instructions, steps.begin(), stepOf);
  for (unsigned z = 0; z < launch.grid[2]; ++z)
    for (unsigned y = 0; y < launch.grid[1]; ++y)
      for (unsigned x = 0; x < launch.grid[0]; x += kernel.cluster)
        runCluster(kernel, steps, launch, allocations, {x, y, z});
}

} // namespace cudacard
