#include "sim/Footprint.h"

namespace lh::sim {

static Shadow::Use useAt(const Footprint &footprint, uint64_t address) {
  if (footprint.shadow)
    return footprint.shadow->useOf(address - footprint.base);
  return {footprint.read.holds(address), footprint.written.holds(address), false};
}

static std::optional<uint64_t> overwritten(const Footprint &writer, const Footprint &other) {
  for (Range used : {other.read, other.written}) {
    uint64_t end = std::min(writer.written.end, used.end);
    for (uint64_t at = std::max(writer.written.first, used.first); at < end; ++at) {
      Shadow::Use ours = useAt(writer, at), theirs = useAt(other, at);
      bool plainUse = theirs.read || theirs.written;
      if ((ours.written && (plainUse || theirs.updated)) || (ours.updated && plainUse))
        return at;
    }
  }
  return std::nullopt;
}

std::optional<uint64_t> conflictOf(const std::vector<Footprint> &first,
                                   const std::vector<Footprint> &second) {
  for (const Footprint &x : first)
    for (const Footprint &y : second) {
      if (std::optional<uint64_t> address = overwritten(x, y))
        return address;
      if (std::optional<uint64_t> address = overwritten(y, x))
        return address;
    }
  return std::nullopt;
}

} // namespace lh::sim
