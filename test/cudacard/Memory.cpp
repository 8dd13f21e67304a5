// Loads and stores, by threads and by TMA, and the barriers in shared memory that count them.

#include "cudacard/Type.h"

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

/// A box of a tensor, or of the windows of an image.
class Box {
public:
  /// `terms` are the address of the tensor map, and the coordinates. `tap` has the offsets within a
  /// window.
  Box(const Thread &t, const std::vector<Term> &terms, const std::vector<Term> &tap = {}) {
    std::memcpy(&layout, reinterpret_cast<void *>(t[terms[0]]), sizeof layout);
    require(terms.size() == layout.rank + 1, "coordinates of another rank than the tensor map's");
    for (size_t i = 1; i < terms.size(); ++i)
      corner[i - 1] = int32_t(t[terms[i]]);
    require(corner[0] * layout.strides[0] % 16 == 0, "a box that starts off 16 bytes");
    require(tap.size() == (layout.steps[0] ? layout.rank - 2 : 0), "a map of another mode");
    for (size_t axis = 0; axis < tap.size(); ++axis) {
      offsets.push_back(uint16_t(t[tap[axis]]));
      require(offsets.back() < 1 << 16 / tap.size(), "an offset that is out of range");
      require(corner[axis + 1] >= layout.first[axis] && corner[axis + 1] <= layout.last[axis],
              "a window that starts outside the bounding box");
    }
  }
  int64_t bytes() const { return layout.boxRows * layout.boxBytes; }

