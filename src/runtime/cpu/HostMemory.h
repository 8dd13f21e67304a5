#pragma once

#include "runtime/Device.h"

namespace lh::cpu {

/// A masked access is many times slower if its idle lanes reach a page that is not there.
constexpr uint64_t spareBytesForTiming = 4096;

/// Ends at a page that cannot be touched, and has another before it: a kernel that passes the end
/// by a byte crashes. So it is aligned only as far as its size is.
class HostMemory final : public Memory {
public:
  explicit HostMemory(uint64_t bytes);
  HostMemory(const HostMemory &) = delete;
  ~HostMemory() override;

  uint64_t address() const override { return reinterpret_cast<uint64_t>(data); }
  void upload(uint64_t offset, std::span<const std::byte> bytes) override;
  void download(uint64_t offset, std::span<std::byte> bytes) override;

  std::byte *data;

private:
  void *mapping;
  uint64_t mappedBytes;
};

} // namespace lh::cpu
