#pragma once

// What the Level Zero calls share. A handle is the address of its object. A call that is in no
// table stays null there, and the loader answers it as unsupported.

#include "sim/Findings.h"
#include "sim/xe/driver/Settings.h"

#include <level_zero/ze_ddi.h>
#include <map>
#include <memory>
#include <mutex>

namespace lh::sim::xe {

/// Answers a call with this result; a `Fault` loses the device.
struct Refusal : std::runtime_error {
  template <typename... Parts>
  explicit Refusal(ze_result_t result, const Parts &...why)
      : std::runtime_error(cat("", why...)), result(result) {}
  ze_result_t result;
};

struct Context {};

/// Held during every call.
std::mutex &driverMutex();
ze_result_t guard(const char *name, const std::function<void()> &call);

/// The validation layer lets made-up handles through, so they are looked up here.
template <typename T>
std::map<void *, std::shared_ptr<T>> &objects() {
  static auto *all = new std::map<void *, std::shared_ptr<T>>; // outlives the host's destructors
  return *all;
}

template <typename T, typename Handle>
void create(Handle *handle, std::shared_ptr<T> object) {
  *handle = reinterpret_cast<Handle>(object.get());
  objects<T>()[*handle] = std::move(object);
}

template <typename T>
const std::shared_ptr<T> &get(void *handle) {
  auto found = objects<T>().find(handle);
  if (found == objects<T>().end())
    throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT, "a handle is destroyed, or of another kind");
  return found->second;
}

template <typename T>
void destroy(void *handle) {
  get<T>(handle);
  objects<T>().erase(handle);
}

inline const DeviceSettings &deviceOf(ze_device_handle_t handle) {
  return *reinterpret_cast<DeviceSettings *>(handle);
}

/// The two-call idiom: a count of 0 asks how many there are.
template <typename Item, typename Fill>
void answerList(uint32_t *count, Item *items, size_t available, Fill fill) {
  bool asking = *count == 0 || !items;
  *count = asking ? available : std::min<size_t>(*count, available);
  for (uint32_t i = 0; !asking && i < *count; ++i)
    fill(items[i], i);
}

/// The same for a string.
void answerText(const std::string &contents, size_t *size, char *text);

/// For hints, which change no result.
template <typename... Arguments>
void accept(Arguments...) {}

/// For a call that is newer than the oldest headers that we build with. The loader's version says
/// whether its table has the place.
template <typename Function>
void setNewerEntry(void *table, ze_api_version_t loader, uint32_t since, size_t place,
                   Function *function) {
  if (static_cast<uint32_t>(loader) >= since)
    static_cast<Function **>(table)[place] = function;
}

} // namespace lh::sim::xe

#define ENTRY(Group, Call, ...)                                                                    \
  table->pfn##Call = [](auto... arguments) {                                                       \
    return guard("ze" #Group #Call, [&] { __VA_ARGS__(arguments...); });                           \
  }

#define TABLE(Group, type, ...)                                                                    \
  extern "C" ze_result_t zeGet##Group##ProcAddrTable([[maybe_unused]] ze_api_version_t version,    \
                                                     ze_##type##_dditable_t *table) {              \
    __VA_ARGS__;                                                                                   \
    return ZE_RESULT_SUCCESS;                                                                      \
  }