  /// Outside the tensor a load gives zero, and a store does nothing.
  void copy(const Thread &t, Block &block, uint64_t address, bool loads) const {
    require(address % 128 == 0, "a box that is not aligned in shared memory");
    for (int64_t byte = 0; byte < bytes(); byte += 16) {
      // The narrower swizzle takes one bit less of the address.
      uint64_t place = address + byte;
      place ^= (swizzled(place) ^ place) % layout.boxBytes;
      std::byte *shared = block.sharedAt(place, 16), *global = locate(t, byte);
      if (loads && !global)
        std::memset(shared, 0, 16);
      else if (global)
        std::memcpy(loads ? shared : global, loads ? global : shared, 16);
    }
  }

private:
  std::byte *locate(const Thread &t, int64_t byte) const {
    std::array<int64_t, 5> at = corner;
    at[0] += byte % layout.boxBytes / layout.strides[0];
    // Windows go on in the next line, and in the next image.
    int64_t further = byte / layout.boxBytes;
    for (size_t axis = 0; axis < offsets.size(); ++axis) {
      int64_t step = layout.steps[axis],
              count = (layout.last[axis] - layout.first[axis]) / step + 1;
      further += (at[axis + 1] - layout.first[axis]) / step;
      at[axis + 1] = layout.first[axis] + further % count * step + offsets[axis];
      further /= count;
    }
    at[offsets.size() + 1] += further;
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
  std::vector<int64_t> offsets;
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
  return always(
      [&, multicast = in.has("multicast::cluster"), windows = in.has("im2col")](Thread &t) {
        Box box(t, operands[1], windows ? operands[3] : std::vector<Term>());
        uint64_t receivers = multicast ? t[operands.back()[0]] : 1 << t.registers[ClusterRank];
        for (size_t rank = 0; rank < t.cluster.blocks.size(); ++rank)
          if (receivers >> rank & 1) {
            Block &block = t.cluster.blocks[rank];
            box.copy(t, block, offsetOf(t[operands[0][0]]), /*loads=*/true);
            update(barrierAt(block, t[operands[2][0]]), 0, -box.bytes());
          }
      });
}

enum class Space { Generic, Global, Shared, Cluster, Local, Parameter };

Space spaceOf(const Instruction &in) {
  static const std::map<std::string, Space> spaces = {
      {"global", Space::Global},          {"const", Space::Global}, {"shared", Space::Shared},
      {"shared::cta", Space::Shared},     {"local", Space::Local},  {"param", Space::Parameter},
      {"shared::cluster", Space::Cluster}};
  for (const auto &[name, space] : spaces)
    if (in.has(name))
      return space;
  return Space::Generic;
}

std::byte *memoryAt(Thread &t, Space space, uint64_t address, uint64_t bytes) {
  require(address % bytes == 0, "a misaligned address");
  if (space == Space::Parameter)
    return reinterpret_cast<std::byte *>(address);
  if (space == Space::Global || (space == Space::Generic && address >= localEnd))
    return t.globalAt(address, bytes);
  if (space == Space::Cluster) {
    require(blockOf(t, address).running > 0, "a block that has ended");
    return blockOf(t, address).sharedAt(offsetOf(address), bytes);
  }
  if (space == Space::Shared || (space == Space::Generic && address < localBase))
    return t.block.sharedAt(uint32_t(address), bytes);
  require(address >= localBase && address - localBase + bytes <= t.local.size(),
          "outside local memory");
  return &t.local[address - localBase];
}

/// A thread's own cp.async. Until it is waited for, its place holds NaNs.
Step copyStep(const Instruction &in) {
  if (in.has("wait_all"))
    return always([](Thread &t) {
      t.copies.commit();
      t.copies.finishAllBut(0);
    });
  if (in.has("commit_group"))
    return always([](Thread &t) { t.copies.commit(); });
  if (in.has("wait_group"))
    return always([&](Thread &t) { t.copies.finishAllBut(t[in.operands[0][0]]); });
  if (!in.has("global"))
    return {};
  return always([&operands = in.operands](Thread &t) {
    uint64_t bytes = t[operands[2][0]], read = t[operands.back()[0]];
    require(read <= bytes, "a cp.async that reads more than it writes");
    std::byte *to = memoryAt(t, Space::Shared, t[operands[0][0]], bytes);
    const std::byte *from = read ? memoryAt(t, Space::Global, t[operands[1][0]], bytes) : to;
    std::memset(to, 0xFF, bytes);
    t.copies.add([=] {
      std::memset(to, 0, bytes);
      std::memcpy(to, from, read);
    });
  });
}

/// A load extends to its register as its type says.
Step accessStep(const Instruction &in) {
  bool loads = in.words[0] == "ld";
  Type type(in.words.back());
  const std::vector<Term> &values = in.operands[loads ? 0 : 1];
  return always(
      [=, &values, space = spaceOf(in), where = in.operands[loads ? 1 : 0][0]](Thread &t) {
        uint64_t width = type.bits / 8;
        std::byte *memory = memoryAt(t, space, t[where], width * values.size());
        for (Term term : values) {
          uint64_t value = loads ? 0 : t[term];
          if (loads) {
            std::memcpy(&value, memory, width);
            t.registers[term.reg] = type.integer(value);
          } else {
            std::memcpy(memory, &value, width);
          }
          memory += width;
        }
      });
}

/// Only one thread runs at a time, so it is a load, the plain instruction, and a store.
Step atomicStep(const Instruction &in) {
  const auto &operands = in.operands;
  Type type(in.words.back());
  Instruction plain = {.operands = {{{Discard}}, {{Discard}}, operands.back()}};
  for (const char *name : {"add", "min", "max", "and", "or", "xor"})
    if (in.has(name))
      plain.words = {name, in.words.back()};
  bool compares = in.has("cas");
  Step combine =
      always([value = operands.back()[0]](Thread &t) { t.registers[Discard] = t[value]; });
  if (!plain.words.empty())
    combine = type.isFloat() ? floatStep(plain, type) : integerStep(plain, type);
  else if (!compares && !in.has("exch"))
    return {};
  return always([=, &operands, space = spaceOf(in)](Thread &t) {
    uint64_t bytes = type.bits / 8 * (type.isPair ? 2 : 1), old = 0;
    std::byte *memory = memoryAt(t, space, t[operands[1][0]], bytes);
    std::memcpy(&old, memory, bytes);
    t.registers[Discard] = old;
    if (!compares || old == type.cut(t[operands[2][0]]))
      combine(t);
    std::memcpy(memory, &t.registers[Discard], bytes);
    t.registers[operands[0][0].reg] = old;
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
  if (name == "atom")
    return atomicStep(in);
  if (name == "cp")
    return in.has("bulk") ? bulkStep(in) : copyStep(in);
  return name == "ld" || name == "st" ? accessStep(in) : Step();
}

} // namespace cudacard
