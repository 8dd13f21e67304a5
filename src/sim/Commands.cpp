#include "sim/Commands.h"

#include "sim/Findings.h"

#include <cstring>

namespace lh::sim {
namespace {

/// A command that has run, and that the host has not waited for.
struct Unfinished {
  uint64_t number;
  std::string description;
  std::vector<Footprint> footprints;
};

struct Timeline {
  std::vector<Stream *> streams;
  std::deque<Unfinished> unfinished;
  uint64_t commands = 0, ticks = 0;

  /// Older commands are forgotten, so that a long chain takes bounded time and memory.
  void forgetOldest() {
    constexpr size_t mostCommands = 64;
    constexpr uint64_t mostCells = uint64_t{1} << 26;
    uint64_t cells = 0;
    size_t kept = 0;
    for (auto each = unfinished.rbegin();
         each != unfinished.rend() && kept < mostCommands && cells <= mostCells; ++each, ++kept)
      for (const Footprint &footprint : each->footprints)
        cells += footprint.shadow ? footprint.shadow->cellCount() : 0;
    unfinished.erase(unfinished.begin(), unfinished.end() - ptrdiff_t(kept));
  }
};

/// It outlives the host's destructors, which may destroy queues.
Timeline &timeline = *new Timeline;

/// Memory that the driver did not allocate is taken to be the host's own, as Intel's driver does.
std::byte *touch(uint64_t address, uint64_t bytes, bool writing, std::vector<Footprint> &touched) {
  std::shared_ptr<Allocation> allocation = allocationAt(address);
  if (!allocation && isDeviceAddress(address))
    throw Fault({Problem::OutOfBounds,
                 "a copy or fill uses device memory that the driver did not allocate, or has freed",
                 address});
  if (allocation && !allocation->holds(address, bytes))
    throw Fault({Problem::OutOfBounds,
                 cat("a copy or fill of ", bytes, " bytes is out of bounds: it starts at byte ",
                     address - allocation->address, " of ", allocation->size),
                 address});
  Footprint &footprint = touched.emplace_back();
  (writing ? footprint.written : footprint.read).add({address, address + bytes});
  return allocation ? allocation->bytesAt(address) : reinterpret_cast<std::byte *>(address);
}

} // namespace

Command copyCommand(Box to, Box from, uint64_t bytes, uint64_t rows, uint64_t slices) {
  return {cat("a copy of ", bytes * rows * slices, " bytes"), [=] {
            std::vector<Footprint> touched;
            for (uint64_t z = 0; bytes && z < slices; ++z)
              for (uint64_t y = 0; y < rows; ++y) {
                auto start = [&](Box box) {
                  return box.address + z * box.slicePitch + y * box.rowPitch;
                };
                const std::byte *source = touch(start(from), bytes, false, touched);
                std::memmove(touch(start(to), bytes, true, touched), source, bytes);
              }
            return touched;
          }};
}

Command fillCommand(uint64_t to, std::vector<std::byte> pattern, uint64_t bytes) {
  return {cat("a fill of ", bytes, " bytes"), [=, pattern = std::move(pattern)] {
            std::vector<Footprint> touched;
            std::byte *target = touch(to, bytes, true, touched);
            uint64_t done = std::min<uint64_t>(pattern.size(), bytes);
            std::memcpy(target, pattern.data(), done);
            for (; done < bytes; done *= 2)
              std::memcpy(target + done, target, std::min(done, bytes - done));
            return touched;
          }};
}

Command writeCommand(uint64_t to, std::function<std::vector<uint64_t>()> contents) {
  return {"a write of timestamps", [to, contents = std::move(contents)] {
            std::vector<Footprint> touched;
            std::vector<uint64_t> words = contents();
            std::memcpy(touch(to, 8 * words.size(), true, touched), words.data(), 8 * words.size());
            return touched;
          }};
}

Stream::Stream() { timeline.streams.push_back(this); }
Stream::~Stream() { std::erase(timeline.streams, this); }

void Stream::advanceAll() {
  auto isReady = [](const Command &command) {
    return std::ranges::all_of(command.waits, [](const auto &event) { return event->signalled; });
  };
  for (bool moved = true; std::exchange(moved, false);)
    for (Stream *stream : timeline.streams)
      while (!stream->pending.empty() && isReady(stream->pending.front())) {
        Command command = std::move(stream->pending.front());
        stream->pending.pop_front();
        stream->execute(command);
        moved = true;
      }
}

void Stream::execute(const Command &command) {
  // Commands start in order, so what one waits for has ended before all later ones too.
  for (const auto &event : command.waits)
    before.insert(event->implies.begin(), event->implies.end());
  all.insert(before.begin(), before.end());
  if (command.waitsForAll)
    before = all;
  if (timeline.streams.size() == 1)
    sim::noteFinished(before);
  uint64_t number = timeline.commands++, start = timeline.ticks;
  uint64_t oldest = timeline.unfinished.empty() ? number : timeline.unfinished.front().number;
  for (Ended *ended : {&before, &all})
    ended->erase(ended->begin(), ended->lower_bound(oldest));

  if (command.run) {
    Unfinished current{number, command.description, command.run()};
    for (const Unfinished &earlier : timeline.unfinished) {
      if (before.contains(earlier.number))
        continue;
      if (std::optional<uint64_t> address = conflictOf(earlier.footprints, current.footprints))
        throw Fault({Problem::Race,
                     cat("a race: ", command.description, " follows ", earlier.description,
                         " with no barrier or event between them, and one writes what the other "
                         "uses"),
                     address, command.kernel});
    }
    timeline.ticks += command.ticks;
    timeline.unfinished.push_back(std::move(current));
    timeline.forgetOldest();
    all.insert(number);
  }

  if (Event *event = command.signal.get()) {
    if (event->signalled)
      breach({Problem::Usage, command.description + " signals an event that was not reset"},
             command.description);
    *event = {event->hasTimestamps, true, start, timeline.ticks, before};
    event->implies.insert(number);
  }
}

void Stream::noteFinished() const { sim::noteFinished(all); }

void noteFinished(const Ended &commands) {
  std::erase_if(timeline.unfinished,
                [&](const Unfinished &each) { return commands.contains(each.number); });
}

uint64_t deviceTicks() { return timeline.ticks; }

} // namespace lh::sim
