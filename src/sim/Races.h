#pragma once

// Races inside a launch. Each piece of memory remembers its last accesses, and each subgroup knows,
// through the barriers that it has passed, how far the other subgroups of its workgroup had come.

#include "sim/AddressSpace.h"

#include <array>
#include <atomic>
#include <optional>

namespace lh::sim {

enum Space : uint8_t { Local, Global };
constexpr int mostSubgroups = 64;

/// Who made an access, and when. The fields are cut to fit one word.
struct Stamp {
  static constexpr uint32_t groups = 1 << 22, lastClock = (1 << 16) - 1, lastSite = (1 << 12) - 1;

  uint64_t item : 10;
  uint64_t group : 22;
  /// How many barriers its subgroup had reached.
  uint64_t clock : 16;
  uint64_t site : 12;
  uint64_t valid : 1;
  uint64_t atomic : 1;
  /// Made by the subgroup as a whole, as a block access is.
  uint64_t collective : 1;
  /// Several wrote the same value here, so any of them may read it.
  uint64_t repeated : 1;
};

/// For each subgroup, the clock before which its accesses are in the past.
struct Clocks {
  using Vector = std::array<uint16_t, mostSubgroups>;
  /// By barriers that fence each space.
  std::array<Vector, 2> fenced = {};
  /// By any barrier.
  Vector met = {};

  void merge(const Clocks &other);
};

/// Which memories a barrier orders.
using Fences = std::array<bool, 2>;

enum class Order {
  Ordered,
  /// Lanes of one subgroup, which the hardware runs in step.
  InStep,
  /// A barrier lies between, but has no fence for this memory.
  Unfenced,
  Racing
};

/// What one subgroup knows about the order of accesses.
struct Observer {
  uint32_t subgroup = 0, laneBits = 0;
  Clocks clocks;
  /// It has used atomics that may order other accesses. Which ones they order is not followed.
  Fences acquired = {};

  uint16_t now() const { return clocks.met[subgroup]; }
  void tick(Fences fences);
  Order orderOf(Stamp earlier, Stamp current, Space space) const;
};

struct Conflict {
  Order order;
  Stamp earlier;
  bool earlierWrote;
};

/// The last accesses to each granule of a buffer. Every write covers whole granules. Several
/// threads may use it at once.
class Shadow {
public:
  Shadow(uint64_t bytes, uint64_t granule, Space space);

  std::optional<Conflict> read(const Observer &observer, Stamp stamp, uint64_t offset,
                               uint64_t bytes);
  /// Also copies `data` to `memory`, since writes of the same value are no conflict.
  std::optional<Conflict> write(const Observer &observer, Stamp stamp, uint64_t offset,
                                uint64_t bytes, std::byte *memory, const std::byte *data);
  /// For an atomic instruction that writes.
  std::optional<Conflict> update(const Observer &observer, Stamp stamp, uint64_t offset,
                                 uint64_t bytes);
  /// Whether the workgroup of `stamp` has written all of it.
  bool isWritten(Stamp stamp, uint64_t offset, uint64_t bytes) const;

  struct Use {
    bool read, written, updated;
  };
  Use useOf(uint64_t offset) const;
  uint64_t granule() const { return uint64_t{1} << shift; }
  uint64_t cellCount() const { return cells; }

private:
  /// Two readers are enough, since a writer is ordered after all only if it is after one more.
  enum Plane { Write, Update, Read, OtherRead, PlaneCount };

  Stamp get(Plane plane, uint64_t cell) const;
  void set(Plane plane, uint64_t cell, Stamp stamp);
  void check(const Observer &observer, Stamp stamp, Plane plane, uint64_t cell,
             std::optional<Conflict> &worst) const;

  int shift;
  uint64_t cells;
  Space space;
  Pages stamps;
  /// A plane that is not used is never touched, and takes no memory.
  std::array<std::atomic<bool>, PlaneCount> used = {};
};

} // namespace lh::sim
