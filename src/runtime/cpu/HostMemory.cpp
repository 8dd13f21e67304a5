#include "runtime/cpu/HostMemory.h"

#include "support/Numbers.h"

#include <cstring>
#include <sys/mman.h>

namespace lh::cpu {

HostMemory::HostMemory(uint64_t bytes) {
  // On small pages, which cache sets a buffer gets is up to chance, and so is the time.
  constexpr int64_t smallPage = 4096, hugePage = 2 << 20, worthHuge = 64 << 10;
  int64_t page = bytes >= worthHuge ? hugePage : smallPage, usable = roundUp(bytes, page);
  mappedBytes = usable + page + 2 * smallPage;
  mapping = mmap(nullptr, mappedBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  auto *start =
      reinterpret_cast<std::byte *>(roundUp(reinterpret_cast<int64_t>(mapping) + smallPage, page));
  if (mapping == MAP_FAILED || mprotect(start, usable, PROT_READ | PROT_WRITE) != 0)
    throw DeviceError(cat("cannot allocate ", formatBytes(bytes), ": ", std::strerror(errno)));
  madvise(start, usable, MADV_HUGEPAGE);
  data = start + usable - bytes;
}

HostMemory::~HostMemory() { munmap(mapping, mappedBytes); }

void HostMemory::upload(uint64_t offset, std::span<const std::byte> bytes) {
  std::memcpy(data + offset, bytes.data(), bytes.size());
}

void HostMemory::download(uint64_t offset, std::span<std::byte> bytes) {
  std::memcpy(bytes.data(), data + offset, bytes.size());
}

} // namespace lh::cpu
