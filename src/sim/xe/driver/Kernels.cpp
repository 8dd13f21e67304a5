// Modules, their logs, and kernels.

#include "sim/xe/driver/Kernels.h"

#include "sim/Report.h"
#include "sim/xe/Launch.h"
#include "sim/xe/Module.h"

#include <cstring>

namespace lh::sim::xe {
namespace {

struct LoadedModule {
  std::string binary;
  Module module;
};

struct BuildLog {
  std::string text;
};

struct KernelCall {
  std::shared_ptr<LoadedModule> owner;
  const Kernel *kernel;
  std::vector<std::optional<ArgumentValue>> arguments;
  Size3 groupSize = {}, offset = {};
  ze_kernel_indirect_access_flags_t indirectAccess = 0;
};

void moduleCreate(ze_context_handle_t, ze_device_handle_t, const ze_module_desc_t *desc,
                  ze_module_handle_t *module, ze_module_build_log_handle_t *log) {
  Specialiser specialiser = [constants = desc->pConstants](uint32_t id, uint32_t bytes) {
    std::optional<uint64_t> value;
    for (uint32_t i = 0; constants && i < constants->numConstants; ++i)
      if (constants->pConstantIds[i] == id)
        std::memcpy(&value.emplace(0), constants->pConstantValues[i], bytes);
    return value;
  };
  std::string problem;
  try {
    std::string_view binary(reinterpret_cast<const char *>(desc->pInputModule), desc->inputSize);
    create(module, std::shared_ptr<LoadedModule>(new LoadedModule{
                       std::string(binary),
                       {binary, desc->pBuildFlags ? desc->pBuildFlags : "", specialiser}}));
  } catch (const Fault &error) {
    problem = cat("xesim: ", error.what());
    if (!log || !options().reportFile.empty())
      report(error.finding, Severity::Error);
  }
  if (log)
    create(log, std::make_shared<BuildLog>(BuildLog{problem}));
  if (!problem.empty())
    throw Refusal(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
}

void logGetString(ze_module_build_log_handle_t log, size_t *size, char *text) {
  answerText(get<BuildLog>(log)->text, size, text);
}

/// The simulator's own form of a module is what it was given.
void moduleGetBinary(ze_module_handle_t module, size_t *size, uint8_t *bytes) {
  const std::string &binary = get<LoadedModule>(module)->binary;
  if (bytes)
    std::ranges::copy(binary, bytes);
  *size = binary.size();
}

void moduleGetKernelNames(ze_module_handle_t module, uint32_t *count, const char **names) {
  const auto &kernels = get<LoadedModule>(module)->module.kernels;
  answerList(count, names, kernels.size(), [&](const char *&name, uint32_t i) {
    name = std::next(kernels.begin(), i)->first.c_str();
  });
}

void moduleGetProperties(ze_module_handle_t module, ze_module_properties_t *properties) {
  get<LoadedModule>(module);
  properties->flags = 0;
}

void moduleGetGlobal(ze_module_handle_t module, const char *name, size_t *size, void **pointer) {
  const auto &exported = get<LoadedModule>(module)->module.exported;
  if (!exported.contains(name))
    throw Refusal(ZE_RESULT_ERROR_INVALID_GLOBAL_NAME, "the module exports no variable '", name,
                  "'");
  if (size)
    *size = exported.at(name)->size;
  if (pointer)
    *pointer = reinterpret_cast<void *>(exported.at(name)->address);
}

void kernelCreate(ze_module_handle_t handle, const ze_kernel_desc_t *desc,
                  ze_kernel_handle_t *kernel) {
  const auto &owner = get<LoadedModule>(handle);
  auto found = owner->module.kernels.find(desc->pKernelName);
  if (found == owner->module.kernels.end())
    throw Refusal(ZE_RESULT_ERROR_INVALID_KERNEL_NAME, "the module has no kernel '",
                  desc->pKernelName, "'");
  KernelCall call{owner, &found->second};
  call.arguments.resize(found->second.program.arguments.size());
  create(kernel, std::make_shared<KernelCall>(call));
}

void kernelSetGroupSize(ze_kernel_handle_t handle, uint32_t x, uint32_t y, uint32_t z) {
  KernelCall &call = *get<KernelCall>(handle);
  const Size3 &required = call.kernel->entry.groupSize, size = {x, y, z};
  if (double threads = 1.0 * x * y * z; threads < 1 || threads > call.kernel->maxGroupSize)
    throw Refusal(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION,
                  "with these registers a workgroup has 1 to ", call.kernel->maxGroupSize,
                  " threads, not ", threads);
  if (required[0] && size != required)
    throw Refusal(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION,
                  "the kernel requires a workgroup of ", join(required, "x"), ", not ",
                  join(size, "x"));
  call.groupSize = size;
}

/// The largest sizes that divide the whole, the first axis first.
void kernelSuggestGroupSize(ze_kernel_handle_t handle, uint32_t wholeX, uint32_t wholeY,
                            uint32_t wholeZ, uint32_t *x, uint32_t *y, uint32_t *z) {
  const Kernel &kernel = *get<KernelCall>(handle)->kernel;
  Size3 whole = {wholeX, wholeY, wholeZ}, size = kernel.entry.groupSize;
  uint32_t room = kernel.maxGroupSize;
  for (size_t axis = 0; axis < 3 && kernel.entry.groupSize[0] == 0; ++axis) {
    size[axis] = std::clamp(whole[axis], 1U, room);
    while (whole[axis] % size[axis] != 0)
      --size[axis];
    room /= size[axis];
  }
  std::tie(*x, *y, *z) = std::tuple_cat(size);
}

void kernelSetArgument(ze_kernel_handle_t handle, uint32_t index, size_t size, const void *value) {
  KernelCall &call = *get<KernelCall>(handle);
  if (index >= call.arguments.size())
    throw Refusal(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX, "the kernel has ",
                  call.arguments.size(), " arguments");
  const Argument &argument = call.kernel->program.arguments[index];
  if (argument.kind == Argument::Kind::LocalMemory) {
    if (value)
      throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT, "argument ", index,
                    " is local memory, which takes a size and no value");
    call.arguments[index] = {{}, size};
    return;
  }
  if (size != argument.bytes) {
    std::string cause = cat("argument ", index, " has ", argument.bytes, " bytes, not ", size);
    if (size < argument.bytes)
      throw Refusal(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE, cause);
    // MLIR's runtime gives every argument the size of a pointer, and Intel's driver takes it.
    breach({.problem = Problem::Usage, .cause = cause, .kernel = call.kernel->program.name}, cause);
  }
  std::vector<std::byte> bytes(argument.bytes);
  if (value)
    std::memcpy(bytes.data(), value, bytes.size());
  call.arguments[index] = {bytes};
}

void kernelGetProperties(ze_kernel_handle_t handle, ze_kernel_properties_t *properties) {
  const Kernel &kernel = *get<KernelCall>(handle)->kernel;
  auto lanes = static_cast<uint32_t>(kernel.program.lanes);
  *properties = {.stype = properties->stype,
                 .pNext = properties->pNext,
                 .numKernelArgs = static_cast<uint32_t>(kernel.program.arguments.size()),
                 .requiredGroupSizeX = kernel.entry.groupSize[0],
                 .requiredGroupSizeY = kernel.entry.groupSize[1],
                 .requiredGroupSizeZ = kernel.entry.groupSize[2],
                 .requiredSubgroupSize = kernel.entry.subgroupSize,
                 .maxSubgroupSize = lanes,
                 .maxNumSubgroups = kernel.maxGroupSize / lanes,
                 .localMemSize = static_cast<uint32_t>(kernel.localBytes())};
}

void kernelGetName(ze_kernel_handle_t handle, size_t *size, char *name) {
  answerText(get<KernelCall>(handle)->kernel->program.name, size, name);
}

void kernelSetIndirectAccess(ze_kernel_handle_t handle, ze_kernel_indirect_access_flags_t flags) {
  get<KernelCall>(handle)->indirectAccess = flags;
}

void kernelGetIndirectAccess(ze_kernel_handle_t handle, ze_kernel_indirect_access_flags_t *flags) {
  *flags = get<KernelCall>(handle)->indirectAccess;
}

void kernelSetOffset(ze_kernel_handle_t handle, uint32_t x, uint32_t y, uint32_t z) {
  get<KernelCall>(handle)->offset = {x, y, z};
}

void checkBufferSizes(const Kernel &kernel, const Launch &launch) {
  for (size_t i = 0; i < launch.arguments.size() && !kernel.allowsHugeBuffers; ++i)
    if (auto buffer = allocationAt(launch.pointerIn(i));
        buffer && buffer->size >= uint64_t{1} << 32)
      throw Fault({.problem = Problem::Usage,
                   .cause = cat("argument ", i, " has 4 GiB or more, which needs the build flag ",
                                "-ze-opt-greater-than-4GB-buffer-required"),
                   .kernel = kernel.program.name});
}

} // namespace

Command launchCommand(ze_kernel_handle_t handle, std::function<Size3()> groups) {
  KernelCall call = *get<KernelCall>(handle);
  const std::string &name = call.kernel->program.name;
  std::vector<ArgumentValue> arguments;
  uint64_t localBytes = call.kernel->localBytes();
  for (const std::optional<ArgumentValue> &argument : call.arguments) {
    if (!argument)
      throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT, "argument ", arguments.size(), " of '", name,
                    "' is not set");
    arguments.push_back(*argument);
    localBytes += std::min<uint64_t>(argument->localBytes, UINT32_MAX);
  }
  if (localBytes > mostLocalBytes)
    throw Refusal(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, "'", name, "' needs ", localBytes,
                  " bytes of local memory, and there are ", mostLocalBytes);
  if (call.groupSize[0] == 0)
    throw Refusal(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION,
                  "the kernel's group size is not set");
  auto run = [=, groups = std::move(groups)] {
    Launch launch(call.kernel->program, {groups(), call.groupSize, call.offset}, arguments);
    checkBufferSizes(*call.kernel, launch);
    return launch.run();
  };
  return {cat("the launch of '", name, "'"), run, name,
          settings().ticksOfLaunch(Grid{{}, call.groupSize}.items())};
}

