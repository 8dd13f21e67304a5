// Command queues and command lists.

#include "sim/xe/driver/Events.h"
#include "sim/xe/driver/Kernels.h"

#include <bit>
#include <cstring>
#include <span>

namespace lh::sim::xe {
namespace {

// From version 1.7 of the interface.
constexpr uint32_t queueInOrderFlag = 1 << 1, listInOrderFlag = 1 << 3;

struct Queue {
  uint32_t ordinal;
  bool isSynchronous;
  Stream stream;

  void synchronize(uint64_t timeoutNs) {
    waitOnHost(timeoutNs, [&] { return stream.blockedCommand(); });
    stream.noteFinished();
  }
};

struct CommandList {
  uint32_t ordinal;
  bool inOrder;
  /// Of an immediate list.
  std::shared_ptr<Queue> queue;
  std::vector<Command> commands;
  bool closed = false;
};

/// The last three arguments of most calls that append.
struct Events {
  ze_event_handle_t signal;
  uint32_t waitCount;
  ze_event_handle_t *waits;
};

uint32_t checkedOrdinal(uint32_t ordinal) {
  if (ordinal > 1)
    throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT, "there are 2 queue groups, and no ", ordinal);
  return ordinal;
}

std::shared_ptr<Queue> queueFor(const ze_command_queue_desc_t *desc) {
  return std::shared_ptr<Queue>(
      new Queue{checkedOrdinal(desc->ordinal), desc->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS});
}

void queueCreate(ze_context_handle_t, ze_device_handle_t, const ze_command_queue_desc_t *desc,
                 ze_command_queue_handle_t *queue) {
  create(queue, queueFor(desc));
}

/// Nothing runs before the host waits or asks, so a host that does neither sees no result.
void queueExecute(ze_command_queue_handle_t handle, uint32_t count, ze_command_list_handle_t *lists,
                  ze_fence_handle_t fence) {
  std::shared_ptr<Queue> queue = get<Queue>(handle);
  for (ze_command_list_handle_t each : std::span(lists, count)) {
    const CommandList &list = *get<CommandList>(each);
    if (!list.closed || list.queue)
      throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                    "a command list must be closed before it is executed, and not be immediate");
    if (list.ordinal != queue->ordinal)
      throw Refusal(ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE,
                    "the command list was made for another queue group");
    for (const Command &command : list.commands)
      queue->stream.submit(command);
  }
  if (fence)
    queue->stream.submit(
        {.description = "a fence", .waitsForAll = true, .signal = get<Fence>(fence)->event});
  if (queue->isSynchronous)
    queue->synchronize(UINT64_MAX);
}

void queueSynchronize(ze_command_queue_handle_t queue, uint64_t timeoutNs) {
  std::shared_ptr(get<Queue>(queue))->synchronize(timeoutNs);
}

void listCreate(ze_context_handle_t, ze_device_handle_t, const ze_command_list_desc_t *desc,
                ze_command_list_handle_t *list) {
  create(list,
         std::make_shared<CommandList>(CommandList{checkedOrdinal(desc->commandQueueGroupOrdinal),
                                                   (desc->flags & listInOrderFlag) != 0}));
}

void listCreateImmediate(ze_context_handle_t, ze_device_handle_t,
                         const ze_command_queue_desc_t *desc, ze_command_list_handle_t *list) {
  create(list, std::make_shared<CommandList>(CommandList{
                   desc->ordinal, (desc->flags & queueInOrderFlag) != 0, queueFor(desc)}));
}

/// Loaders from version 1.6 of the interface on have this call.
ze_result_t listSynchronize(ze_command_list_handle_t list, uint64_t timeoutNs) {
  return guard("zeCommandListHostSynchronize", [&] {
    std::shared_ptr<Queue> queue = get<CommandList>(list)->queue;
    if (!queue)
      throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the command list is not immediate");
    queue->synchronize(timeoutNs);
  });
}

void listClose(ze_command_list_handle_t handle) {
  CommandList &list = *get<CommandList>(handle);
  list.closed = !list.queue;
}

void listReset(ze_command_list_handle_t handle) {
  CommandList &list = *get<CommandList>(handle);
  list.commands.clear();
  list.closed = false;
}

void append(ze_command_list_handle_t handle, Command command, Events events) {
  CommandList &list = *get<CommandList>(handle);
  if (list.closed)
    throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the command list is closed");
  if (!command.kernel.empty() && list.ordinal != settings().computeOrdinal)
    throw Refusal(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, "queue group ", list.ordinal,
                  " can only copy");
  command.waitsForAll |= list.inOrder;
  command.signal = events.signal ? get<Event>(events.signal) : nullptr;
  for (ze_event_handle_t event : std::span(events.waits, events.waitCount))
    command.waits.push_back(get<Event>(event));
  std::shared_ptr<Queue> queue = list.queue;
  if (!queue) {
    list.commands.push_back(std::move(command));
    return;
  }
  queue->stream.submit(std::move(command));
  Stream::advanceAll();
  if (queue->isSynchronous)
    queue->synchronize(UINT64_MAX);
}

uint64_t addressOf(const void *pointer) { return reinterpret_cast<uint64_t>(pointer); }

