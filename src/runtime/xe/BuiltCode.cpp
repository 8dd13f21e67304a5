#include "runtime/xe/BuiltCode.h"

#include "support/Zebin.h"

namespace lh::xe {

void BuiltCode::addModule(ze_module_handle_t module, const std::string &log) {
  if (!log.empty())
    logs.push_back(log);
  size_t size = 0;
  if (levelZero().zeModuleGetNativeBinary(module, &size, nullptr) != ZE_RESULT_SUCCESS)
    return;
  std::string binary(size, '\0');
  ZE(zeModuleGetNativeBinary, module, &size, reinterpret_cast<uint8_t *>(binary.data()));
  if (std::string hash = hashOfKernelCode(binary); !hash.empty())
    hashes.insert(hash);
}

void BuiltCode::addKernel(ze_kernel_handle_t kernel) {
  // Intel's zex_kernel_register_file_size_exp_t, which an older driver leaves as it is.
  struct {
    uint32_t stype = 0x30012;
    const void *next = nullptr;
    uint32_t size = 0;
  } registerFile;
  ze_kernel_properties_t properties = {ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES, &registerFile};
  if (levelZero().zeKernelGetProperties(kernel, &properties) != ZE_RESULT_SUCCESS) {
    // A validation layer refuses a structure that it does not know.
    properties.pNext = nullptr;
    if (levelZero().zeKernelGetProperties(kernel, &properties) != ZE_RESULT_SUCCESS)
      return;
  }
  spillBytes = std::max(spillBytes.value_or(0), properties.spillMemSize);
  if (registerFile.size > 0)
    registers = std::max(registers.value_or(0), registerFile.size);
}

void BuiltCode::describe(Json &kernel) const {
  const Json &offline = member(kernel, "isa_sha256");
  Json same = offline.is_string() && !hashes.empty() ? Json(hashes.contains(offline)) : Json();
  if (same != true) {
    dropOfflineFigures(kernel);
    kernel.update({{"registers", orNull(registers)}, {"spill_bytes", orNull(spillBytes)}});
  }
  kernel["driver"] = {{"registers", orNull(registers)},
                      {"spill_bytes", orNull(spillBytes)},
                      {"same_as_ocloc", same},
                      {"build_log", logs.empty() ? Json() : Json(join(logs, "\n"))}};
}

void dropOfflineFigures(Json &kernel) {
  if (kernel.is_object())
    for (const char *key : {"registers", "spill_bytes", "main_loop", "isa_for", "isa_sha256"})
      kernel.erase(key);
}

} // namespace lh::xe
