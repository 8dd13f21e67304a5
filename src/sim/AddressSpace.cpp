#include "sim/AddressSpace.h"

#include "sim/Report.h"

#include <csignal>
#include <cstring>
#include <map>
#include <mutex>
#include <sys/mman.h>

namespace lh::sim {

// As on a card, device addresses lie in the half of the address space that no process can map. So
// the wide gaps between buffers, which keep a stray access from landing in another, cost nothing.
constexpr uint64_t firstDeviceAddress = 0xFFFF'9000'0000'0000;
constexpr uint64_t lastDeviceAddress = 0xFFFF'F000'0000'0000;
constexpr uint64_t deviceGap = uint64_t{1} << 30, hostGap = 1 << 16, pageBytes = 4096;

/// By address. It outlives the host's destructors, which may free memory.
static auto &liveAllocations = *new std::map<uint64_t, std::shared_ptr<Allocation>>;
static struct sigaction earlierHandler;

Pages::Pages(uint64_t bytes) : bytes(bytes) {
  void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    throw std::bad_alloc();
  data = static_cast<std::byte *>(start);
}

Pages::~Pages() { munmap(data, bytes); }

/// Addresses are used again as late as can be, so that a use after a free is seen.
static uint64_t nextDeviceAddress(uint64_t size) {
  static uint64_t next = firstDeviceAddress + deviceGap;
  uint64_t span = (size / deviceGap + 2) * deviceGap;
  for (int laps = 0; laps < 2; next += deviceGap) {
    if (span > lastDeviceAddress - next) {
      next = firstDeviceAddress;
      ++laps;
      continue;
    }
    auto above = liveAllocations.lower_bound(next);
    if ((above == liveAllocations.end() || above->first >= next + span) && !allocationAt(next - 1))
      return std::exchange(next, next + span);
  }
  throw std::bad_alloc();
}

Allocation::Allocation(uint64_t size, Placement placement, uint64_t alignment)
    : size(size), placement(placement), pages(size + hostGap + alignment) {
  auto start = reinterpret_cast<uint64_t>(pages.data);
  storage = pages.data + (-start & (std::max(alignment, pageBytes) - 1));
  address = placement == Placement::Device ? nextDeviceAddress(size)
                                           : reinterpret_cast<uint64_t>(storage);
  // A card does not hand out zeros. The bound keeps a huge buffer from taking memory unused.
  if (placement != Placement::Device)
    return;
  uint64_t filled = std::min<uint64_t>(size, 256 << 20);
  // With small pages, each row of a block access would miss the processor's cache of addresses.
  madvise(storage, filled, MADV_HUGEPAGE);
  std::memset(storage, 0xEB, filled);
}

static void reportHostAccess(int number, siginfo_t *info, void *) {
  auto at = reinterpret_cast<uint64_t>(info->si_addr);
  if (auto allocation = isDeviceAddress(at) ? allocationAt(at) : nullptr)
    report({Problem::Usage,
            cat("the host touched device memory, at byte ", at - allocation->address,
                " of a buffer of ", allocation->size, " bytes"),
            at},
           Severity::Error);
  // The access is tried again, and fails as it would have.
  sigaction(number, &earlierHandler, nullptr);
}

std::shared_ptr<Allocation> allocate(uint64_t size, Placement placement, uint64_t alignment) {
  static std::once_flag once;
  std::call_once(once, [] {
    struct sigaction action = {};
    action.sa_sigaction = reportHostAccess;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, &earlierHandler);
  });
  auto allocation = std::make_shared<Allocation>(size, placement, alignment);
  liveAllocations[allocation->address] = allocation;
  return allocation;
}

bool release(uint64_t address) { return liveAllocations.erase(address) != 0; }

std::shared_ptr<Allocation> allocationAt(uint64_t address) {
  auto above = liveAllocations.upper_bound(address);
  if (above == liveAllocations.begin() || !std::prev(above)->second->holds(address, 1))
    return nullptr;
  return std::prev(above)->second;
}

std::shared_ptr<Allocation> allocationNear(uint64_t address) {
  std::shared_ptr<Allocation> nearest;
  uint64_t least = isDeviceAddress(address) ? deviceGap : hostGap;
  for (const auto &[start, allocation] : liveAllocations) {
    uint64_t end = start + allocation->size;
    uint64_t distance = address < start ? start - address : address - std::min(address, end);
    if (distance < least) {
      least = distance;
      nearest = allocation;
    }
  }
  return nearest;
}

bool isDeviceAddress(uint64_t address) {
  return address >= firstDeviceAddress && address < lastDeviceAddress;
}

uint64_t deviceBytesInUse() {
  uint64_t total = 0;
  for (const auto &[start, allocation] : liveAllocations)
    total += allocation->placement == Placement::Host ? 0 : allocation->size;
  return total;
}

} // namespace lh::sim
