#pragma once

#include "sim/Footprint.h"
#include "sim/Grid.h"
#include "sim/Report.h"

#include <map>

namespace lh::sim {

/// One thread's view of a buffer, or of a variable in local memory.
struct Window {
  uint64_t address = 0, size = 0;
  std::byte *storage = nullptr;
  Space space = Global;
  std::shared_ptr<Shadow> shadow;
  std::string name;
  Range read, written;
  uint64_t bytesRead = 0, bytesWritten = 0;

  bool holds(uint64_t at, uint64_t bytes) const {
    return at - address < size && bytes <= size - (at - address);
  }
  std::byte *bytesAt(uint64_t at) const { return storage + (at - address); }
};

/// What the threads of a launch have done, together.
class Usage {
public:
  void add(const Window &window);
  std::vector<Footprint> takeFootprints();

  Counters counters;

private:
  std::map<uint64_t, Footprint> touched;
};

/// Null for a buffer that is too large. `lh sim` then warns, at the address and kernel of `place`.
std::shared_ptr<Shadow> shadowOfBuffer(uint64_t bytes, uint64_t granule, Finding place,
                                       const std::string &name);

/// Who has made an access, as the workgroup of that number would say it.
std::string describeMaker(Stamp stamp, uint64_t workgroup, const Grid &grid);

} // namespace lh::sim
