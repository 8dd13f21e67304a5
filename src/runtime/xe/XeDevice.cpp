#include "runtime/xe/XeDevice.h"

#include "runtime/xe/Modules.h"

#include <cstring>

namespace lh::xe {
namespace {

constexpr uint64_t stagingBytes = 32 << 20;
constexpr size_t alignment = 4096;

using Pointer = std::unique_ptr<void, std::function<void(void *)>>;

/// A context with one queue, one command list and a staging buffer.
class Session {
public:
  Session(Adapter found, Owned<ze_context_handle_t> given)
      : adapter(std::move(found)), ordinal(computeOrdinal()), context(std::move(given)),
        queue(own(levelZero().zeCommandQueueDestroy,
                  [&](auto *handle) {
                    ze_command_queue_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                                    .ordinal = ordinal,
                                                    .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
                    ZE(zeCommandQueueCreate, context.get(), adapter.device, &desc, handle);
                  })),
        list(own(levelZero().zeCommandListDestroy, [&](auto *handle) {
          ze_command_list_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC, nullptr, ordinal};
          ZE(zeCommandListCreate, context.get(), adapter.device, &desc, handle);
        })) {
    ze_host_mem_alloc_desc_t desc = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    void *pointer = nullptr;
    ZE(zeMemAllocHost, context.get(), &desc, stagingBytes, alignment, &pointer);
    staging = ownMemory(pointer);
  }

  Pointer ownMemory(void *pointer) const {
    return {pointer,
            [context = context.get()](void *owned) { levelZero().zeMemFree(context, owned); }};
  }

  /// A list orders only the starts of its commands, so every command is followed by a barrier.
  void barrier() const { ZE(zeCommandListAppendBarrier, list.get(), nullptr, 0, nullptr); }

  /// Runs what has been appended, waits for it, and empties the list.
  void finish() const {
    ze_command_list_handle_t handle = list.get();
    ZE(zeCommandListClose, handle);
    ZE(zeCommandQueueExecuteCommandLists, queue.get(), 1, &handle, nullptr);
    ZE(zeCommandQueueSynchronize, queue.get(), UINT64_MAX);
    ZE(zeCommandListReset, handle);
  }

  void copy(void *to, const void *from, uint64_t bytes) const {
    ZE(zeCommandListAppendMemoryCopy, list.get(), to, from, bytes, nullptr, 0, nullptr);
    barrier();
    finish();
  }

  Adapter adapter;
  uint32_t ordinal;
  Owned<ze_context_handle_t> context;
  Owned<ze_command_queue_handle_t> queue;
  Owned<ze_command_list_handle_t> list;
  /// The specification lets a copy use only memory that the driver has allocated.
  Pointer staging;

private:
  uint32_t computeOrdinal() const {
    auto groups = queryAll(
        ze_command_queue_group_properties_t{ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES},
        [&](auto... list) { ZE(zeDeviceGetCommandQueueGroupProperties, adapter.device, list...); });
    for (uint32_t i = 0; i < groups.size(); ++i)
      if (groups[i].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE)
        return i;
    throw DeviceError("the device has no queue that can run kernels");
  }
};

class XeMemory final : public Memory {
public:
  XeMemory(const Session &session, uint64_t bytes) : session(session) {
    ze_relaxed_allocation_limits_exp_desc_t relaxed = {
        ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, nullptr,
        ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
    ze_device_mem_alloc_desc_t desc = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC,
                                       bytes > session.adapter.ordinaryAllocationBytes ? &relaxed
                                                                                       : nullptr};
    void *pointer = nullptr;
    ZE(zeMemAllocDevice, session.context.get(), &desc, bytes, alignment, session.adapter.device,
       &pointer);
    memory = session.ownMemory(pointer);
  }

  uint64_t address() const override { return reinterpret_cast<uint64_t>(memory.get()); }

  void upload(uint64_t offset, std::span<const std::byte> bytes) override {
    for (uint64_t done = 0; done < bytes.size(); done += stagingBytes) {
      uint64_t count = std::min(stagingBytes, bytes.size() - done);
      std::memcpy(session.staging.get(), &bytes[done], count);
      session.copy(at(offset + done), session.staging.get(), count);
    }
  }

  void download(uint64_t offset, std::span<std::byte> bytes) override {
    for (uint64_t done = 0; done < bytes.size(); done += stagingBytes) {
      uint64_t count = std::min(stagingBytes, bytes.size() - done);
      session.copy(session.staging.get(), at(offset + done), count);
      std::memcpy(&bytes[done], session.staging.get(), count);
    }
  }

private:
  void *at(uint64_t offset) const { return static_cast<std::byte *>(memory.get()) + offset; }

  const Session &session;
  Pointer memory;
};

/// Events with kernel timestamps.
class Stopwatch {
public:
  Stopwatch(const Session &session, uint32_t count)
      : adapter(session.adapter), pool(own(levelZero().zeEventPoolDestroy, [&](auto *handle) {
          ze_event_pool_desc_t desc = {
              ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr,
              ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP, count};
          ze_device_handle_t device = adapter.device;
          ZE(zeEventPoolCreate, session.context.get(), &desc, 1, &device, handle);
        })) {}

  /// They are asked for in order.
  ze_event_handle_t event(uint32_t index) {
    // With host scope, each signal would flush the caches between the calls that are timed. The
    // host reads the events only after it has waited for the queue.
    ze_event_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_DESC, nullptr, index, 0,
                            ZE_EVENT_SCOPE_FLAG_HOST};
    if (index == events.size())
      events.push_back(own(levelZero().zeEventDestroy,
                           [&](auto *handle) { ZE(zeEventCreate, pool.get(), &desc, handle); }));
    return events[index].get();
  }

