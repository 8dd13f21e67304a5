// A wave's accesses to scratch, LDS and global memory, and what can be wrong with them.

#include "sim/amd/Wave.h"
#include "support/LdsBanks.h"

#include <cstring>
#include <utility>

namespace lh::sim::amd {

/// A stamp's site, if the access began before the last barrier and nothing has waited for it.
constexpr uint32_t lateSite = 1;

static const char *accessName(bool writing) { return writing ? "a write" : "a read"; }

static std::string outOfBounds(bool writing, uint32_t bytes, int64_t start, const std::string &name,
                               uint64_t size) {
  return cat(accessName(writing), " of ", bytes, " bytes is out of bounds: it starts at byte ",
             start, " of ", name, ", which has ", size, " bytes");
}

Window &Wave::windowFor(int lane, uint64_t address, uint32_t bytes, bool writing) {
  if (!recent || !recent->holds(address, bytes))
    recent = workgroup.windowAt(address, bytes);
  if (!recent) {
    std::shared_ptr<Allocation> near = allocationNear(address);
    fail(Problem::OutOfBounds, lane,
         near ? outOfBounds(writing, bytes, address - near->address,
                            workgroup.launch.describe(*near), near->size)
              : cat(accessName(writing), " is out of bounds: the address is in no buffer"),
         address);
  }
  if (writing && recent->bytesWritten == 0)
    recent->shadow = workgroup.launch.shadowOf(*recent, true);
  (writing ? recent->written : recent->read).add({address, address + bytes});
  (writing ? recent->bytesWritten : recent->bytesRead) += bytes;
  return *recent;
}

void Wave::requireInLds(int lane, uint32_t address, uint32_t bytes, bool writing) const {
  const Window &lds = workgroup.lds;
  if (!lds.holds(address, bytes))
    fail(Problem::OutOfBounds, lane,
         outOfBounds(writing, bytes, static_cast<int32_t>(address), lds.name, lds.size), address);
  // Two direct loads may bring the same bytes; whether they do is seen where they are written.
  if (workgroup.directLoads == 0 || current->semantics->queue == VectorMemory)
    return;
  for (uint32_t word = address / 4; word <= (address + bytes - 1) / 4; ++word)
    if (workgroup.loadsOnTheirWay[word])
      fail(Problem::MissingWait, lane,
           cat(accessName(writing), " of byte ", address, " of LDS meets a direct load that may ",
               "still be on its way there; the wave that started it needs an s_waitcnt for vmcnt, ",
               "and other waves a barrier after that"),
           address);
}

std::byte *Wave::scratchAt(int lane, uint32_t address, uint32_t bytes) {
  uint64_t own = scratch.size() / waveLanes;
  if (uint64_t{address} + bytes > own)
    fail(Problem::OutOfBounds, lane,
         cat("an access to ", bytes, " bytes is out of bounds: it starts at byte ",
             static_cast<int32_t>(address), " of the lane's scratch, which has ", own, " bytes"));
  return &scratch[lane * own + address];
}

//===- Races ----------------------------------------------------------------------------------===//

/// A wave's lanes run in step, so every access counts as that of the whole wave.
inline Stamp Wave::stampOf(int lane, bool atomic) const {
  return {.item = index * waveLanes + std::max(lane, 0),
          .group = workgroup.number % Stamp::groups,
          .clock = observer.now(),
          .site = isLate ? lateSite : 0,
          .valid = true,
          .atomic = atomic,
          .collective = true,
          .repeated = false};
}

void Wave::reportRace(const Window &window, int lane, uint64_t address, bool writing,
                      const Conflict &conflict) {
  Stamp earlier = conflict.earlier;
  std::string meeting = cat(accessName(writing), " of byte ", address - window.address, " of ",
                            window.name, " meets ", accessName(conflict.earlierWrote), " by ",
                            describeMaker(earlier, workgroup.number, workgroup.launch.grid));
  if (isLate || earlier.site == lateSite)
    return breach(Problem::MissingWait, lane,
                  meeting + ", and the barrier between them has no s_waitcnt for lgkmcnt before it",
                  address);
  bool sameGroup = earlier.group == workgroup.number % Stamp::groups;
  fail(Problem::Race, lane,
       cat("a race: ", meeting, ", and ",
           sameGroup ? "no barrier lies between them" : "nothing orders workgroups"),
       address);
}

inline void Wave::checkRead(Window &window, int lane, uint64_t address, uint32_t bytes) {
  if (auto conflict = window.shadow->read(observer, stampOf(lane), address - window.address, bytes))
    reportRace(window, lane, address, false, *conflict);
}

void Wave::writeChecked(Window &window, int lane, uint64_t address, uint32_t bytes,
                        const std::byte *data) {
  uint64_t offset = address - window.address;
  // A card takes an access at any address. One that covers only a part of a granule could be
  // taken for a race with its neighbour, which is why global memory leaves it out.
  if (!window.shadow || (window.space == Global && (offset | bytes) % window.shadow->granule()))
    std::memcpy(window.bytesAt(address), data, bytes);
  else if (auto conflict = window.shadow->write(observer, stampOf(lane), offset, bytes,
                                                window.bytesAt(address), data))
    reportRace(window, lane, address, true, *conflict);
}

const std::byte *Wave::readGlobal(int lane, uint64_t address, uint32_t bytes) {
  Window &window = windowFor(lane, address, bytes, false);
  if (window.shadow)
    checkRead(window, lane, address, bytes);
  return window.bytesAt(address);
}

void Wave::writeGlobal(int lane, uint64_t address, uint32_t bytes, const std::byte *data) {
  writeChecked(windowFor(lane, address, bytes, true), lane, address, bytes, data);
}

const std::byte *Wave::readLds(int lane, uint32_t address, uint32_t bytes) {
  Window &lds = workgroup.lds;
  requireInLds(lane, address, bytes, false);
  if (!lds.shadow->isWritten(stampOf(lane), address, bytes))
    breach(Problem::Uninitialised, lane,
           cat("byte ", address, " of LDS is read before it is written; if another wave writes ",
               "it, a barrier is missing"),
           address);
  checkRead(lds, lane, address, bytes);
  lds.bytesRead += bytes;
  return lds.bytesAt(address);
}

void Wave::writeLds(int lane, uint32_t address, uint32_t bytes, const std::byte *data) {
  requireInLds(lane, address, bytes, true);
  writeChecked(workgroup.lds, lane, address, bytes, data);
  workgroup.lds.bytesWritten += bytes;
}

std::byte *Wave::update(Space space, int lane, uint64_t address, uint32_t bytes) {
  if (address % bytes != 0)
    fail(Problem::Misaligned, lane, cat("an atomic's address must be a multiple of ", bytes),
         address);
  if (space == Local)
    requireInLds(lane, address, bytes, true);
  Window &window = space == Local ? workgroup.lds : windowFor(lane, address, bytes, true);
  ++workgroup.counters.atomics;
  if (window.shadow)
    if (auto conflict =
            window.shadow->update(observer, stampOf(lane, true), address - window.address, bytes))
      reportRace(window, lane, address, true, *conflict);
  return window.bytesAt(address);
}

//===- Accesses to LDS that are unfinished ----------------------------------------------------===//

void Wave::noteLdsAccess(const Row &addresses, uint32_t bytes, bool writing) {
  ldsAccesses.push_back({{started[Lds], current, Lds}, addresses, active(), bytes, writing});
  if (options().counters)
    workgroup.counters.bankConflicts +=
        bankConflictsOf({addresses, active(), bytes, writing},
                        workgroup.launch.kernel.code->chip == Chip::Gfx942 ? 32 : 64);
}

void Wave::noteDirectLoad(const Row &addresses, uint32_t bytes) {
  directLoads.push_back({{started[VectorMemory], current}, addresses, active(), bytes, true});
  ++workgroup.directLoads;
  for (int lane : LanesOf(active()))
    for (uint32_t word = 0; word < bytes / 4; ++word)
      ++workgroup.loadsOnTheirWay[addresses[lane] / 4 + word];
}

/// Other waves may read it only after a barrier that follows this.
void Wave::landDirectLoad(const LdsAccess &load) {
  --workgroup.directLoads;
  for (int lane : LanesOf(load.lanes))
    for (uint32_t word = 0; word < load.bytes / 4; ++word)
      --workgroup.loadsOnTheirWay[load.addresses[lane] / 4 + word];
  repeatLdsAccess(load);
}

void Wave::repeatLdsAccess(const LdsAccess &access) {
  const Instruction *running = std::exchange(current, access.ticket.instruction);
  for (int lane : LanesOf(access.lanes)) {
    uint32_t address = access.addresses[lane];
    std::array<std::byte, 16> same;
    std::memcpy(same.data(), workgroup.lds.bytesAt(address), access.bytes);
    if (access.writing)
      writeChecked(workgroup.lds, lane, address, access.bytes, same.data());
    else
      checkRead(workgroup.lds, lane, address, access.bytes);
  }
  current = running;
}

} // namespace lh::sim::amd
