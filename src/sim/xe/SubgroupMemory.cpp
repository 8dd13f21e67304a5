// A subgroup's accesses to private, local and global memory, and what can be wrong with them.

#include "sim/xe/Subgroup.h"

namespace lh::sim::xe {

static const char *accessName(bool writing) { return writing ? "a write" : "a read"; }

void Subgroup::failOutOfBounds(int lane, uint64_t address, uint64_t bytes, bool writing) const {
  auto from = [&](uint64_t start, const std::string &name, uint64_t size) {
    return cat("it starts at byte ", int64_t(address - start), " of ", name, ", which has ", size,
               " bytes");
  };
  std::string where = "the address is in no buffer or variable";
  if (uint64_t i = PrivateAddresses::indexOf(address); i < program.privates.size())
    where = from(PrivateAddresses::of(i), program.privates[i].name, program.privates[i].bytes);
  else if (uint64_t j = LocalAddresses::indexOf(address); j < program.locals.size())
    where = from(LocalAddresses::of(j), workgroup.windows[j].name, workgroup.windows[j].size);
  else if (std::shared_ptr<Allocation> near = allocationNear(address))
    where = from(near->address, workgroup.launch.describe(*near), near->size);
  fail(Problem::OutOfBounds, lane,
       cat(accessName(writing), " of ", bytes, " bytes is out of bounds: ", where), address);
}

bool Subgroup::findWindow(int lane, uint64_t address, uint64_t bytes, bool writing) {
  if (PrivateAddresses::holds(address) && lane != wholeSubgroup)
    return false;
  windowFor(lane, address, bytes, writing);
  return true;
}

Window &Subgroup::windowFor(int lane, uint64_t address, uint64_t bytes, bool writing) {
  Window *window = recent->holds(address, bytes) ? recent : workgroup.windowAt(address, bytes);
  if (!window)
    failOutOfBounds(lane, address, bytes, writing);
  recent = window;
  return *window;
}

//===- Private memory -------------------------------------------------------------------------===//

template <typename Move>
void Subgroup::movePrivate(int lane, uint64_t address, uint64_t bytes, bool writing, Move move) {
  uint64_t number = PrivateAddresses::indexOf(address);
  uint64_t offset = address - PrivateAddresses::of(number);
  if (number >= program.privates.size() || offset > program.privates[number].bytes ||
      bytes > program.privates[number].bytes - offset)
    failOutOfBounds(lane, address, bytes, writing);
  const PrivateVariable &variable = program.privates[number];
  withUnsigned(variable.unit, [&]<typename T>(T) {
    for (uint64_t done = 0; done < bytes;) {
      uint64_t within = (offset + done) % sizeof(T);
      std::byte *own =
          frame + variable.at + (offset + done - within) * lanes + lane * sizeof(T) + within;
      if (within == 0 && bytes - done >= sizeof(T)) {
        move(own, done, sizeof(T));
        done += sizeof(T);
      } else {
        move(own, done++, 1);
      }
    }
  });
}

const std::byte *Subgroup::readPrivate(int lane, uint64_t address, uint64_t bytes) {
  // No variable is larger than the frame, and a longer read fails before it moves anything.
  scratch.resize(std::clamp<uint64_t>(bytes, scratch.size(), storage.size() * sizeof(FrameLine)));
  movePrivate(lane, address, bytes, false, [&](const std::byte *own, uint64_t at, size_t count) {
    std::memcpy(&scratch[at], own, count);
  });
  return scratch.data();
}

void Subgroup::writePrivate(int lane, uint64_t address, uint64_t bytes, const std::byte *data) {
  movePrivate(lane, address, bytes, true, [&](std::byte *own, uint64_t at, size_t count) {
    std::memcpy(own, data + at, count);
  });
}

std::byte *Subgroup::privateRows(Row pointer, uint32_t unit, uint64_t count) const {
  const uint64_t *addresses = row<uint64_t>(pointer);
  uint64_t number = PrivateAddresses::indexOf(addresses[0]);
  if (number >= program.privates.size() ||
      std::memcmp(addresses, addresses + 1, (lanes - 1) * sizeof(uint64_t)) != 0)
    return nullptr;
  const PrivateVariable &variable = program.privates[number];
  uint64_t offset = addresses[0] - PrivateAddresses::of(number);
  bool fits = variable.unit == unit && offset % unit == 0 && offset <= variable.bytes &&
              count * unit <= variable.bytes - offset;
  return fits ? frame + variable.at + offset * lanes : nullptr;
}

//===- Races ----------------------------------------------------------------------------------===//

inline Stamp Subgroup::stampOf(int lane, bool atomic) const {
  return {.item = index * lanes + std::max(lane, 0),
          .group = workgroup.number % Stamp::groups,
          .clock = observer.now(),
          .site = current->site <= Stamp::lastSite ? current->site : 0,
          .valid = true,
          .atomic = atomic,
          .collective = lane == wholeSubgroup,
          .repeated = false};
}

void Subgroup::reportRace(int lane, uint64_t address, bool writing, const Conflict &conflict) {
  if (conflict.order != Order::Racing && lastBreach == current)
    return;
  Stamp earlier = conflict.earlier;
  bool sameGroup = earlier.group == workgroup.number % Stamp::groups;
  std::string other = describeMaker(earlier, workgroup.number, workgroup.launch.grid);
  if (earlier.site)
    other += " at " + program.sites[earlier.site];

  const char *memory = recent->space == Local ? "local" : "global";
  std::string between = sameGroup ? "no barrier lies between them" : "nothing orders workgroups";
  if (conflict.order == Order::Unfenced)
    between = cat("the barrier between them has no fence for ", memory, " memory");
  else if (conflict.order == Order::InStep)
    between = "no barrier lies between these lanes of one subgroup";
  std::string cause = cat("a race in ", memory, " memory: ", accessName(writing), " of byte ",
                          address - recent->address, " of ", recent->name, " meets ",
                          accessName(conflict.earlierWrote), " by ", other, ", and ", between);
  if (conflict.order == Order::Racing)
    fail(Problem::Race, lane, cause, address);
  breach(Problem::Race, lane, cause, address);
}

inline void Subgroup::requireWritten(int lane, Stamp stamp, uint64_t address,
                                     uint64_t bytes) const {
  uint64_t offset = address - recent->address;
  if (recent->space == Local && !recent->shadow->isWritten(stamp, offset, bytes))
    fail(Problem::Uninitialised, lane,
         cat("local memory is read before it is written: byte ", offset, " of ", recent->name,
             "; if another work-item writes it, a barrier is missing"),
         address);
}

void Subgroup::checkRead(int lane, uint64_t address, uint64_t bytes, bool atomic) {
  Stamp stamp = stampOf(lane, atomic);
  requireWritten(lane, stamp, address, bytes);
  if (auto conflict = recent->shadow->read(observer, stamp, address - recent->address, bytes))
    reportRace(lane, address, false, *conflict);
}

void Subgroup::writeChecked(int lane, uint64_t address, uint64_t bytes, const std::byte *data) {
  if (auto conflict =
          recent->shadow->write(observer, stampOf(lane, false), address - recent->address, bytes,
                                recent->bytesAt(address), data))
    reportRace(lane, address, true, *conflict);
}

std::byte *Subgroup::accessAtomically(int lane, uint64_t address, uint64_t bytes, bool reads,
                                      bool writes) {
  if (PrivateAddresses::holds(address))
    fail(Problem::Usage, lane, "an atomic instruction is used on private memory", address);
  if (address % bytes != 0)
    fail(Problem::Misaligned, lane, cat("an atomic's address must be a multiple of ", bytes),
         address);
  Window &window = windowFor(lane, address, bytes, writes);
  (writes ? window.written : window.read).add({address, address + bytes});
  window.bytesRead += reads ? bytes : 0;
  window.bytesWritten += writes ? bytes : 0;
  hasUsedAtomics[window.space] = true;
  ++workgroup.counters.atomics;
  if (window.shadow && !writes) {
    checkRead(lane, address, bytes, true);
  } else if (window.shadow) {
    Stamp stamp = stampOf(lane, true);
    if (reads)
      requireWritten(lane, stamp, address, bytes);
    if (auto conflict = window.shadow->update(observer, stamp, address - window.address, bytes))
      reportRace(lane, address, true, *conflict);
  }
  return window.bytesAt(address);
}

/// Local memory has 16 banks of 4 bytes, and a bank gives one word at a time. This counts the
/// rounds beyond those that the same number of words would take at best.
void Subgroup::countBankConflicts(Row pointer, uint64_t bytes) {
  constexpr uint64_t banks = 16;
  std::vector<uint64_t> words;
  for (int lane : LanesOf(mask))
    if (uint64_t address = row<uint64_t>(pointer)[lane]; LocalAddresses::holds(address))
      for (uint64_t word = address / 4; word <= (address + bytes - 1) / 4; ++word)
        words.push_back(word);
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  std::array<uint64_t, banks> rounds = {};
  for (uint64_t word : words)
    ++rounds[word % banks];
  workgroup.counters.bankConflicts += std::ranges::max(rounds) - (words.size() + banks - 1) / banks;
}

} // namespace lh::sim::xe
