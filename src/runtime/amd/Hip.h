#pragma once

#include "runtime/Library.h"
#include "runtime/amd/HipTypes.h"
#include "support/Files.h"

namespace lh::amd {

using hip::Handle;

// clang-format off
#define LH_HIP_CALLS(X)                                                                            \
  X(hipRuntimeGetVersion, int *)                                                                   \
  X(hipGetDeviceCount, int *)                                                                      \
  X(hipGetDevicePropertiesR0600, hip::DeviceProperties *, int)                                     \
  X(hipGetDevice, int *)                                                                           \
  X(hipSetDevice, int)                                                                             \
  X(hipDeviceSynchronize, )                                                                        \
  X(hipMalloc, void **, size_t)                                                                    \
  X(hipFree, void *)                                                                               \
  X(hipMemcpyHtoD, void *, const void *, size_t)                                                   \
  X(hipMemcpyDtoH, void *, void *, size_t)                                                         \
  X(hipModuleLoadData, Handle *, const void *)                                                     \
  X(hipModuleUnload, Handle)                                                                       \
  X(hipModuleGetFunction, Handle *, Handle, const char *)                                          \
  X(hipModuleLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,     \
    unsigned, Handle, void **, void **)                                                            \
  X(hipStreamCreate, Handle *)                                                                     \
  X(hipStreamSynchronize, Handle)                                                                  \
  X(hipStreamBeginCapture, Handle, int)                                                            \
  X(hipStreamEndCapture, Handle, Handle *)                                                         \
  X(hipGraphInstantiateWithFlags, Handle *, Handle, uint64_t)                                      \
  X(hipGraphUpload, Handle, Handle)                                                                \
  X(hipGraphLaunch, Handle, Handle)                                                                \
  X(hipGraphDestroy, Handle)                                                                       \
  X(hipGraphExecDestroy, Handle)                                                                   \
  X(hipEventCreate, Handle *)                                                                      \
  X(hipEventRecord, Handle, Handle)                                                                \
  X(hipEventElapsedTime, float *, Handle, Handle)
// clang-format on

/// AMD's runtime, or the simulator, which has the same calls.
struct Hip {
  explicit Hip(Library opened);
  /// The library's name for it.
  std::string describe(hip::Status status) const;
  /// Throws `DeviceError` unless `status` is success.
  void check(hip::Status status, const char *call) const;

  Library library;
#define LH_DECLARE(name, ...)                                                                      \
  hip::Status (*name)(__VA_ARGS__) = nullptr; // NOLINT(bugprone-macro-parentheses)
  LH_HIP_CALLS(LH_DECLARE)
#undef LH_DECLARE
};

/// The names under which programs look for AMD's runtime, the newest first.
const std::vector<std::string> &runtimeNames();
fs::path simulatorFile();

/// $LH_HIP_RUNTIME, or else the system's. Both open at the first call, and throw `Error` if the
/// library is missing.
const Hip &systemRuntime();
const Hip &simulatedRuntime();

#define HIP(runtime, call, ...) (runtime).check((runtime).call(__VA_ARGS__), #call)

} // namespace lh::amd
