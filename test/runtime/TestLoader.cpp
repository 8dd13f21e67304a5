// The Level Zero loader, with the answers that only Intel's driver gives. LH_ZE_LOADER names it,
// and every other call is found in the real loader that it is linked to. Each answer comes from a
// variable LH_TEST_*.

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <level_zero/ze_api.h>
#include <string>

static std::string setting(const std::string &name) {
  const char *value = std::getenv(("LH_TEST_" + name).c_str());
  return value ? value : "";
}

static ze_result_t hand(const std::string &text, size_t *size, void *into) {
  if (into)
    text.copy(static_cast<char *>(into), *size);
  else
    *size = text.size();
  return ZE_RESULT_SUCCESS;
}

static ze_result_t versionString(ze_driver_handle_t, char *text, size_t *size) {
  return hand(setting("VERSION"), size, text);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ze_result_t zeDriverGetExtensionFunctionAddress(ze_driver_handle_t, const char *name, void **to) {
  if (std::strcmp(name, "zeIntelGetDriverVersionString") != 0)
    return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  *to = reinterpret_cast<void *>(versionString);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleBuildLogGetString(ze_module_build_log_handle_t, size_t *size, char *text) {
  return hand(setting("BUILD_LOG") + '\0', size, text);
}

ze_result_t zeModuleGetNativeBinary(ze_module_handle_t, size_t *size, uint8_t *bytes) {
  std::ifstream file(setting("BINARY"), std::ios::binary);
  return hand({std::istreambuf_iterator<char>(file), {}}, size, bytes);
}

ze_result_t zeKernelGetProperties(ze_kernel_handle_t, ze_kernel_properties_t *properties) {
  struct RegisterFile {
    uint32_t stype;
    const void *next;
    uint32_t size;
  };
  properties->spillMemSize = std::stoul("0" + setting("SPILL_BYTES"));
  if (auto *file = static_cast<RegisterFile *>(properties->pNext); file && file->stype == 0x30012)
    file->size = std::stoul("0" + setting("REGISTERS"));
  return ZE_RESULT_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
