#include "runtime/cuda/CudaLauncher.h"

#include "runtime/cuda/CudaDevice.h"
#include "runtime/cuda/Stream.h"

namespace lh::cuda {
namespace {

Handle currentContext() {
  Handle context = nullptr;
  driver().cuCtxGetCurrent(&context);
  return context;
}

/// While it lives, the thread's calls go to that context.
class InContext {
public:
  explicit InContext(Handle context) : before(currentContext()), changed(before != context) {
    if (changed)
      driver().cuCtxSetCurrent(context);
  }
  InContext(const InContext &) = delete;
  ~InContext() {
    if (changed)
      driver().cuCtxSetCurrent(before);
  }

private:
  Handle before;
  bool changed;
};

/// An argument that is passed as a tensor map.
struct BoxedArgument {
  size_t index, rank;
  int elementBytes;
  const bundle::Argument &argument;
};

constexpr size_t maxMapRank = 5, maxTensorMaps = 32, maxKernelArguments = 512;

/// Row-major and dense, in boxes whose rows are swizzled over their width.
void encode(TensorMap &map, const BoxedArgument &boxed, uint64_t address, const int64_t *shape) {
  constexpr int swizzle64 = 2, swizzle128 = 3, promoteTo256 = 3;
  const std::vector<int64_t> &box = boxed.argument.box;
  int swizzle = box[1] * boxed.elementBytes == 64 ? swizzle64 : swizzle128;
  // The types 0, 1 and 2 are unsigned integers of 1, 2 and 4 bytes.
  int type = boxed.elementBytes / 2;
  std::array<uint64_t, maxMapRank> sizes = {}, strides = {};
  uint64_t stride = boxed.elementBytes;
  for (size_t i = 0; i < boxed.rank; ++i) {
    sizes[i] = shape[boxed.rank - 1 - i];
    strides[i] = stride *= sizes[i];
  }
  std::array<uint32_t, maxMapRank> steps = {1, 1, 1, 1, 1}, sides = steps;
  if (const std::optional<bundle::WindowMap> &windows = boxed.argument.windows) {
    std::array<int, maxMapRank> lower = {}, upper = {};
    std::ranges::reverse_copy(windows->lower, lower.begin());
    std::ranges::reverse_copy(windows->upper, upper.begin());
    std::ranges::reverse_copy(windows->strides, steps.begin() + 1);
    CU(cuTensorMapEncodeIm2col, &map, type, boxed.rank, address, sizes.data(), strides.data(),
       lower.data(), upper.data(), box[1], box[0], steps.data(), 0, swizzle, promoteTo256, 0);
    return;
  }
  sides[0] = box[1];
  sides[1] = box[0];
  CU(cuTensorMapEncodeTiled, &map, type, boxed.rank, address, sizes.data(), strides.data(),
     sides.data(), steps.data(), 0, swizzle, promoteTo256, 0);
}

class CudaEntry final : public Entry {
public:
  CudaEntry(Handle context, Handle function, const bundle::Program &program,
            const bundle::Launch &launch)
      : context(context), function(function), launch(launch) {
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
      const bundle::Argument &argument = launch.arguments[i];
      if (argument.box.empty())
        continue;
      const TensorSpec &tensor = program.buffers[program.bufferIndex(argument.buffer)].tensor;
      size_t rank = argument.shape.empty() ? tensor.shape.size() : argument.shape.size();
      if (rank > maxMapRank)
        throw BuildError(cat("a tensor map has at most ", maxMapRank, " dimensions"));
      if (argument.windows && argument.windows->strides.size() + 2 != rank)
        throw BuildError("a tensor map's windows need an entry for each inner dimension");
      boxed.push_back({i, rank, bytesOf(tensor.type), argument});
    }
    if (boxed.size() > maxTensorMaps || launch.arguments.size() > maxKernelArguments)
      throw BuildError(cat("a launch takes at most ", maxKernelArguments, " arguments and ",
                           maxTensorMaps, " tensor maps"));
  }

