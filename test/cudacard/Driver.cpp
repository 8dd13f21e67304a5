// A CUDA driver for the tests, which poses as a Hopper card and interprets the PTX. Its times are
// made up. $LH_TEST_CUDA_MAJOR sets its compute capability.

#include "runtime/cuda/Driver.h"

#include "cudacard/Machine.h"

#include <cstring>
#include <utility>

using namespace cudacard;
using lh::cuda::Handle;

namespace {

using Module = std::map<std::string, Kernel>;
constexpr int success = 0, failure = 1;
constexpr float launchMs = 1;

Allocations allocations;
thread_local Handle currentContext = nullptr;
std::string lastFailure;
float clockMs = 0;
/// A graph only counts its launches, which have run before by themselves.
std::optional<int> capturedLaunches;

int attempt(auto action) {
  try {
    action();
    return success;
  } catch (const std::exception &error) {
    lastFailure = error.what();
    return failure;
  }
}

template <class T>
int give(T *to, std::type_identity_t<T> value) {
  *to = value;
  return success;
}

int giveText(char *to, int size, const char *text) {
  std::snprintf(to, size, "%s", text);
  return success;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's
#pragma GCC visibility push(default)
extern "C" {

int cuInit(unsigned) { return success; }
int cuDriverGetVersion(int *version) { return give(version, 12030); }
int cuGetErrorName(int, const char **name) { return give(name, lastFailure.c_str()); }
int cuDeviceGetCount(int *count) { return give(count, 1); }
int cuDeviceGet(int *device, int index) { return give(device, index); }
int cuDeviceGetName(char *name, int size, int) { return giveText(name, size, "test card"); }
int cuDeviceGetUuid_v2(uint8_t *uuid, int) { return give(uuid, 0xCD); }
int cuDeviceGetPCIBusId(char *id, int size, int) { return giveText(id, size, "0000:FF:00.0"); }
int cuDeviceTotalMem_v2(size_t *bytes, int) { return give(bytes, 4ul << 30); }
int cuDeviceGetAttribute(int *value, int which, int) {
  const char *major = std::getenv("LH_TEST_CUDA_MAJOR");
  enum Attribute { ClockKhz = 13, Sms = 16, L2Bytes = 38, Major = 75, Minor = 76 };
  std::map<int, int> values = {{ClockKhz, 1980000},
                               {Sms, 132},
                               {L2Bytes, 1 << 20},
                               {Major, major ? std::stoi(major) : 9},
                               {Minor, 0}};
  return attempt([&] { *value = values.at(which); });
}
int cuDevicePrimaryCtxRetain(Handle *context, int) { return give(context, &allocations); }
int cuCtxSetCurrent(Handle context) { return give(&currentContext, context); }
int cuCtxGetCurrent(Handle *context) { return give(context, currentContext); }
int cuCtxGetDevice(int *device) { return give(device, 0); }
int cuCtxSynchronize() { return success; }

int cuMemAlloc_v2(uint64_t *address, size_t bytes) {
  auto *memory = static_cast<std::byte *>(std::aligned_alloc(256, (bytes + 255) / 256 * 256));
  std::memset(memory, 0xFF, bytes);
  allocations[reinterpret_cast<uint64_t>(memory)] = {memory, bytes};
  return give(address, reinterpret_cast<uint64_t>(memory));
}
int cuMemFree_v2(uint64_t address) {
  std::free(reinterpret_cast<void *>(address));
  return allocations.erase(address) ? success : failure;
}
int cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t bytes) {
  std::memcpy(reinterpret_cast<void *>(to), from, bytes);
  return success;
}
int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t bytes) {
  std::memcpy(to, reinterpret_cast<void *>(from), bytes);
  return success;
}

int cuModuleLoadDataEx(Handle *module, const char *ptx, unsigned, int *, void **) {
  return attempt([&] { *module = new Module(parsePtx(ptx)); });
}
int cuModuleUnload(Module *module) {
  delete module;
  return success;
}
int cuModuleGetFunction(Handle *function, Module *module, const char *name) {
  return attempt([&] { *function = &module->at(name); });
}
int cuFuncSetAttribute(Handle, int, int sharedBytes) {
  return attempt([&] { require(sharedBytes <= 227 << 10, "more shared memory than an SM has"); });
}

int cuTensorMapEncodeTiled(lh::cuda::TensorMap *map, int type, uint32_t rank, uint64_t address,
                           const uint64_t *sizes, const uint64_t *strides, const uint32_t *box,
                           const uint32_t *, int, int swizzle, int, int) {
  return attempt([&] {
    TensorLayout layout = {address, {1u << type},     rank,
                           {},      uint16_t(box[1]), uint16_t(box[0] << type)};
    std::copy_n(sizes, rank, layout.sizes);
    std::copy_n(strides, rank - 1, layout.strides + 1);
    require(address % 16 == 0 && strides[0] % 16 == 0, "a tensor that is not aligned to 16 bytes");
    require(swizzle >= 2 && layout.boxBytes == 16 << swizzle,
            "a box whose rows are not the swizzle's");
    require(box[1] >= 1 && box[1] <= 256, "a box of more than 256 rows");
    static_assert(sizeof layout <= sizeof *map);
    std::memcpy(map, &layout, sizeof layout);
  });
}

int cuTensorMapEncodeIm2col(lh::cuda::TensorMap *map, int type, uint32_t rank, uint64_t address,
                            const uint64_t *sizes, const uint64_t *strides, const int *lower,
                            const int *upper, uint32_t channels, uint32_t pixels,
                            const uint32_t *steps, int, int swizzle, int, int) {
  const uint32_t box[] = {channels, pixels};
  if (int result = cuTensorMapEncodeTiled(map, type, rank, address, sizes, strides, box, steps, 0,
                                          swizzle, 0, 0))
    return result;
  return attempt([&] {
    require(rank >= 3 && rank <= 5, "windows of fewer than 1 or more than 3 axes");
    TensorLayout layout = {};
    std::memcpy(&layout, map, sizeof layout);
    int limit = 1 << (16 / (rank - 2) - 1);
    for (uint32_t axis = 0; axis < rank - 2; ++axis) {
      layout.first[axis] = lower[axis];
      layout.last[axis] = int(sizes[axis + 1]) - 1 + upper[axis];
      layout.steps[axis] = steps[axis + 1];
      require(std::min(lower[axis], upper[axis]) >= -limit &&
                  std::max(lower[axis], upper[axis]) < limit,
              "a corner that is out of range");
      require(layout.first[axis] <= layout.last[axis], "an empty bounding box");
      require(steps[axis + 1] >= 1 && steps[axis + 1] <= 8, "a stride of more than 8");
    }
    std::memcpy(map, &layout, sizeof layout);
  });
}

int cuLaunchKernelEx(const lh::cuda::LaunchConfig *config, Kernel *kernel, std::byte **arguments,
                     void **) {
  if (capturedLaunches)
    return give(&*capturedLaunches, *capturedLaunches + 1);
  Launch launch = {std::to_array(config->grid),
                   std::to_array(config->block),
                   config->sharedBytes,
                   config->attributeCount > 0,
                   {}};
  for (size_t bytes : kernel->parameterBytes) {
    launch.arguments.emplace_back(*arguments, *arguments + bytes);
    ++arguments;
  }
  return attempt([&] {
    require(currentContext, "a launch without a context");
    run(*kernel, launch, allocations);
  });
}

int cuStreamCreate(Handle *, unsigned) { return success; }
int cuStreamSynchronize(Handle) { return success; }
int cuStreamBeginCapture_v2(Handle, int) { return give(&capturedLaunches, 0); }
int cuStreamEndCapture(Handle, intptr_t *graph) {
  return give(graph, *std::exchange(capturedLaunches, std::nullopt));
}
int cuGraphInstantiateWithFlags(intptr_t *ready, intptr_t graph, uint64_t) {
  return give(ready, graph);
}
int cuGraphUpload(intptr_t, Handle) { return success; }
int cuGraphLaunch(intptr_t launches, Handle) {
  return give(&clockMs, clockMs + launches * launchMs);
}
int cuGraphDestroy(intptr_t) { return success; }
int cuGraphExecDestroy(intptr_t) { return success; }

int cuEventCreate(float **event, unsigned) { return give(event, new float); }
int cuEventRecord(float *event, Handle) { return give(event, clockMs); }
int cuEventElapsedTime(float *ms, const float *start, const float *stop) {
  return give(ms, *stop - *start);
}

} // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
