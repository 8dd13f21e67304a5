#include "runtime/cuda/CudaDevice.h"

#include "runtime/Pci.h"
#include "runtime/cuda/CublasLt.h"

#include <cstring>

namespace lh::cuda {
namespace {

constexpr int64_t nvidiaVendorId = 0x10DE;

/// Row-major and dense, in boxes whose rows are swizzled over 128 bytes.
TensorMap tensorMapOf(TensorSpec tensor, uint64_t address, const bundle::Argument &argument) {
  const std::vector<int64_t> &box = argument.box;
  if (!argument.shape.empty())
    tensor = Declaration{tensor.name, tensor.type, argument.shape}.at({});
  constexpr int swizzle128 = 3, promoteTo256 = 3;
  std::vector<uint64_t> sizes(tensor.shape.rbegin(), tensor.shape.rend()), strides;
  uint64_t stride = bytesOf(tensor.type);
  for (uint64_t size : sizes)
    strides.push_back(stride *= size);
  std::vector<uint32_t> steps(std::max<size_t>(sizes.size(), 2), 1), sides = steps;
  sides[0] = box[1];
  sides[1] = box[0];
  TensorMap map;
  // The types 0, 1 and 2 are unsigned integers of 1, 2 and 4 bytes.
  CU(cuTensorMapEncodeTiled, &map, bytesOf(tensor.type) / 2, sizes.size(), address, sizes.data(),
     strides.data(), sides.data(), steps.data(), 0, swizzle128, promoteTo256, 0);
  return map;
}

class Kernels final : public StreamWork {
public:
  Kernels(const Stream &stream, const bundle::Program &program)
      : StreamWork(stream), program(program) {
    for (const bundle::Launch &launch : program.launches) {
      if (!modules.contains(launch.file))
        modules.emplace(launch.file, build(program.files.at(launch.file)));
      constexpr int maxDynamicSharedBytes = 8;
      Handle &function = functions.emplace_back();
      if (driver().cuModuleGetFunction(&function, modules.at(launch.file).get(),
                                       launch.entry.c_str()) != 0)
        throw BuildError(cat("the module has no kernel '", launch.entry, "'"));
      CU(cuFuncSetAttribute, function, maxDynamicSharedBytes, launch.sharedBytes);
    }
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

  void enqueue(const Bindings &bindings) override {
    for (size_t i = 0; i < functions.size(); ++i) {
      const bundle::Launch &launch = program.launches[i];
      // Each argument has a slot of the largest kind.
      std::vector<TensorMap> slots(launch.arguments.size());
      std::vector<void *> pointers;
      for (const bundle::Argument &argument : launch.arguments) {
        TensorMap &slot = slots[pointers.size()];
        pointers.push_back(&slot);
        size_t buffer = argument.buffer.empty() ? 0 : program.bufferIndex(argument.buffer);
        uint64_t value = argument.buffer.empty() ? argument.value : bindings[buffer];
        if (argument.box.empty())
          std::memcpy(&slot, &value, sizeof value);
        else
          slot = tensorMapOf(program.buffers[buffer].tensor, value, argument);
      }
      constexpr int programmaticSerialization = 6;
      LaunchAttribute early = {programmaticSerialization, {1}};
      LaunchConfig config = {
          {}, {}, unsigned(launch.sharedBytes), stream.handle, &early, launch.earlyStart};
      std::ranges::copy(launch.grid, config.grid);
      std::ranges::copy(launch.block, config.block);
      CU(cuLaunchKernelEx, &config, functions[i], pointers.data(), nullptr);
    }
  }

  bundle::Program program;
  std::map<std::string, Module> modules;
  std::vector<Handle> functions;
};

struct Adapter {
  int device;
  DeviceInfo info;
  /// sm_90a code runs on compute capability 9.0 and on no other.
  bool capable() const { return info.details["compute_capability"] == "9.0"; }
};

Adapter inspect(int index) {
  Adapter adapter{};
  CU(cuDeviceGet, &adapter.device, index);
  enum Attribute { ClockKhz = 13, Sms = 16, L2Bytes = 38, Major = 75, Minor = 76 };
  auto attribute = [&](Attribute which) {
    int value = 0;
    CU(cuDeviceGetAttribute, &value, which, adapter.device);
    return value;
  };
  char name[256] = {}, bus[32] = {};
  uint8_t uuid[16] = {};
  int version = 0;
  DeviceInfo &info = adapter.info;
  CU(cuDeviceGetName, name, sizeof name, adapter.device);
  CU(cuDeviceGetPCIBusId, bus, sizeof bus, adapter.device);
  CU(cuDeviceGetUuid, uuid, adapter.device);
  CU(cuDeviceTotalMem, &info.memoryBytes, adapter.device);
  CU(cuDriverGetVersion, &version);
  info.name = name;
  info.target = "cuda";
  info.timer = "CUDA events around a graph";
  info.driver = cat(fs::path(driver().library.path).filename().string(), ", CUDA ", version / 1000,
                    '.', version % 1000 / 10);
  info.uuid = hexOf(uuid);
  info.selector = cat("gpu:", index);
  for (const PciGpu &gpu : findPciGpus(nvidiaVendorId))
    if (gpu.address == lowercase(bus))
      info.pciId = gpu.deviceId;
  info.maxAllocationBytes = info.memoryBytes;
  info.cacheBytes = attribute(L2Bytes);
  info.details = {{"clock_mhz", attribute(ClockKhz) / 1000},
                  {"sms", attribute(Sms)},
                  {"compute_capability", cat(attribute(Major), '.', attribute(Minor))}};
  return adapter;
}

std::vector<Adapter> findAdapters() {
  if (int result = driver().cuInit(0))
    throw Error(ExitCode::Missing, cat("NVIDIA's driver finds no GPU (", describe(result),
                                       "); 'nvidia-smi' may say why"));
  int count = 0;
  CU(cuDeviceGetCount, &count);
  std::vector<Adapter> adapters;
  adapters.reserve(count);
  for (int index = 0; index < count; ++index)
    adapters.push_back(inspect(index));
  return adapters;
}

class CudaDevice final : public Device {
public:
  explicit CudaDevice(DeviceInfo info) : facts(std::move(info)) {}

