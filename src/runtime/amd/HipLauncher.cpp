#include "runtime/amd/HipLauncher.h"

namespace lh::amd {
namespace {

/// While it lives, the thread's calls go to that device.
class OnDevice {
public:
  explicit OnDevice(const Adapter &adapter) : adapter(adapter), before(adapter.number) {
    adapter.runtime.hipGetDevice(&before);
    if (before != adapter.number)
      adapter.runtime.hipSetDevice(adapter.number);
  }
  OnDevice(const OnDevice &) = delete;
  ~OnDevice() {
    if (before != adapter.number)
      adapter.runtime.hipSetDevice(before);
  }

private:
  const Adapter &adapter;
  int before;
};

class HipMemory final : public Memory {
public:
  HipMemory(const Adapter &adapter, uint64_t bytes) : adapter(adapter) {
    OnDevice guard(adapter);
    HIP(adapter.runtime, hipMalloc, &start, bytes);
  }
  HipMemory(const HipMemory &) = delete;
  ~HipMemory() override { adapter.runtime.hipFree(start); }

  uint64_t address() const override { return reinterpret_cast<uint64_t>(start); }
  void upload(uint64_t offset, std::span<const std::byte> bytes) override {
    OnDevice guard(adapter);
    HIP(adapter.runtime, hipMemcpyHtoD, at(offset), bytes.data(), bytes.size());
    HIP(adapter.runtime, hipDeviceSynchronize); // the copy may return once the bytes are staged
  }
  void download(uint64_t offset, std::span<std::byte> bytes) override {
    OnDevice guard(adapter);
    HIP(adapter.runtime, hipMemcpyDtoH, bytes.data(), at(offset), bytes.size());
  }

private:
  void *at(uint64_t offset) const { return static_cast<std::byte *>(start) + offset; }

  const Adapter &adapter;
  void *start = nullptr;
};

constexpr size_t mostArguments = 512;

class HipEntry final : public Entry {
public:
  HipEntry(const Adapter &adapter, Handle function, const bundle::Launch &launch)
      : adapter(adapter), function(function), launch(launch) {
    if (launch.arguments.size() > mostArguments)
      throw BuildError(cat("a launch takes at most ", mostArguments, " arguments"));
  }

  void start(const Dispatch &dispatch, void *queue) const override {
    OnDevice guard(adapter);
    void *pointers[mostArguments + 1];
    for (size_t i = 0; i < dispatch.words.size(); ++i)
      pointers[i] = const_cast<uint64_t *>(&dispatch.words[i]);
    pointers[dispatch.words.size()] = nullptr;
    HIP(adapter.runtime, hipModuleLaunchKernel, function, dispatch.grid[0], dispatch.grid[1],
        dispatch.grid[2], launch.block[0], launch.block[1], launch.block[2], launch.sharedBytes,
        queue, pointers, nullptr);
  }

private:
  const Adapter &adapter;
  Handle function;
  const bundle::Launch &launch;
};

class HipLauncher final : public Launcher {
public:
  explicit HipLauncher(Adapter adapter) : adapter(std::move(adapter)) {}

  std::unique_ptr<Entry> load(const bundle::Program &program,
                              const bundle::Launch &launch) override {
    OnDevice guard(adapter);
    if (!modules.contains(launch.file))
      modules.emplace(launch.file, build(program.files.at(launch.file)));
    Handle function = nullptr;
    if (adapter.runtime.hipModuleGetFunction(&function, modules.at(launch.file).get(),
                                             launch.entry.c_str()) != hip::Status::Success)
      throw BuildError(cat("the module has no kernel '", launch.entry, "'"));
    return std::make_unique<HipEntry>(adapter, function, launch);
  }

  std::unique_ptr<Memory> allocate(uint64_t bytes) override {
    return std::make_unique<HipMemory>(adapter, bytes);
  }

private:
  using Module = std::unique_ptr<void, hip::Status (*)(Handle)>;

  Module build(const std::string &code) const {
    Handle module = nullptr;
    hip::Status status = adapter.runtime.hipModuleLoadData(&module, code.data());
    if (status == hip::Status::Success)
      return {module, adapter.runtime.hipModuleUnload};
    std::string cure = cat("; this device needs code that is built with arch ", adapter.chip);
    throw BuildError(cat("hipModuleLoadData failed with ", adapter.runtime.describe(status),
                         status == hip::Status::NoBinaryForGpu ? cure : ""));
  }

  Adapter adapter;
  std::map<std::string, Module> modules;
};

} // namespace

std::unique_ptr<Launcher> createLauncher(const Adapter &adapter) {
  return std::make_unique<HipLauncher>(adapter);
}

} // namespace lh::amd
