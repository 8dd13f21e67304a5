#include "sim/amd/hip/Calls.h"

namespace lh::sim::amd {

static uint64_t addressOf(const void *pointer) { return reinterpret_cast<uint64_t>(pointer); }

static void *allocateBytes(size_t bytes, Placement placement) {
  return bytes ? reinterpret_cast<void *>(allocate(bytes, placement)->address) : nullptr;
}

/// As on a card, it waits for the device first.
static void freeBytes(void *pointer) {
  finishAll();
  if (pointer && !release(addressOf(pointer)))
    throw Refusal(Status::InvalidValue, "no live allocation starts at ",
                  hexAddress(addressOf(pointer)));
}

static void copyBytes(void *to, const void *from, size_t bytes, Handle stream) {
  submit(stream, copyCommand({addressOf(to)}, {addressOf(from)}, bytes));
  // The host may use its own memory again as soon as the call returns.
  if (!allocationAt(addressOf(to)) || !allocationAt(addressOf(from)))
    finish(stream);
}

template <typename T>
static void fillWith(void *to, T value, size_t count, Handle stream) {
  auto bytes = std::bit_cast<std::array<std::byte, sizeof(T)>>(value);
  if (count > 0)
    submit(stream, fillCommand(addressOf(to), {bytes.begin(), bytes.end()}, count * sizeof(T)));
}

// The addresses say which way a copy goes.
#define HIP_COPY(name)                                                                             \
  HIP_CALL(name, (void *to, const void *from, size_t bytes), copyBytes(to, from, bytes, nullptr))  \
  HIP_CALL(name##Async, (void *to, const void *from, size_t bytes, Handle stream),                 \
           copyBytes(to, from, bytes, stream))

#define HIP_FILL(name, Given, Element)                                                             \
  HIP_CALL(name, (void *to, Given value, size_t count),                                            \
           fillWith<Element>(to, value, count, nullptr))                                           \
  HIP_CALL(name##Async, (void *to, Given value, size_t count, Handle stream),                      \
           fillWith<Element>(to, value, count, stream))

// clang-format off
HIP_CALL(hipMalloc, (void **pointer, size_t bytes), out(pointer) = allocateBytes(bytes, Placement::Device))
HIP_CALL(hipHostMalloc, (void **pointer, size_t bytes, unsigned),
         out(pointer) = allocateBytes(bytes, Placement::Host))
HIP_CALL(hipMallocManaged, (void **pointer, size_t bytes, unsigned),
         out(pointer) = allocateBytes(bytes, Placement::Shared))
HIP_CALL(hipFree, (void *pointer), freeBytes(pointer))
HIP_CALL(hipHostFree, (void *pointer), freeBytes(pointer))
HIP_CALL(hipMemcpy, (void *to, const void *from, size_t bytes, int), copyBytes(to, from, bytes, nullptr))
HIP_CALL(hipMemcpyAsync, (void *to, const void *from, size_t bytes, int, Handle stream),
         copyBytes(to, from, bytes, stream))
HIP_COPY(hipMemcpyHtoD)
HIP_COPY(hipMemcpyDtoH)
HIP_COPY(hipMemcpyDtoD)
HIP_FILL(hipMemset, int, uint8_t)
HIP_FILL(hipMemsetD8, uint8_t, uint8_t)
HIP_FILL(hipMemsetD16, uint16_t, uint16_t)
HIP_FILL(hipMemsetD32, int, uint32_t)
// clang-format on

} // namespace lh::sim::amd