  void start(const Dispatch &dispatch, void *queue) const override {
    InContext guard(context);
    void *pointers[maxKernelArguments];
    for (size_t i = 0; i < dispatch.words.size(); ++i)
      pointers[i] = const_cast<uint64_t *>(&dispatch.words[i]);
    TensorMap maps[maxTensorMaps];
    const int64_t *shape = dispatch.boxedShapes.data();
    for (size_t i = 0; i < boxed.size(); ++i) {
      encode(maps[i], boxed[i], dispatch.words[boxed[i].index], shape);
      pointers[boxed[i].index] = &maps[i];
      shape += boxed[i].rank;
    }
    constexpr int programmaticSerialization = 6;
    LaunchAttribute early = {programmaticSerialization, {1}};
    LaunchConfig config = {{}, {}, unsigned(launch.sharedBytes), queue, &early, launch.earlyStart};
    std::ranges::copy(dispatch.grid, config.grid);
    std::ranges::copy(launch.block, config.block);
    CU(cuLaunchKernelEx, &config, function, pointers, nullptr);
  }

private:
  Handle context, function;
  const bundle::Launch &launch;
  std::vector<BoxedArgument> boxed;
};

class MemoryInContext final : public Memory {
public:
  MemoryInContext(Handle context, uint64_t bytes) : context(context) {
    InContext guard(context);
    memory.emplace(bytes);
  }
  ~MemoryInContext() override {
    InContext guard(context);
    memory.reset();
  }

  uint64_t address() const override { return memory->address(); }
  void upload(uint64_t offset, std::span<const std::byte> bytes) override {
    InContext guard(context);
    memory->upload(offset, bytes);
  }
  void download(uint64_t offset, std::span<std::byte> bytes) override {
    InContext guard(context);
    memory->download(offset, bytes);
  }

private:
  Handle context;
  std::optional<DeviceMemory> memory;
};

class CudaLauncher final : public Launcher {
public:
  explicit CudaLauncher(Handle context) : context(context) {}
  ~CudaLauncher() override {
    InContext guard(context);
    modules.clear();
  }

  std::unique_ptr<Entry> load(const bundle::Program &program,
                              const bundle::Launch &launch) override {
    InContext guard(context);
    if (!modules.contains(launch.file))
      modules.emplace(launch.file, build(program.files.at(launch.file)));
    Handle function = nullptr;
    if (driver().cuModuleGetFunction(&function, modules.at(launch.file).get(),
                                     launch.entry.c_str()) != 0)
      throw BuildError(cat("the module has no kernel '", launch.entry, "'"));
    constexpr int maxDynamicSharedBytes = 8;
    CU(cuFuncSetAttribute, function, maxDynamicSharedBytes, launch.sharedBytes);
    return std::make_unique<CudaEntry>(context, function, program, launch);
  }

  std::unique_ptr<Memory> allocate(uint64_t bytes) override {
    return std::make_unique<MemoryInContext>(context, bytes);
  }

private:
  using Module = std::unique_ptr<void, int (*)(Handle)>;

  static Module build(const std::string &ptx) {
    std::string log(1 << 14, '\0');
    int options[] = {5, 6}; // the buffer for errors, and its size
    void *values[] = {log.data(), reinterpret_cast<void *>(log.size() - 1)};
    Handle module = nullptr;
    if (int result = driver().cuModuleLoadDataEx(&module, ptx.c_str(), 2, options, values))
      throw BuildError(cat("cuModuleLoadDataEx failed with ", describe(result), ": ",
                           log.substr(0, log.find('\0'))));
    return {module, driver().cuModuleUnload};
  }

  Handle context;
  std::map<std::string, Module> modules;
};

} // namespace

std::unique_ptr<Launcher> launcherInCurrentContext() {
  return std::make_unique<CudaLauncher>(currentContext());
}

std::unique_ptr<Launcher> openLauncher(const CallersDevice &device) {
  Handle context = currentContext();
  int current = 0;
  if (context)
    CU(cuCtxGetDevice, &current);
  size_t index = device.index.value_or(current);
  int handle = capableDevice(index);
  if (!context || handle != current)
    CU(cuDevicePrimaryCtxRetain, &context, handle);
  return std::make_unique<CudaLauncher>(context);
}

} // namespace lh::cuda
