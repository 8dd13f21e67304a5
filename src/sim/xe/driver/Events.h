#pragma once

#include "sim/Commands.h"
#include "sim/xe/driver/Calls.h"

namespace lh::sim::xe {

/// A fence is an event that its queue signals.
struct Fence {
  std::shared_ptr<Event> event = std::make_shared<Event>();
};

/// Runs commands until `obstacle` gives an empty text. Throws `Refusal` when the time is up, and
/// `Fault` if the wait has no end.
void waitOnHost(uint64_t timeoutNs, const std::function<std::string()> &obstacle);

ze_kernel_timestamp_result_t timestampsOf(const Event &event);

} // namespace lh::sim::xe
