#include "runtime/cuda/CudaDevice.h"

#include "runtime/Pci.h"
#include "runtime/cuda/CublasLt.h"
#include "runtime/cuda/CudaLauncher.h"
#include "runtime/cuda/Cudnn.h"

namespace lh::cuda {
namespace {

constexpr int64_t nvidiaVendorId = 0x10DE;

class Kernels final : public StreamWork {
public:
  Kernels(const Stream &stream, bundle::Program loaded)
      : StreamWork(stream), program(std::move(loaded)) {
    for (const bundle::Launch &launch : program.launches)
      entries.push_back(launcher->load(program, launch));
  }

private:
  void enqueue(const Bindings &bindings) override {
    for (size_t i = 0; i < entries.size(); ++i)
      entries[i]->start(dispatchOf(program, program.launches[i], bindings), stream.handle);
  }

  bundle::Program program;
  std::unique_ptr<Launcher> launcher = launcherInCurrentContext();
  std::vector<std::unique_ptr<Entry>> entries;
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

/// Without an index, the largest.
Adapter chooseAdapter(std::optional<size_t> index) {
  std::vector<Adapter> adapters = findAdapters();
  if (index.value_or(0) >= adapters.size())
    throw Error(ExitCode::Missing,
                cat("there is no gpu:", index.value_or(0), ": the driver shows ", adapters.size(),
                    " GPU(s), numbered from 0; 'lh devices' lists them"));
  const Adapter &adapter =
      index ? adapters[*index] : *std::ranges::max_element(adapters, {}, [](const Adapter &each) {
        return std::pair(each.capable(), each.info.details["sms"].get<int>());
      });
  if (!adapter.capable())
    throw Error(ExitCode::Missing,
                cat(adapter.info.name, " has compute capability ",
                    plainText(adapter.info.details["compute_capability"]),
                    ", and these kernels need 9.0: a Hopper GPU, such as an H100 or H200"));
  return adapter;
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
    if (name == "cudnn")
      return cudnn::versionOf(cudnnApi.emplace(stream));
    return name == "cublaslt" ? cublasLt.emplace(stream).version() : Device::openBaseline(name);
  }
  Candidates baseline(const std::string &name, const Workload &workload) override {
    return name == "cudnn" ? cudnn::prepare(*cudnnApi, workload)
                           : cublasLt->prepare(requireProduct(workload));
  }

private:
  DeviceInfo facts;
  Stream stream;
  std::optional<CublasLt> cublasLt;
  std::optional<cudnn::Api> cudnnApi;
};

} // namespace

std::unique_ptr<Device> open(const DeviceChoice &choice) {
  if (choice.kind == DeviceChoice::Kind::Simulator || choice.kind == DeviceChoice::Kind::Cpu)
    throw Error(
        ExitCode::BadInput,
        "CUDA kernels run only on a GPU, and there is no simulator for them; say '--device gpu'");
  Adapter adapter = chooseAdapter(choice.index);
  Handle context = nullptr;
  CU(cuDevicePrimaryCtxRetain, &context, adapter.device);
  CU(cuCtxSetCurrent, context);
  return std::make_unique<CudaDevice>(adapter.info);
}

int capableDevice(size_t index) { return chooseAdapter(index).device; }

Json listGpus() {
  Json gpus = Json::array();
  for (const Adapter &adapter : findAdapters()) {
    gpus.push_back(toJson(adapter.info));
    gpus.back()["usable"] = adapter.capable();
  }
  return gpus;
}

} // namespace lh::cuda
