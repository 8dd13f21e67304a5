#pragma once

// What the HIP calls share. A handle is the address of its object.

#include "sim/Commands.h"
#include "sim/Report.h"
#include "sim/amd/hip/Settings.h"

#include <map>

namespace lh::sim::amd {

using hip::Handle;
using hip::Status;

/// Answers a call with this status; a `Fault` loses the device.
struct Refusal : std::runtime_error {
  template <typename... Parts>
  explicit Refusal(Status status, const Parts &...why)
      : std::runtime_error(cat("", why...)), status(status) {}
  Status status;
};

/// Runs one call at a time.
Status guard(const char *name, const std::function<void()> &call);

template <typename T>
std::map<const void *, std::shared_ptr<T>> &objects() {
  static auto *all =
      new std::map<const void *, std::shared_ptr<T>>; // outlives the host's destructors
  return *all;
}

template <typename T>
Handle add(std::shared_ptr<T> object) {
  Handle handle = object.get();
  objects<T>()[handle] = std::move(object);
  return handle;
}

template <typename T>
const std::shared_ptr<T> &get(const void *handle) {
  auto found = objects<T>().find(handle);
  if (found == objects<T>().end())
    throw Refusal(Status::InvalidHandle, "a handle is destroyed, or of another kind");
  return found->second;
}

template <typename T>
void destroy(const void *handle) {
  get<T>(handle);
  objects<T>().erase(handle);
}

/// Where a call leaves its answer.
template <typename T>
T &out(T *pointer) {
  if (!pointer)
    throw Refusal(Status::InvalidValue, "the place for the answer is null");
  return *pointer;
}

/// After all that the stream has, or into the graph that it is capturing.
void submit(Handle stream, Command command);
/// Waits for the stream, unless it is capturing.
void finish(Handle stream);
void finishAll();

uint32_t ldsBytesOf(std::string_view chip);

} // namespace lh::sim::amd

/// Defines a call of the runtime. The body may throw.
#define HIP_CALL(name, parameters, ...)                                                            \
  extern "C" Status name parameters {                                                              \
    return guard(#name, [&] { __VA_ARGS__; });                                                     \
  }
