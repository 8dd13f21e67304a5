#include "sim/Commands.h"
#include "sim/xe/driver/Calls.h"

namespace lh::sim::xe {
namespace {

struct Owner {
  ze_context_handle_t context;
  ze_device_handle_t device;
};
/// By the allocation's address. It outlives the host's destructors.
auto &owners = *new std::map<uint64_t, Owner>;

bool asksForRelaxedLimit(const void *next) {
  for (const auto *link = static_cast<const ze_base_desc_t *>(next); link;
       link = static_cast<const ze_base_desc_t *>(link->pNext))
    if (link->stype == ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC)
      return reinterpret_cast<const ze_relaxed_allocation_limits_exp_desc_t *>(link)->flags &
             ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE;
  return false;
}

void *allocateFor(Owner owner, Placement placement, const void *next, size_t size,
                  size_t alignment) {
  get<Context>(owner.context);
  const DeviceSettings &device = owner.device ? deviceOf(owner.device) : settings().devices.at(0);
  bool relaxed = settings().relaxedAllocations && asksForRelaxedLimit(next);
  if (size == 0 || (size > device.maxAllocationBytes && !relaxed))
    throw Refusal(ZE_RESULT_ERROR_UNSUPPORTED_SIZE, "an allocation cannot have ", size, " bytes");
  if ((alignment & (alignment - 1)) != 0 || alignment > 1 << 30)
    throw Refusal(ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT,
                  "an alignment must be a power of two, of at most 2^30");
  if (placement != Placement::Host && size > device.memoryBytes - deviceBytesInUse())
    throw Refusal(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, "device memory is used up");
  if (size > uint64_t{1} << 46)
    throw std::bad_alloc();
  uint64_t address = allocate(size, placement, alignment)->address;
  owners[address] = owner;
  return reinterpret_cast<void *>(address);
}

void allocateDevice(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *desc,
                    size_t size, size_t alignment, ze_device_handle_t device, void **pointer) {
  *pointer = allocateFor({context, device}, Placement::Device, desc->pNext, size, alignment);
}

void allocateShared(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *desc,
                    const ze_host_mem_alloc_desc_t *, size_t size, size_t alignment,
                    ze_device_handle_t device, void **pointer) {
  *pointer = allocateFor({context, device}, Placement::Shared, desc->pNext, size, alignment);
}

void allocateHost(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *desc, size_t size,
                  size_t alignment, void **pointer) {
  *pointer = allocateFor({context, nullptr}, Placement::Host, desc->pNext, size, alignment);
}

void memoryFree(ze_context_handle_t, void *pointer) {
  auto address = reinterpret_cast<uint64_t>(pointer);
  if (!owners.erase(address))
    throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                  "no allocation starts at the address that is freed");
  release(address);
}

/// Both of its policies let the commands that use the memory end first.
void memoryFreeLater(ze_context_handle_t context, const ze_memory_free_ext_desc_t *,
                     void *pointer) {
  Stream::advanceAll();
  memoryFree(context, pointer);
}

void memoryGetProperties(ze_context_handle_t, const void *pointer,
                         ze_memory_allocation_properties_t *properties,
                         ze_device_handle_t *device) {
  static const std::map<Placement, ze_memory_type_t> types = {
      {Placement::Device, ZE_MEMORY_TYPE_DEVICE},
      {Placement::Host, ZE_MEMORY_TYPE_HOST},
      {Placement::Shared, ZE_MEMORY_TYPE_SHARED}};
  std::shared_ptr<Allocation> allocation = allocationAt(reinterpret_cast<uint64_t>(pointer));
  uint64_t address = allocation ? allocation->address : 0;
  *properties = {properties->stype, properties->pNext,
                 allocation ? types.at(allocation->placement) : ZE_MEMORY_TYPE_UNKNOWN, address,
                 4096};
  if (device)
    *device = owners.contains(address) ? owners[address].device : nullptr;
}

void memoryGetRange(ze_context_handle_t, const void *pointer, void **base, size_t *size) {
  std::shared_ptr<Allocation> allocation = allocationAt(reinterpret_cast<uint64_t>(pointer));
  if (!allocation)
    throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT);
  if (base)
    *base = reinterpret_cast<void *>(allocation->address);
  if (size)
    *size = allocation->size;
}

} // namespace

// clang-format off
TABLE(Mem, mem,
      ENTRY(Mem, AllocDevice, allocateDevice);
      ENTRY(Mem, AllocShared, allocateShared);
      ENTRY(Mem, AllocHost, allocateHost);
      ENTRY(Mem, Free, memoryFree);
      ENTRY(Mem, FreeExt, memoryFreeLater);
      ENTRY(Mem, GetAllocProperties, memoryGetProperties);
      ENTRY(Mem, GetAddressRange, memoryGetRange))
// clang-format on

} // namespace lh::sim::xe
