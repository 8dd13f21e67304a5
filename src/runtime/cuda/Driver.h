#pragma once

// The part of CUDA's driver API that lh uses, declared here so that building needs no toolkit.

#include "runtime/Library.h"

#include <cstddef>
#include <cstdint>

namespace lh::cuda {

/// Of a context, module, function, stream, event or graph.
using Handle = void *;

struct alignas(128) TensorMap {
  std::byte opaque[128];
};

struct LaunchAttribute {
  int id;
  alignas(8) int value[16];
};

struct LaunchConfig {
  unsigned grid[3], block[3], sharedBytes;
  Handle stream;
  LaunchAttribute *attributes;
  unsigned attributeCount;
};

// clang-format off
#define LH_CUDA_CALLS(X)                                                                           \
  X(cuInit, "", unsigned)                                                                          \
  X(cuDriverGetVersion, "", int *)                                                                 \
  X(cuGetErrorName, "", int, const char **)                                                        \
  X(cuDeviceGetCount, "", int *)                                                                   \
  X(cuDeviceGet, "", int *, int)                                                                   \
  X(cuDeviceGetName, "", char *, int, int)                                                         \
  X(cuDeviceGetUuid, "_v2", uint8_t *, int)                                                        \
  X(cuDeviceGetPCIBusId, "", char *, int, int)                                                     \
  X(cuDeviceGetAttribute, "", int *, int, int)                                                     \
  X(cuDeviceTotalMem, "_v2", size_t *, int)                                                        \
  X(cuDevicePrimaryCtxRetain, "", Handle *, int)                                                   \
  X(cuCtxSetCurrent, "", Handle)                                                                   \
  X(cuCtxGetCurrent, "", Handle *)                                                                 \
  X(cuCtxGetDevice, "", int *)                                                                     \
  X(cuCtxSynchronize, "")                                                                          \
  X(cuMemAlloc, "_v2", uint64_t *, size_t)                                                         \
  X(cuMemFree, "_v2", uint64_t)                                                                    \
  X(cuMemcpyHtoD, "_v2", uint64_t, const void *, size_t)                                           \
  X(cuMemcpyDtoH, "_v2", void *, uint64_t, size_t)                                                 \
  X(cuModuleLoadDataEx, "", Handle *, const void *, unsigned, int *, void **)                      \
  X(cuModuleUnload, "", Handle)                                                                    \
  X(cuModuleGetFunction, "", Handle *, Handle, const char *)                                       \
  X(cuFuncSetAttribute, "", Handle, int, int)                                                      \
  X(cuLaunchKernelEx, "", const LaunchConfig *, Handle, void **, void **)                          \
  X(cuTensorMapEncodeTiled, "", TensorMap *, int, uint32_t, uint64_t, const uint64_t *,            \
    const uint64_t *, const uint32_t *, const uint32_t *, int, int, int, int)                      \
  X(cuTensorMapEncodeIm2col, "", TensorMap *, int, uint32_t, uint64_t, const uint64_t *,           \
    const uint64_t *, const int *, const int *, uint32_t, uint32_t, const uint32_t *, int, int,    \
    int, int)                                                                                      \
  X(cuStreamCreate, "", Handle *, unsigned)                                                        \
  X(cuStreamSynchronize, "", Handle)                                                               \
  X(cuStreamBeginCapture, "_v2", Handle, int)                                                      \
  X(cuStreamEndCapture, "", Handle, Handle *)                                                      \
  X(cuGraphInstantiateWithFlags, "", Handle *, Handle, uint64_t)                                   \
  X(cuGraphUpload, "", Handle, Handle)                                                             \
  X(cuGraphLaunch, "", Handle, Handle)                                                             \
  X(cuGraphDestroy, "", Handle)                                                                    \
  X(cuGraphExecDestroy, "", Handle)                                                                \
  X(cuEventCreate, "", Handle *, unsigned)                                                         \
  X(cuEventRecord, "", Handle, Handle)                                                             \
  X(cuEventElapsedTime, "", float *, Handle, Handle)
// clang-format on

struct Driver {
  Driver();
  Library library;
#define LH_DECLARE(name, suffix, ...)                                                              \
  int (*name)(__VA_ARGS__) = nullptr; // NOLINT(bugprone-macro-parentheses)
  LH_CUDA_CALLS(LH_DECLARE)
#undef LH_DECLARE
};

/// Opens $LH_CUDA_DRIVER, or else the system's, at the first call. Throws `Error` if it is missing.
const Driver &driver();

std::string describe(int result);
/// Throws `DeviceError` unless `result` is success.
void check(int result, const char *call);

#define CU(call, ...) ::lh::cuda::check(::lh::cuda::driver().call(__VA_ARGS__), #call)

} // namespace lh::cuda