  /// From the start of one launch to the end of another. Resets their events and those between.
  double takeMs(uint32_t first, uint32_t last) {
    ze_kernel_timestamp_result_t start, end;
    ZE(zeEventQueryKernelTimestamp, event(first), &start);
    ZE(zeEventQueryKernelTimestamp, event(last), &end);
    for (uint32_t index = first; index <= last; ++index)
      ZE(zeEventHostReset, event(index));
    // The counter wraps at its valid bits.
    uint64_t validBits =
        adapter.timerBits >= 64 ? UINT64_MAX : (uint64_t{1} << adapter.timerBits) - 1;
    return static_cast<double>((end.global.kernelEnd - start.global.kernelStart) & validBits) *
           adapter.msPerTick;
  }

private:
  const Adapter &adapter;
  Owned<ze_event_pool_handle_t> pool;
  std::vector<Owned<ze_event_handle_t>> events;
};

class XeExecutable final : public Executable {
public:
  XeExecutable(const Session &session, bundle::Program loaded)
      : session(session), program(std::move(loaded)),
        modules(session.context.get(), session.adapter.device) {
    for (const bundle::Launch &launch : program.launches)
      entries.push_back(modules.entryOf(program, launch));
  }

  void run(const Bindings &bindings) override {
    for (size_t i = 0; i < entries.size(); ++i)
      append(i, bindings, nullptr);
    session.finish();
  }

  double time(std::span<const Bindings> calls) override {
    if (!stopwatch)
      stopwatch.emplace(session, maxCalls * entries.size());
    uint32_t events = 0;
    for (const Bindings &bindings : calls)
      for (size_t i = 0; i < entries.size(); ++i)
        append(i, bindings, stopwatch->event(events++));
    session.finish();
    double total = 0;
    for (uint32_t first = 0; first < events; first += entries.size())
      total += stopwatch->takeMs(first, first + entries.size() - 1);
    return total;
  }

  void describeCode(Json &kernel) const override {
    // An earlier lh packed such flags, which only the offline compiler has obeyed.
    for (const bundle::Launch &launch : program.launches)
      if (launch.buildFlags.find("-igc_opts") != std::string::npos)
        dropOfflineFigures(kernel);
    if (!session.adapter.info.simulated)
      modules.code.describe(kernel);
  }

private:
  void append(size_t index, const Bindings &bindings, ze_event_handle_t signal) const {
    entries[index]->append(dispatchOf(program, program.launches[index], bindings),
                           session.list.get(), signal);
  }

  const Session &session;
  bundle::Program program;
  Modules modules;
  std::vector<std::unique_ptr<XeEntry>> entries;
  std::optional<Stopwatch> stopwatch;
};

Owned<ze_context_handle_t> newContext(const Adapter &adapter) {
  return own(levelZero().zeContextDestroy, [&](auto *handle) {
    ze_context_desc_t desc = {ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    ZE(zeContextCreate, adapter.driver, &desc, handle);
  });
}

class XeDevice final : public Device {
public:
  explicit XeDevice(const Adapter &adapter) : session(adapter, newContext(adapter)) {}

  const DeviceInfo &info() const override { return session.adapter.info; }
  std::unique_ptr<Memory> allocate(uint64_t bytes) override {
    return std::make_unique<XeMemory>(session, bytes);
  }
  std::unique_ptr<Executable> load(const bundle::Program &program) override {
    return std::make_unique<XeExecutable>(session, program);
  }

private:
  Session session;
};

class XeLauncher final : public Launcher {
public:
  XeLauncher(ze_context_handle_t context, ze_device_handle_t device)
      : context(context), device(device), modules(context, device) {}

  std::unique_ptr<Entry> load(const bundle::Program &program,
                              const bundle::Launch &launch) override {
    return modules.entryOf(program, launch);
  }

  std::unique_ptr<Memory> allocate(uint64_t bytes) override {
    if (!session) {
      ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES,
                                           .type = ZE_DEVICE_TYPE_GPU};
      ZE(zeDeviceGetProperties, device, &properties);
      auto leaveToCaller = [](ze_context_handle_t) { return ZE_RESULT_SUCCESS; };
      session.emplace(
          Adapter{.device = device, .ordinaryAllocationBytes = properties.maxMemAllocSize},
          Owned<ze_context_handle_t>(context, leaveToCaller));
    }
    return std::make_unique<XeMemory>(*session, bytes);
  }

private:
  ze_context_handle_t context;
  ze_device_handle_t device;
  Modules modules;
  /// Most bundles need no memory of their own.
  std::optional<Session> session;
};

} // namespace

std::unique_ptr<Device> createDevice(const Adapter &adapter) {
  return std::make_unique<XeDevice>(adapter);
}

std::unique_ptr<Launcher> openLauncher(const CallersDevice &device) {
  if (!device.context || !device.device)
    throw Error(ExitCode::BadInput,
                "Xe kernels are loaded into the caller's Level Zero context; give its handle and "
                "the device's in lh_options, or set host_memory");
  return std::make_unique<XeLauncher>(static_cast<ze_context_handle_t>(device.context),
                                      static_cast<ze_device_handle_t>(device.device));
}

} // namespace lh::xe
