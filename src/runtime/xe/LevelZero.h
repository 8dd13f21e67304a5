#pragma once

#include "runtime/Library.h"

#include <level_zero/ze_api.h>
#include <memory>

// clang-format off
#define LH_LEVEL_ZERO_CALLS(X)                                                                     \
  X(zeInit) X(zeDriverGet) X(zeDriverGetApiVersion) X(zeDriverGetProperties)                       \
  X(zeDriverGetExtensionProperties) X(zeDeviceGet) X(zeDeviceGetProperties)                        \
  X(zeDeviceGetMemoryProperties) X(zeDeviceGetCacheProperties)                                     \
  X(zeDeviceGetCommandQueueGroupProperties) X(zeContextCreate) X(zeContextDestroy)                 \
  X(zeMemAllocDevice) X(zeMemAllocHost) X(zeMemFree) X(zeModuleCreate) X(zeModuleDestroy)          \
  X(zeModuleBuildLogGetString) X(zeModuleBuildLogDestroy) X(zeKernelCreate) X(zeKernelDestroy)     \
  X(zeKernelSetGroupSize) X(zeKernelSetArgumentValue) X(zeEventPoolCreate) X(zeEventPoolDestroy)   \
  X(zeEventCreate) X(zeEventDestroy) X(zeEventHostReset) X(zeEventQueryKernelTimestamp)            \
  X(zeCommandQueueCreate) X(zeCommandQueueDestroy) X(zeCommandQueueExecuteCommandLists)            \
  X(zeCommandQueueSynchronize) X(zeCommandListCreate) X(zeCommandListDestroy)                      \
  X(zeCommandListClose) X(zeCommandListReset) X(zeCommandListAppendBarrier)                        \
  X(zeCommandListAppendMemoryCopy) X(zeCommandListAppendLaunchKernel)                              \
  X(zeModuleGetNativeBinary) X(zeKernelGetProperties) X(zeDriverGetExtensionFunctionAddress)
// clang-format on

namespace lh::xe {

/// The Level Zero loader.
struct LevelZero {
  LevelZero();
  Library library;
#define LH_DECLARE(name) decltype(::name) *name = nullptr; // NOLINT(bugprone-macro-parentheses)
  LH_LEVEL_ZERO_CALLS(LH_DECLARE)
#undef LH_DECLARE
};

/// Opens $LH_ZE_LOADER, or else the system's, at the first call. Throws `Error` if it is missing.
const LevelZero &levelZero();

std::string describe(ze_result_t result);
/// Throws `DeviceError` unless `result` is success.
void check(ze_result_t result, const char *call);

#define ZE(call, ...) ::lh::xe::check(::lh::xe::levelZero().call(__VA_ARGS__), #call)

/// A handle, with the call that destroys it.
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, ze_result_t (*)(Handle)>;

/// Calls `create` with the handle to fill, and owns the result.
template <typename Handle, typename Create>
Owned<Handle> own(ze_result_t (*destroy)(Handle), Create create) {
  Handle handle = nullptr;
  create(&handle);
  return {handle, destroy};
}

/// The two-call idiom: the count first, then the items.
template <typename Item, typename Query>
std::vector<Item> queryAll(Item blank, Query query) {
  uint32_t count = 0;
  query(&count, static_cast<Item *>(nullptr));
  std::vector<Item> items(count, blank);
  if (count > 0)
    query(&count, items.data());
  items.resize(count);
  return items;
}

} // namespace lh::xe
