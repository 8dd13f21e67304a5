#include "runtime/xe/LevelZero.h"

#include "runtime/Device.h"

namespace lh::xe {

/// The system's loader suits its drivers; the archive carries one for where there is none.
static std::vector<std::string> loaderNames() {
  std::string named = environment("LH_ZE_LOADER");
  fs::path carried = privateFolder() / "libze_loader.so.1";
  if (std::error_code ignored; named.empty() && fs::exists(carried, ignored))
    return {carried.filename(), carried};
  return {named.empty() ? carried.filename().string() : named};
}

LevelZero::LevelZero() : library(loaderNames()) {
  if (!library)
    throw Error(ExitCode::Missing,
                cat("the Level Zero loader is missing (", library.problem,
                    "); install it with 'apt install libze1', or name one in LH_ZE_LOADER. "
                    "A card and the simulator both need it"));
#define LH_LOAD(name)                                                                              \
  name = library.require<decltype(::name)>(#name); // NOLINT(bugprone-macro-parentheses)
  LH_LEVEL_ZERO_CALLS(LH_LOAD)
#undef LH_LOAD
}

const LevelZero &levelZero() {
  static const LevelZero loader;
  return loader;
}

std::string describe(ze_result_t result) {
  switch (result) {
#define LH_NAME(name)                                                                              \
  case ZE_RESULT_##name:                                                                           \
    return "ZE_RESULT_" #name;
    LH_NAME(NOT_READY)
    LH_NAME(ERROR_DEVICE_LOST)
    LH_NAME(ERROR_OUT_OF_HOST_MEMORY)
    LH_NAME(ERROR_OUT_OF_DEVICE_MEMORY)
    LH_NAME(ERROR_MODULE_BUILD_FAILURE)
    LH_NAME(ERROR_MODULE_LINK_FAILURE)
    LH_NAME(ERROR_INVALID_MODULE_UNLINKED)
    LH_NAME(ERROR_INSUFFICIENT_PERMISSIONS)
    LH_NAME(ERROR_DEPENDENCY_UNAVAILABLE)
    LH_NAME(ERROR_UNINITIALIZED)
    LH_NAME(ERROR_UNSUPPORTED_FEATURE)
    LH_NAME(ERROR_UNSUPPORTED_SIZE)
    LH_NAME(ERROR_INVALID_ARGUMENT)
    LH_NAME(ERROR_INVALID_NULL_HANDLE)
    LH_NAME(ERROR_INVALID_NULL_POINTER)
    LH_NAME(ERROR_INVALID_ENUMERATION)
    LH_NAME(ERROR_INVALID_KERNEL_NAME)
    LH_NAME(ERROR_INVALID_GROUP_SIZE_DIMENSION)
    LH_NAME(ERROR_INVALID_KERNEL_ARGUMENT_INDEX)
    LH_NAME(ERROR_INVALID_KERNEL_ARGUMENT_SIZE)
#undef LH_NAME
  default:
    return cat("Level Zero result 0x", std::hex, static_cast<uint32_t>(result));
  }
}

void check(ze_result_t result, const char *call) {
  if (result != ZE_RESULT_SUCCESS)
    throw DeviceError(cat(call, " failed with ", describe(result)));
}

} // namespace lh::xe
