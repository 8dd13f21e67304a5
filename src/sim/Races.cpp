#include "sim/Races.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace lh::sim {

void Clocks::merge(const Clocks &other) {
  for (int i = 0; i < mostSubgroups; ++i) {
    fenced[Local][i] = std::max(fenced[Local][i], other.fenced[Local][i]);
    fenced[Global][i] = std::max(fenced[Global][i], other.fenced[Global][i]);
    met[i] = std::max(met[i], other.met[i]);
  }
}

void Observer::tick(Fences fences) {
  if (now() < Stamp::lastClock)
    ++clocks.met[subgroup];
  for (Space space : {Local, Global})
    if (fences[space])
      clocks.fenced[space][subgroup] = now();
}

Order Observer::orderOf(Stamp earlier, Stamp current, Space space) const {
  if (!earlier.valid || (earlier.atomic && current.atomic) || acquired[space])
    return Order::Ordered;
  // In local memory, another workgroup's stamp is only left over.
  if (earlier.group != current.group)
    return space == Local ? Order::Ordered : Order::Racing;
  uint32_t other = earlier.item >> laneBits;
  if (earlier.item == current.item || earlier.clock < clocks.fenced[space][other] ||
      earlier.clock == Stamp::lastClock)
    return Order::Ordered;
  if (other == subgroup && (earlier.collective || current.collective))
    return Order::Ordered;
  if (earlier.clock < clocks.met[other])
    return Order::Unfenced;
  return other == subgroup ? Order::InStep : Order::Racing;
}

Shadow::Shadow(uint64_t bytes, uint64_t granule, Space space)
    : shift(std::countr_zero(granule)), cells((bytes >> shift) + 1), space(space),
      stamps(PlaneCount * cells * sizeof(Stamp)) {}

inline Stamp Shadow::get(Plane plane, uint64_t cell) const {
  if (!used[plane].load(std::memory_order_relaxed))
    return {};
  auto &word = reinterpret_cast<uint64_t *>(stamps.data)[plane * cells + cell];
  return std::bit_cast<Stamp>(std::atomic_ref(word).load(std::memory_order_acquire));
}

inline void Shadow::set(Plane plane, uint64_t cell, Stamp stamp) {
  auto &word = reinterpret_cast<uint64_t *>(stamps.data)[plane * cells + cell];
  std::atomic_ref(word).store(std::bit_cast<uint64_t>(stamp), std::memory_order_release);
  if (!used[plane].load(std::memory_order_relaxed))
    used[plane] = true;
}

inline void Shadow::check(const Observer &observer, Stamp stamp, Plane plane, uint64_t cell,
                          std::optional<Conflict> &worst) const {
  Stamp earlier = get(plane, cell);
  if (!earlier.valid)
    return;
  Order order = observer.orderOf(earlier, stamp, space);
  if (order > (worst ? worst->order : Order::Ordered))
    worst = {order, earlier, plane == Write || plane == Update};
}

std::optional<Conflict> Shadow::read(const Observer &observer, Stamp stamp, uint64_t offset,
                                     uint64_t bytes) {
  std::optional<Conflict> worst;
  Stamp plain = stamp;
  plain.atomic = false;
  for (uint64_t cell = offset >> shift; cell <= (offset + bytes - 1) >> shift; ++cell) {
    if (!get(Write, cell).repeated)
      check(observer, stamp, Write, cell, worst);
    check(observer, stamp, Update, cell, worst);
    // The second place keeps the reader that is furthest from the first.
    Order first = observer.orderOf(get(Read, cell), plain, space);
    if (first == Order::Ordered)
      set(Read, cell, stamp);
    else if (first == Order::Racing ||
             observer.orderOf(get(OtherRead, cell), plain, space) == Order::Ordered)
      set(OtherRead, cell, stamp);
  }
  return worst;
}

std::optional<Conflict> Shadow::write(const Observer &observer, Stamp stamp, uint64_t offset,
                                      uint64_t bytes, std::byte *memory, const std::byte *data) {
  std::optional<Conflict> worst;
  uint64_t first = offset >> shift, last = (offset + bytes - 1) >> shift;
  for (uint64_t cell = first; cell <= last; ++cell)
    check(observer, stamp, Write, cell, worst);
  if (worst && std::memcmp(memory, data, bytes) == 0) {
    worst.reset();
    stamp.repeated = true;
  }
  // The bytes go first, so that another thread which sees the stamp compares with them.
  std::memcpy(memory, data, bytes);
  for (uint64_t cell = first; cell <= last; ++cell) {
    set(Write, cell, stamp);
    for (Plane plane : {Update, Read, OtherRead})
      check(observer, stamp, plane, cell, worst);
  }
  return worst;
}

std::optional<Conflict> Shadow::update(const Observer &observer, Stamp stamp, uint64_t offset,
                                       uint64_t bytes) {
  std::optional<Conflict> worst;
  for (uint64_t cell = offset >> shift; cell <= (offset + bytes - 1) >> shift; ++cell) {
    set(Update, cell, stamp);
    for (Plane plane : {Write, Read, OtherRead})
      check(observer, stamp, plane, cell, worst);
  }
  return worst;
}

bool Shadow::isWritten(Stamp stamp, uint64_t offset, uint64_t bytes) const {
  auto isOurs = [&](Stamp other) { return other.valid && other.group == stamp.group; };
  for (uint64_t cell = offset >> shift; cell <= (offset + bytes - 1) >> shift; ++cell)
    if (!isOurs(get(Write, cell)) && !isOurs(get(Update, cell)))
      return false;
  return true;
}

Shadow::Use Shadow::useOf(uint64_t offset) const {
  uint64_t cell = offset >> shift;
  return {get(Read, cell).valid != 0, get(Write, cell).valid != 0, get(Update, cell).valid != 0};
}

} // namespace lh::sim
