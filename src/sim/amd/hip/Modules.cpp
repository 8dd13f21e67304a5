// Code objects and launches: by the module calls, and as a program that clang has compiled makes
// them.

#include "sim/amd/Launch.h"
#include "sim/amd/hip/Calls.h"
#include "support/Error.h"
#include "support/Files.h"

#include <cstring>

namespace lh::sim::amd {
namespace {

/// A kernel keeps its code object loaded.
struct Function {
  std::shared_ptr<CodeObject> code;
  const Kernel &kernel;
};

template <typename T>
T takeFrom(const char *&at) {
  T value;
  std::memcpy(&value, std::exchange(at, at + sizeof value), sizeof value);
  return value;
}

/// Clang puts the code objects for several chips in a bundle. Anything else is returned as it is.
const void *unbundled(const void *image) {
  constexpr std::string_view magic = "__CLANG_OFFLOAD_BUNDLE__";
  const auto *start = static_cast<const char *>(image);
  if (std::strncmp(start, "CCOB", 4) == 0)
    unsupported("the code is in a compressed bundle; compile with --no-offload-compress");
  if (std::strncmp(start, magic.data(), magic.size()) != 0)
    return image;
  const char *at = start + magic.size();
  for (auto count = takeFrom<uint64_t>(at); count > 0; --count) {
    auto [offset, size, nameSize] = takeFrom<std::array<uint64_t, 3>>(at);
    std::string_view name(std::exchange(at, at + nameSize), nameSize);
    for (std::string chip : {"gfx942", "gfx950"})
      if (name.find(chip) != name.npos && (settings().chip.empty() || settings().chip == chip))
        return start + offset;
  }
  throw Refusal(Status::NoBinaryForGpu, "the bundle has no code for this chip");
}

std::shared_ptr<CodeObject> loadCode(const void *image, size_t mostBytes = SIZE_MAX) {
  if (!image)
    throw Refusal(Status::InvalidValue, "the image is null");
  try {
    const void *own = unbundled(image);
    auto code = std::make_shared<CodeObject>(CodeObject::fileAt(own).substr(0, mostBytes));
    if (!settings().chip.empty() && settings().chip != nameOf(code->chip))
      throw Refusal(Status::NoBinaryForGpu, "the code is for ", nameOf(code->chip),
                    ", and the device is a ", settings().chip);
    return code;
  } catch (const Fault &fault) {
    report(fault.finding, Severity::Error);
    throw Refusal(Status::InvalidImage);
  }
}

std::shared_ptr<CodeObject> loadFile(const char *path) {
  try {
    std::string file = readFile(path);
    constexpr size_t headerBytes = 64;
    return loadCode((file + std::string(headerBytes, '\0')).data(), file.size());
  } catch (const Error &error) {
    throw Refusal(Status::FileNotFound, error.what());
  }
}

std::shared_ptr<Function> functionIn(const std::shared_ptr<CodeObject> &code,
                                     const std::string &name) {
  if (!code->kernels.contains(name))
    throw Refusal(Status::NotFound, "the module has no kernel '", name, "'");
  return std::make_shared<Function>(Function{code, code->kernels.at(name)});
}

void findGlobal(void **address, size_t *bytes, const CodeObject &code, const std::string &name) {
  if (!code.symbols.contains(name))
    throw Refusal(Status::NotFound, "the module has no variable '", name, "'");
  if (address)
    *address = reinterpret_cast<void *>(code.image->address + code.symbols.at(name).address);
  if (bytes)
    *bytes = code.symbols.at(name).bytes;
}

/// They come one by one, or in `extra` as they lie in memory.
std::vector<std::byte> argumentsOf(const Kernel &kernel, void **each, void **extra) {
  std::vector<std::byte> bytes(kernel.argumentBytes);
  if (extra) {
    std::map<uint64_t, void *> given;
    constexpr uint64_t buffer = 1, size = 2, end = 3;
    for (; *extra && reinterpret_cast<uint64_t>(*extra) != end; extra += 2)
      given[reinterpret_cast<uint64_t>(*extra)] = extra[1];
    if (each || !given[buffer] || !given[size])
      throw Refusal(Status::InvalidValue, "'extra' needs a buffer and its size, and no others");
    std::memcpy(bytes.data(), given[buffer],
                std::min(bytes.size(), *static_cast<size_t *>(given[size])));
    return bytes;
  }
  for (const Argument &argument : kernel.arguments) {
    if (argument.isHidden())
      continue;
    if (!each || !*each)
      throw Refusal(Status::InvalidValue, "'", kernel.name, "' takes more arguments");
    std::memcpy(&bytes[argument.offset], *each++, argument.size);
  }
  return bytes;
}

void requireLaunchable(const Kernel &kernel, const Grid &grid, uint64_t dynamicLdsBytes) {
  uint64_t threads = 1;
  for (size_t axis = 0; axis < 3; ++axis) {
    uint64_t items = uint64_t{grid.groups[axis]} * grid.groupSize[axis];
    if (items == 0 || items > UINT32_MAX)
      throw Refusal(Status::InvalidConfiguration, "a launch has 1 to 2^32 - 1 work-items along an ",
                    "axis, and that of '", kernel.name, "' has ", items);
    threads = std::min<uint64_t>(threads * grid.groupSize[axis], UINT32_MAX);
  }
  if (threads > std::min(kernel.mostThreads, 1024U))
    throw Refusal(Status::InvalidConfiguration, "'", kernel.name, "' is built for at most ",
                  kernel.mostThreads, " threads, and is launched with ", threads);
  uint64_t lds = kernel.descriptor.group_segment_fixed_size + dynamicLdsBytes;
  if (uint32_t most = ldsBytesOf(nameOf(kernel.code->chip)); lds > most)
    throw Refusal(Status::InvalidValue, "'", kernel.name, "' takes ", lds,
                  " bytes of LDS, and there are ", most);
}

void launch(const std::shared_ptr<Function> &function, Grid grid, uint64_t dynamicLdsBytes,
            Handle stream, void **each, void **extra) {
  const Kernel &kernel = function->kernel;
  requireLaunchable(kernel, grid, dynamicLdsBytes);
  submit(stream, {cat("the launch of '", kernel.name, "'"),
                  [=, arguments = argumentsOf(kernel, each, extra)] {
                    return Launch(function->kernel, grid, dynamicLdsBytes, arguments).run();
                  },
                  kernel.name, settings().nanosecondsOfLaunch});
}

/// The code in a program's own file. It is loaded at its first launch.
struct FatBinary {
  const void *image;
  std::shared_ptr<CodeObject> code;
};

/// What the address of a kernel's stub on the host stands for.
struct Stub {
  std::shared_ptr<FatBinary> binary;
  std::string name;
};

std::shared_ptr<Function> functionOfStub(const void *address) {
  if (!objects<Stub>().contains(address))
    throw Refusal(Status::InvalidDeviceFunction, "no kernel is registered for this function");
  const Stub &stub = *get<Stub>(address);
  if (!stub.binary->code)
    stub.binary->code = loadCode(stub.binary->image);
  return functionIn(stub.binary->code, stub.name);
}

/// What stands between <<< and >>>.
struct CallConfiguration {
  Size3 groups, groupSize;
  size_t ldsBytes;
  Handle stream;
};
thread_local std::vector<CallConfiguration> configurations;

} // namespace

// clang-format off
HIP_CALL(hipModuleLoad, (Handle *module, const char *path), out(module) = add(loadFile(&out(path))))
HIP_CALL(hipModuleLoadData, (Handle *module, const void *image), out(module) = add(loadCode(image)))
HIP_CALL(hipModuleLoadDataEx, (Handle *module, const void *image, unsigned, int *, void **),
         out(module) = add(loadCode(image)))
HIP_CALL(hipModuleUnload, (Handle module),
         std::erase_if(objects<Function>(), [&](auto &each) { return each.second->code.get() == module; });
         destroy<CodeObject>(module))
HIP_CALL(hipModuleGetFunction, (Handle *function, Handle module, const char *name),
         out(function) = add(functionIn(get<CodeObject>(module), &out(name))))
HIP_CALL(hipModuleGetGlobal, (void **address, size_t *bytes, Handle module, const char *name),
         findGlobal(address, bytes, *get<CodeObject>(module), &out(name)))
HIP_CALL(hipModuleLaunchKernel,
         (Handle function, unsigned groupsX, unsigned groupsY, unsigned groupsZ, unsigned x, unsigned y,
          unsigned z, unsigned ldsBytes, Handle stream, void **each, void **extra),
         launch(get<Function>(function), {{groupsX, groupsY, groupsZ}, {x, y, z}}, ldsBytes, stream, each, extra))
HIP_CALL(hipLaunchKernel,
         (const void *stub, Size3 groups, Size3 groupSize, void **each, size_t ldsBytes, Handle stream),
         launch(functionOfStub(stub), {groups, groupSize}, ldsBytes, stream, each, nullptr))
HIP_CALL(hipFuncSetAttribute, (const void *, int, int))
// clang-format on

// A program that clang has compiled calls these names.
#pragma clang diagnostic ignored "-Wreserved-identifier"
// NOLINTBEGIN(readability-identifier-naming)
extern "C" Handle __hipRegisterFatBinary(const void *const *wrapper) {
  Handle binary = nullptr;
  guard(__func__, [&] { binary = add(std::make_shared<FatBinary>(FatBinary{wrapper[1]})); });
  return binary;
}

extern "C" void __hipRegisterFunction(Handle binary, const void *stub, char *, const char *name) {
  guard(__func__, [&] {
    objects<Stub>()[stub] = std::make_shared<Stub>(Stub{get<FatBinary>(binary), name});
  });
}

extern "C" void __hipRegisterVar() {}
extern "C" void __hipUnregisterFatBinary() {}

extern "C" Status __hipPushCallConfiguration(Size3 groups, Size3 groupSize, size_t ldsBytes,
                                             Handle stream) {
  configurations.push_back({groups, groupSize, ldsBytes, stream});
  return Status::Success;
}

extern "C" Status __hipPopCallConfiguration(Size3 *groups, Size3 *groupSize, size_t *ldsBytes,
                                            Handle *stream) {
  if (configurations.empty())
    return Status::InvalidConfiguration;
  *groups = configurations.back().groups;
  *groupSize = configurations.back().groupSize;
  *ldsBytes = configurations.back().ldsBytes;
  *stream = configurations.back().stream;
  configurations.pop_back();
  return Status::Success;
}
// NOLINTEND(readability-identifier-naming)

} // namespace lh::sim::amd
