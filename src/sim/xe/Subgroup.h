#pragma once

#include "sim/Barrier.h"
#include "sim/Report.h"
#include "sim/xe/Launch.h"

#include <cstring>

namespace lh::sim::xe {

/// Runs one workgroup after another on one thread. Its subgroups take turns, each until it waits.
class Workgroup {
public:
  explicit Workgroup(Launch &launch);
  void run(uint64_t group);
  /// Null if no buffer or local variable holds all of it.
  Window *windowAt(uint64_t address, uint64_t bytes);

  struct Meeting {
    Barrier barrier;
    /// The instruction at which the first of those that wait arrived.
    const Step *place = nullptr;
  };

  Launch &launch;
  const uint32_t subgroupCount;
  uint64_t number = 0;
  Size3 position = {};
  /// Null for one that has ended, or not begun.
  std::vector<Subgroup *> subgroups;
  std::vector<Meeting> meetings;
  /// Counts whatever may let a waiting subgroup go on.
  uint64_t progress = 0;
  /// The local variables come first.
  std::deque<Window> windows;
  Counters counters;

private:
  void takeTurn(uint32_t index);
  [[noreturn]] void reportDeadlock() const;

  std::vector<std::vector<FrameLine>> localMemory;
  std::deque<Subgroup> states;
  std::vector<Subgroup *> idle;
};

/// For an access that no single lane makes.
constexpr int wholeSubgroup = -1;

class Subgroup {
public:
  explicit Subgroup(Workgroup &workgroup);
  void start(uint32_t index);
  /// Until it ends or waits.
  void resume();

  template <typename T>
  T *row(Row row) const {
    return reinterpret_cast<T *>(frame + row.at);
  }
  uint64_t get(Row from, int lane) const {
    return withUnsigned(from.bytes(), [&]<typename T>(T) { return uint64_t{row<T>(from)[lane]}; });
  }
  void set(Row to, int lane, uint64_t value) const {
    withUnsigned(to.bytes(), [&]<typename T>(T) { row<T>(to)[lane] = T(value); });
  }
  int firstLane() const { return std::countr_zero(mask); }

  //===- Branches -----------------------------------------------------------------------------===//
  // The lanes that are furthest behind run first, so that lanes which have parted meet again.

  /// Leaves `lanes` waiting at a step.
  void park(const Step *at, Mask lanes);
  /// Sends the running lanes to a step, and returns the one to run now.
  const Step *goTo(const Step *target);

  //===- Memory -------------------------------------------------------------------------------===//
  // These throw `Fault` on an access that is out of bounds, or races.

  /// The bytes stay good until the next access.
  const std::byte *read(int lane, uint64_t address, uint64_t bytes) {
    if (!recent->holds(address, bytes) && !findWindow(lane, address, bytes, false))
      return readPrivate(lane, address, bytes);
    recent->read.add({address, address + bytes});
    recent->bytesRead += bytes;
    if (recent->shadow)
      checkRead(lane, address, bytes, false);
    return recent->bytesAt(address);
  }
  void write(int lane, uint64_t address, uint64_t bytes, const std::byte *data) {
    if (!recent->holds(address, bytes) && !findWindow(lane, address, bytes, true))
      return writePrivate(lane, address, bytes, data);
    recent->written.add({address, address + bytes});
    recent->bytesWritten += bytes;
    if (recent->shadow)
      writeChecked(lane, address, bytes, data);
    else
      std::memcpy(recent->bytesAt(address), data, bytes);
  }
  /// For an atomic instruction, which then works on the bytes itself.
  std::byte *accessAtomically(int lane, uint64_t address, uint64_t bytes, bool reads, bool writes);
  /// The buffer or local variable that holds all of it.
  Window &windowFor(int lane, uint64_t address, uint64_t bytes, bool writing);
  /// The rows of `unit` bytes behind a private pointer, if it is the same in all lanes and its
  /// variable is laid out so.
  std::byte *privateRows(Row pointer, uint32_t unit, uint64_t count) const;
  /// After a fence or an atomic that acquires, what others wrote may be ours to use.
  void acquire() {
    observer.acquired[Local] |= hasUsedAtomics[Local];
    observer.acquired[Global] |= hasUsedAtomics[Local] || hasUsedAtomics[Global];
  }
  void countBankConflicts(Row pointer, uint64_t bytes);

  //===- Findings -----------------------------------------------------------------------------===//

  Finding finding(Problem problem, int lane, std::string cause,
                  std::optional<uint64_t> address = {}) const;
  [[noreturn]] void fail(Problem problem, int lane, std::string cause,
                         std::optional<uint64_t> address = {}) const;
  /// For a rule that hardware forgives.
  void breach(Problem problem, int lane, std::string cause, std::optional<uint64_t> address = {});
  /// Throws `Fault` unless a full subgroup is running.
  void requireAllLanes(const std::string &instruction) const;

  Workgroup &workgroup;
  const Program &program;
  const int lanes;
  uint32_t index = 0;
  /// The lanes that are running, and those that exist.
  Mask mask = 0, present = 0;
  /// The action that is running, and where the next turn starts; null at the end.
  const Step *current = nullptr, *next = nullptr;
  Observer observer;
  /// The barrier that it has arrived at, if it has a ticket.
  uint32_t meeting = 0;
  uint64_t ticket = 0;
  uint32_t atomicsInTurn = 0;
  bool hasFenced = false;
  Fences hasUsedAtomics = {};

private:
  struct Parked {
    const Step *at;
    Mask lanes;
  };

  void setBuiltIn(spv::BuiltIn builtIn, size_t axis, Row to);
  /// False if the address is private.
  bool findWindow(int lane, uint64_t address, uint64_t bytes, bool writing);
  [[noreturn]] void failOutOfBounds(int lane, uint64_t address, uint64_t bytes, bool writing) const;
  template <typename Move>
  void movePrivate(int lane, uint64_t address, uint64_t bytes, bool writing, Move move);
  const std::byte *readPrivate(int lane, uint64_t address, uint64_t bytes);
  void writePrivate(int lane, uint64_t address, uint64_t bytes, const std::byte *data);
  Stamp stampOf(int lane, bool atomic) const;
  void requireWritten(int lane, Stamp stamp, uint64_t address, uint64_t bytes) const;
  void checkRead(int lane, uint64_t address, uint64_t bytes, bool atomic);
  void writeChecked(int lane, uint64_t address, uint64_t bytes, const std::byte *data);
  void reportRace(int lane, uint64_t address, bool writing, const Conflict &conflict);

  std::vector<FrameLine> storage;
  std::byte *frame;
  /// The one that is furthest behind comes last.
  std::vector<Parked> parked;
  Window *recent;
  std::vector<std::byte> scratch;
  const Step *lastBreach = nullptr;
};

} // namespace lh::sim::xe