// clang-format off
TABLE(Module, module,
      ENTRY(Module, Create, moduleCreate);
      ENTRY(Module, Destroy, destroy<LoadedModule>);
      ENTRY(Module, GetNativeBinary, moduleGetBinary);
      ENTRY(Module, GetKernelNames, moduleGetKernelNames);
      ENTRY(Module, GetProperties, moduleGetProperties);
      ENTRY(Module, GetGlobalPointer, moduleGetGlobal))
TABLE(ModuleBuildLog, module_build_log,
      ENTRY(ModuleBuildLog, GetString, logGetString);
      ENTRY(ModuleBuildLog, Destroy, destroy<BuildLog>))
TABLE(Kernel, kernel,
      ENTRY(Kernel, Create, kernelCreate);
      ENTRY(Kernel, Destroy, destroy<KernelCall>);
      ENTRY(Kernel, SetGroupSize, kernelSetGroupSize);
      ENTRY(Kernel, SuggestGroupSize, kernelSuggestGroupSize);
      ENTRY(Kernel, SetArgumentValue, kernelSetArgument);
      ENTRY(Kernel, SetCacheConfig, accept);
      ENTRY(Kernel, SetIndirectAccess, kernelSetIndirectAccess);
      ENTRY(Kernel, GetIndirectAccess, kernelGetIndirectAccess);
      ENTRY(Kernel, GetProperties, kernelGetProperties);
      ENTRY(Kernel, GetName, kernelGetName))
TABLE(KernelExp, kernel_exp, ENTRY(Kernel, SetGlobalOffsetExp, kernelSetOffset))
// clang-format on

} // namespace lh::sim::xe
