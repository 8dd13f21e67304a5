// Events and fences, and the host's waits.

#include "sim/xe/driver/Events.h"

#include <chrono>
#include <filesystem>
#include <thread>

namespace lh::sim::xe {

static bool hasOtherThreads() {
  std::error_code ignored;
  return std::distance(std::filesystem::directory_iterator("/proc/self/task", ignored), {}) != 1;
}

void waitOnHost(uint64_t timeoutNs, const std::function<std::string()> &obstacle) {
  using namespace std::chrono_literals;
  // Only another thread of the host can still help, by a signal or by more commands.
  constexpr std::chrono::nanoseconds patience = 10s, pause = 1ms;
  for (std::chrono::nanoseconds waited{};; waited += pause) {
    Stream::advanceAll();
    std::string cause = obstacle();
    if (cause.empty())
      return;
    bool isHopeless = timeoutNs != 0 && (waited >= patience || !hasOtherThreads());
    if (timeoutNs == UINT64_MAX && isHopeless)
      fault(Problem::Usage, cause, " waits for an event that nothing before it signals");
    if (isHopeless || uint64_t(waited.count()) >= timeoutNs)
      throw Refusal(ZE_RESULT_NOT_READY);
    driverMutex().unlock();
    std::this_thread::sleep_for(pause);
    driverMutex().lock();
  }
}

ze_kernel_timestamp_result_t timestampsOf(const Event &event) {
  uint64_t validBits = UINT64_MAX >> (64 - settings().timerBits);
  ze_kernel_timestamp_data_t stamps = {(settings().firstTick + event.start) & validBits,
                                       (settings().firstTick + event.end) & validBits};
  return {stamps, stamps};
}

namespace {

struct EventPool {
  ze_event_pool_desc_t desc;
};

void poolCreate(ze_context_handle_t, const ze_event_pool_desc_t *desc, uint32_t,
                ze_device_handle_t *, ze_event_pool_handle_t *pool) {
  create(pool, std::make_shared<EventPool>(EventPool{*desc}));
}

void eventCreate(ze_event_pool_handle_t handle, const ze_event_desc_t *desc,
                 ze_event_handle_t *event) {
  const ze_event_pool_desc_t &pool = get<EventPool>(handle)->desc;
  if (desc->index >= pool.count)
    throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the event's index is outside its pool");
  bool hasTimestamps = (pool.flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP) != 0;
  create(event, std::make_shared<Event>(Event{hasTimestamps}));
}

void eventReset(ze_event_handle_t event) { get<Event>(event)->signalled = false; }

void eventSignal(ze_event_handle_t handle) {
  Event &event = *get<Event>(handle);
  event = {event.hasTimestamps, true, deviceTicks(), deviceTicks()};
  Stream::advanceAll();
}

/// It holds the event, which another thread may destroy during the wait.
void awaitEvent(std::shared_ptr<const Event> &&event, uint64_t timeoutNs) {
  waitOnHost(timeoutNs, [&] { return event->signalled ? "" : "the host"; });
  noteFinished(event->implies);
}

void eventSynchronize(ze_event_handle_t event, uint64_t timeoutNs = 0) {
  awaitEvent(get<Event>(event), timeoutNs);
}

void eventTimestamps(ze_event_handle_t handle, ze_kernel_timestamp_result_t *result) {
  const Event &event = *get<Event>(handle);
  if (!event.hasTimestamps)
    throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the event's pool was made without timestamps");
  eventSynchronize(handle);
  *result = timestampsOf(event);
}

void fenceCreate(ze_command_queue_handle_t, const ze_fence_desc_t *desc,
                 ze_fence_handle_t *handle) {
  auto fence = std::make_shared<Fence>();
  fence->event->signalled = (desc->flags & ZE_FENCE_FLAG_SIGNALED) != 0;
  create(handle, fence);
}

void fenceSynchronize(ze_fence_handle_t fence, uint64_t timeoutNs = 0) {
  awaitEvent(get<Fence>(fence)->event, timeoutNs);
}

void fenceReset(ze_fence_handle_t fence) { get<Fence>(fence)->event->signalled = false; }

} // namespace

// clang-format off
TABLE(EventPool, event_pool,
      ENTRY(EventPool, Create, poolCreate);
      ENTRY(EventPool, Destroy, destroy<EventPool>))
TABLE(Event, event,
      ENTRY(Event, Create, eventCreate);
      ENTRY(Event, Destroy, destroy<Event>);
      ENTRY(Event, HostReset, eventReset);
      ENTRY(Event, HostSignal, eventSignal);
      ENTRY(Event, HostSynchronize, eventSynchronize);
      ENTRY(Event, QueryStatus, eventSynchronize);
      ENTRY(Event, QueryKernelTimestamp, eventTimestamps))
TABLE(Fence, fence,
      ENTRY(Fence, Create, fenceCreate);
      ENTRY(Fence, Destroy, destroy<Fence>);
      ENTRY(Fence, HostSynchronize, fenceSynchronize);
      ENTRY(Fence, QueryStatus, fenceSynchronize);
      ENTRY(Fence, Reset, fenceReset))
// clang-format on

} // namespace lh::sim::xe
