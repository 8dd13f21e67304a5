#include "runtime/xe/Modules.h"

namespace lh::xe {

void XeEntry::start(const Dispatch &dispatch, void *queue) const {
  if (!queue)
    throw Error(ExitCode::BadInput, "on Xe the queue is a command list, and this one is null");
  append(dispatch, static_cast<ze_command_list_handle_t>(queue), nullptr);
}

void XeEntry::append(const Dispatch &dispatch, ze_command_list_handle_t list,
                     ze_event_handle_t signal) const {
  std::scoped_lock lock(arguments);
  for (uint32_t i = 0; i < dispatch.words.size(); ++i)
    ZE(zeKernelSetArgumentValue, kernel.get(), i, launch.arguments[i].bytes, &dispatch.words[i]);
  ze_group_count_t grid = {uint32_t(dispatch.grid[0]), uint32_t(dispatch.grid[1]),
                           uint32_t(dispatch.grid[2])};
  ZE(zeCommandListAppendLaunchKernel, list, kernel.get(), &grid, signal, 0, nullptr);
  ZE(zeCommandListAppendBarrier, list, nullptr, 0, nullptr);
}

[[noreturn]] static void failBuild(ze_result_t result, const std::string &message) {
  if (result == ZE_RESULT_ERROR_DEVICE_LOST)
    throw DeviceError(message);
  throw BuildError(message);
}

Owned<ze_module_handle_t> Modules::build(const bundle::Program &program,
                                         const bundle::Launch &launch) {
  const std::string &spirv = program.files.at(launch.file);
  ze_module_desc_t desc = {ZE_STRUCTURE_TYPE_MODULE_DESC,
                           nullptr,
                           ZE_MODULE_FORMAT_IL_SPIRV,
                           spirv.size(),
                           reinterpret_cast<const uint8_t *>(spirv.data()),
                           launch.buildFlags.c_str()};
  ze_module_handle_t module = nullptr;
  ze_result_t result = ZE_RESULT_SUCCESS;
  auto log = own(levelZero().zeModuleBuildLogDestroy, [&](auto *handle) {
    result = levelZero().zeModuleCreate(context, device, &desc, &module, handle);
  });
  std::string text;
  if (size_t size = 0; log && levelZero().zeModuleBuildLogGetString(log.get(), &size, nullptr) ==
                                  ZE_RESULT_SUCCESS) {
    text.resize(size);
    levelZero().zeModuleBuildLogGetString(log.get(), &size, text.data());
  }
  text = trim(text.substr(0, text.find('\0')));
  if (result != ZE_RESULT_SUCCESS)
    failBuild(result, cat("zeModuleCreate failed with ", describe(result), ": ", text));
  Owned<ze_module_handle_t> owned(module, levelZero().zeModuleDestroy);
  code.addModule(module, text);
  return owned;
}

std::unique_ptr<XeEntry> Modules::entryOf(const bundle::Program &program,
                                          const bundle::Launch &launch) {
  auto built = modules.find({launch.file, launch.buildFlags});
  if (built == modules.end())
    built =
        modules.emplace(std::pair(launch.file, launch.buildFlags), build(program, launch)).first;
  auto kernel = own(levelZero().zeKernelDestroy, [&](auto *handle) {
    ze_kernel_desc_t desc = {ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, launch.entry.c_str()};
    if (ze_result_t result = levelZero().zeKernelCreate(built->second.get(), &desc, handle))
      failBuild(result,
                cat("the driver cannot make kernel '", launch.entry, "': ", describe(result)));
  });
  ZE(zeKernelSetGroupSize, kernel.get(), launch.block[0], launch.block[1], launch.block[2]);
  code.addKernel(kernel.get());
  return std::make_unique<XeEntry>(std::move(kernel), launch);
}

} // namespace lh::xe