/// With events to wait for, a barrier waits for those alone.
void appendBarrier(ze_command_list_handle_t list, auto... events) {
  append(list, {.description = "a barrier", .waitsForAll = Events{events...}.waitCount == 0},
         {events...});
}

void appendRangesBarrier(ze_command_list_handle_t list, uint32_t, const size_t *, const void **,
                         auto... events) {
  append(list, {.description = "a barrier", .waitsForAll = true}, {events...});
}

/// The specification lets it come before earlier commands end, and Intel's driver does not.
void appendSignal(ze_command_list_handle_t list, ze_event_handle_t event) {
  append(list, {.description = "a signal", .waitsForAll = true}, {event});
}

void appendWait(ze_command_list_handle_t list, uint32_t count, ze_event_handle_t *waits) {
  append(list, {"a wait"}, {nullptr, count, waits});
}

void appendReset(ze_command_list_handle_t list, ze_event_handle_t handle) {
  auto reset = [event = get<Event>(handle)] {
    event->signalled = false;
    return std::vector<Footprint>();
  };
  append(list, {"a reset of an event", reset}, {});
}

void appendCopy(ze_command_list_handle_t list, void *to, const void *from, size_t bytes,
                auto... events) {
  append(list, copyCommand({addressOf(to)}, {addressOf(from)}, bytes), {events...});
}

void appendCopyRegion(ze_command_list_handle_t list, void *to, const ze_copy_region_t *target,
                      uint64_t toPitch, uint64_t toSlicePitch, const void *from,
                      const ze_copy_region_t *source, uint64_t fromPitch, uint64_t fromSlicePitch,
                      auto... events) {
  auto boxOf = [](const void *start, const ze_copy_region_t *region, uint64_t pitch,
                  uint64_t slice) {
    return Box{addressOf(start) + region->originX + region->originY * pitch +
                   region->originZ * slice,
               pitch, slice};
  };
  append(list,
         copyCommand(boxOf(to, target, toPitch, toSlicePitch),
                     boxOf(from, source, fromPitch, fromSlicePitch), source->width, source->height,
                     std::max(source->depth, 1U)),
         {events...});
}

void appendFill(ze_command_list_handle_t list, void *to, const void *pattern, size_t patternBytes,
                size_t bytes, auto... events) {
  const auto *start = static_cast<const std::byte *>(pattern);
  if (!std::has_single_bit(patternBytes))
    throw Refusal(ZE_RESULT_ERROR_INVALID_SIZE, "a pattern's size must be a power of two");
  append(list, fillCommand(addressOf(to), {start, start + patternBytes}, bytes), {events...});
}

void appendTimestamp(ze_command_list_handle_t list, uint64_t *to, auto... events) {
  auto now = [] { return std::vector{settings().firstTick + deviceTicks()}; };
  append(list, writeCommand(addressOf(to), now), {events...});
}

void appendLaunch(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                  const ze_group_count_t *grid, auto... events) {
  Size3 groups = {grid->groupCountX, grid->groupCountY, grid->groupCountZ};
  append(list, launchCommand(kernel, [groups] { return groups; }), {events...});
}

void appendIndirectLaunch(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                          const ze_group_count_t *grid, auto... events) {
  auto readGroups = [grid] {
    Size3 groups;
    copyCommand({addressOf(&groups)}, {addressOf(grid)}, sizeof groups).run();
    return groups;
  };
  append(list, launchCommand(kernel, readGroups), {events...});
}

} // namespace

// clang-format off
TABLE(CommandQueue, command_queue,
      ENTRY(CommandQueue, Create, queueCreate);
      ENTRY(CommandQueue, Destroy, destroy<Queue>);
      ENTRY(CommandQueue, ExecuteCommandLists, queueExecute);
      ENTRY(CommandQueue, Synchronize, queueSynchronize))
TABLE(CommandList, command_list,
      ENTRY(CommandList, Create, listCreate);
      ENTRY(CommandList, CreateImmediate, listCreateImmediate);
      ENTRY(CommandList, Destroy, destroy<CommandList>);
      ENTRY(CommandList, Close, listClose);
      ENTRY(CommandList, Reset, listReset);
      ENTRY(CommandList, AppendBarrier, appendBarrier);
      ENTRY(CommandList, AppendMemoryRangesBarrier, appendRangesBarrier);
      ENTRY(CommandList, AppendSignalEvent, appendSignal);
      ENTRY(CommandList, AppendWaitOnEvents, appendWait);
      ENTRY(CommandList, AppendEventReset, appendReset);
      ENTRY(CommandList, AppendMemoryCopy, appendCopy);
      ENTRY(CommandList, AppendMemoryCopyRegion, appendCopyRegion);
      ENTRY(CommandList, AppendMemoryFill, appendFill);
      ENTRY(CommandList, AppendMemoryPrefetch, accept);
      ENTRY(CommandList, AppendMemAdvise, accept);
      ENTRY(CommandList, AppendWriteGlobalTimestamp, appendTimestamp);
      ENTRY(CommandList, AppendLaunchKernel, appendLaunch);
      ENTRY(CommandList, AppendLaunchKernelIndirect, appendIndirectLaunch);
      setNewerEntry(table, version, ZE_MAKE_VERSION(1, 6), 28, listSynchronize))
// clang-format on

} // namespace lh::sim::xe
