#pragma once

// A card only starts commands in order, and may overlap them. The simulator runs them one by one,
// and reports any two that would then have raced.

#include "sim/Footprint.h"

#include <deque>
#include <functional>
#include <set>
#include <string>

namespace lh::sim {

/// The numbers of the commands that are known to have ended.
using Ended = std::set<uint64_t>;

struct Event {
  bool hasTimestamps = false;
  bool signalled = false;
  /// The device's clock.
  uint64_t start = 0, end = 0;
  /// What has ended when it is signalled.
  Ended implies;
};

struct Command {
  /// For reports, such as "the launch of 'matmul'".
  std::string description;
  /// Empty in a command that only waits or signals.
  std::function<std::vector<Footprint>()> run;
  std::string kernel;
  /// How far it moves the device's clock.
  uint64_t ticks = 0;
  /// It starts when all before it in its stream have ended.
  bool waitsForAll = false;
  std::shared_ptr<Event> signal;
  std::vector<std::shared_ptr<Event>> waits;
};

/// A box of bytes within rows and slices.
struct Box {
  uint64_t address, rowPitch = 0, slicePitch = 0;
};

Command copyCommand(Box to, Box from, uint64_t bytes, uint64_t rows = 1, uint64_t slices = 1);
Command fillCommand(uint64_t to, std::vector<std::byte> pattern, uint64_t bytes);
/// Writes what `contents` gives at the time when the command runs.
Command writeCommand(uint64_t to, std::function<std::vector<uint64_t>()> contents);

/// A queue, or a list that runs its commands at once.
class Stream {
public:
  Stream();
  Stream(const Stream &) = delete;
  ~Stream();

  /// Nothing runs before `advanceAll`.
  void submit(Command command) { pending.push_back(std::move(command)); }
  /// Runs the commands of all streams that need not wait. Throws `Fault`.
  static void advanceAll();
  /// The command that waits for an event; empty if all have run.
  std::string blockedCommand() const { return pending.empty() ? "" : pending.front().description; }
  /// The host has waited for all of it.
  void noteFinished() const;

private:
  void execute(const Command &command);

  std::deque<Command> pending;
  /// What has ended before its next command starts, and what has when it is idle.
  Ended before, all;
};

/// The host has waited for these, so no later command can race with them.
void noteFinished(const Ended &commands);
uint64_t deviceTicks();

} // namespace lh::sim