  const DeviceInfo &info() const override { return facts; }
  std::unique_ptr<Memory> allocate(uint64_t bytes) override {
    return std::make_unique<DeviceMemory>(bytes);
  }
  std::unique_ptr<Executable> load(const bundle::Program &program) override {
    return std::make_unique<Kernels>(stream, program);
  }

  std::string openBaseline(const std::string &name) override {
    return name == "cublaslt" ? cublasLt.emplace(stream).version() : Device::openBaseline(name);
  }
  Baseline baseline(const std::string &, const Matmul &workload) override {
    return cublasLt->prepare(workload);
  }

private:
  DeviceInfo facts;
  Stream stream;
  std::optional<CublasLt> cublasLt;
};

} // namespace

std::unique_ptr<Device> open(const DeviceChoice &choice) {
  if (choice.kind == DeviceChoice::Kind::Simulator || choice.kind == DeviceChoice::Kind::Cpu)
    throw Error(
        ExitCode::BadInput,
        "CUDA kernels run only on a GPU, and there is no simulator for them; say '--device gpu'");
  std::vector<Adapter> adapters = findAdapters();
  if (choice.index.value_or(0) >= adapters.size())
    throw Error(ExitCode::Missing,
                cat("there is no gpu:", choice.index.value_or(0), ": the driver shows ",
                    adapters.size(), " GPU(s), numbered from 0; 'lh devices' lists them"));
  const Adapter &adapter =
      choice.index ? adapters[*choice.index]
                   : *std::ranges::max_element(adapters, {}, [](const Adapter &each) {
                       return std::pair(each.capable(), each.info.details["sms"].get<int>());
                     });
  if (!adapter.capable())
    throw Error(ExitCode::Missing,
                cat(adapter.info.name, " has compute capability ",
                    plainText(adapter.info.details["compute_capability"]),
                    ", and these kernels need 9.0: a Hopper GPU, such as an H100 or H200"));
  Handle context = nullptr;
  CU(cuDevicePrimaryCtxRetain, &context, adapter.device);
  CU(cuCtxSetCurrent, context);
  return std::make_unique<CudaDevice>(adapter.info);
}

Json listGpus() {
  Json gpus = Json::array();
  for (const Adapter &adapter : findAdapters()) {
    gpus.push_back(toJson(adapter.info));
    gpus.back()["usable"] = adapter.capable();
  }
  return gpus;
}

} // namespace lh::cuda
