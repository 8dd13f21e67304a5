#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace lh::sim {

/// Zeroed memory that takes room only where it is touched. Throws `std::bad_alloc`.
class Pages {
public:
  explicit Pages(uint64_t bytes);
  Pages(const Pages &) = delete;
  ~Pages();

  std::byte *data;

private:
  uint64_t bytes;
};

enum class Placement { Device, Host, Shared };

/// Device memory has an address that the host cannot touch; its bytes lie elsewhere.
class Allocation {
public:
  Allocation(uint64_t size, Placement placement, uint64_t alignment);

  bool holds(uint64_t at, uint64_t bytes) const {
    return at - address <= size && bytes <= size - (at - address);
  }
  std::byte *bytesAt(uint64_t at) const { return storage + (at - address); }

  uint64_t address;
  uint64_t size;
  Placement placement;

private:
  Pages pages;
  std::byte *storage;
};

std::shared_ptr<Allocation> allocate(uint64_t size, Placement placement, uint64_t alignment = 0);
/// False if nothing starts at `address`.
bool release(uint64_t address);
/// Null if `address` is in no live allocation.
std::shared_ptr<Allocation> allocationAt(uint64_t address);
/// The allocation that a stray address was most likely meant for; null if none is close.
std::shared_ptr<Allocation> allocationNear(uint64_t address);
/// Whether it lies where device memory is handed out, be it live or not.
bool isDeviceAddress(uint64_t address);
uint64_t deviceBytesInUse();

} // namespace lh::sim
