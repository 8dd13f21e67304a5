// Loads and stores, by threads and by TMA, and the barriers in shared memory that count them.

#include "cudacard/Machine.h"

#include <algorithm>
#include <cstring>

namespace cudacard {
namespace {

/// Above these bits, a shared address has its block's rank plus one, or 0 for the thread's own.
constexpr int offsetBits = 24;
uint64_t offsetOf(uint64_t address) { return address % (1 << offsetBits); }
Block &blockOf(Thread &t, uint64_t address) {
  uint32_t tag = uint32_t(address) >> offsetBits;
  require(tag <= t.cluster.blocks.size(), "a block outside the cluster");
  return tag ? t.cluster.blocks[tag - 1] : t.block;
}

MemoryBarrier &barrierAt(Block &block, uint64_t address) {
  block.sharedAt(offsetOf(address), 8);
  auto found = block.barriers.find(offsetOf(address));
  require(found != block.barriers.end(), "a barrier that was not initialised");
  return found->second;
}

void update(MemoryBarrier &barrier, int64_t arrivals, int64_t bytes) {
  barrier.pending -= arrivals;
  barrier.bytes += bytes;
  require(barrier.pending >= 0, "more arrivals than the barrier counts");
  if (barrier.pending == 0 && barrier.bytes == 0) {
    barrier.pending = barrier.count;
    ++barrier.phase;
  }
}

Step barrierStep(const Instruction &in) {
  const auto &operands = in.operands;
  if (in.has("init"))
    return always([&](Thread &t) {
      int64_t count = t[operands[1][0]];
      t.block.barriers[offsetOf(t[operands[0][0]])] = {count, count};
    });
  if (in.has("arrive"))
    return always([&, expects = in.has("expect_tx")](Thread &t) {
      uint64_t address = t[operands[1][0]], amount = operands.size() > 2 ? t[operands[2][0]] : 1;
      update(barrierAt(blockOf(t, address), address), expects ? 1 : amount, expects ? amount : 0);
    });
  if (in.has("try_wait") && in.has("parity"))
    return [&](Thread &t) {
      t.registers[operands[0][0].reg] = 1;
      return barrierAt(t.block, t[operands[1][0]]).phase % 2 != t[operands[2][0]] % 2;
    };
  return {};
}

/// A box of a tensor, with rows of 128 bytes.
class Box {
public:
  /// `terms` are the address of the tensor map, and the coordinates.
  Box(const Thread &t, const std::vector<Term> &terms) {
    std::memcpy(&layout, reinterpret_cast<void *>(t[terms[0]]), sizeof layout);
    require(terms.size() == layout.rank + 1, "coordinates of another rank than the tensor map's");
    for (size_t i = 1; i < terms.size(); ++i)
      corner[i - 1] = int32_t(t[terms[i]]);
    require(corner[0] * layout.strides[0] % 16 == 0, "a box that starts off 16 bytes");
  }
  int64_t bytes() const { return layout.boxRows * 128; }

  /// Outside the tensor a load gives zero, and a store does nothing.
  void copy(const Thread &t, Block &block, uint64_t address, bool loads) const {
    require(address % 128 == 0, "a box that is not aligned in shared memory");
    for (int64_t byte = 0; byte < bytes(); byte += 16) {
      std::byte *shared = block.sharedAt(swizzled(address + byte), 16), *global = locate(t, byte);
      if (loads && !global)
        std::memset(shared, 0, 16);
      else if (global)
        std::memcpy(loads ? shared : global, loads ? global : shared, 16);
    }
  }

private:
  std::byte *locate(const Thread &t, int64_t byte) const {
    std::array<int64_t, 5> at = corner;
    at[0] += byte % 128 / layout.strides[0];
    at[1] += byte / 128;
    uint64_t address = layout.address;
    for (uint32_t i = 0; i < layout.rank; ++i) {
      if (at[i] < 0 || at[i] >= layout.sizes[i])
        return nullptr;
      address += at[i] * layout.strides[i];
    }
    return t.globalAt(address, 16);
  }

  TensorLayout layout;
  std::array<int64_t, 5> corner = {};
};

Step bulkStep(const Instruction &in) {
  const auto &operands = in.operands;
  if (in.has("commit_group"))
    return always([](Thread &t) { t.stores.commit(); });
  if (in.has("wait_group"))
    return always([&](Thread &t) { t.stores.finishAllBut(t[operands[0][0]]); });
  if (!in.has("tensor"))
    return {};
  if (in.has("bulk_group"))
    return always([&](Thread &t) {
      t.stores.add([&t, box = Box(t, operands[0]), from = offsetOf(t[operands[1][0]])] {
        box.copy(t, t.block, from, /*loads=*/false);
      });
    });
  return always([&, multicast = in.has("multicast::cluster")](Thread &t) {
    Box box(t, operands[1]);
    uint64_t receivers = multicast ? t[operands[3][0]] : 1 << t.registers[ClusterRank];
    for (size_t rank = 0; rank < t.cluster.blocks.size(); ++rank)
      if (receivers >> rank & 1) {
        Block &block = t.cluster.blocks[rank];
        box.copy(t, block, offsetOf(t[operands[0][0]]), /*loads=*/true);
        update(barrierAt(block, t[operands[2][0]]), 0, -box.bytes());
      }
  });
}

Step accessStep(const Instruction &in) {
  bool loads = in.words[0] == "ld", global = in.has("global"), shared = in.has("shared");
  if (!global && !shared && !in.has("param"))
    return {};
  uint64_t width = std::stoi(in.words.back().substr(1)) / 8;
  const std::vector<Term> &values = in.operands[loads ? 0 : 1];
  return always([=, &values, where = in.operands[loads ? 1 : 0][0]](Thread &t) {
    uint64_t address = t[where], bytes = width * values.size();
    require(address % bytes == 0, "a misaligned address");
    std::byte *memory = global   ? t.globalAt(address, bytes)
                        : shared ? t.block.sharedAt(uint32_t(address), bytes)
                                 : reinterpret_cast<std::byte *>(address);
    for (Term term : values) {
      uint64_t value = loads ? 0 : t[term];
      if (loads) {
        std::memcpy(&value, memory, width);
        t.registers[term.reg] = value;
      } else {
        std::memcpy(memory, &value, width);
      }
      memory += width;
    }
  });
}

} // namespace

Step memoryStep(const Instruction &in) {
  const std::string &name = in.words[0];
  const auto &operands = in.operands;
  if (name == "mapa")
    return always([&](Thread &t) {
      t.registers[operands[0][0].reg] = offsetOf(t[operands[1][0]]) | (t[operands[2][0]] + 1)
                                                                          << offsetBits;
    });
  if (name == "mbarrier")
    return barrierStep(in);
  if (name == "cp")
    return bulkStep(in);
  return name == "ld" || name == "st" ? accessStep(in) : Step();
}

} // namespace cudacard
