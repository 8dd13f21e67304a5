#include "runtime/cuda/CudaBackend.h"

#include "runtime/cuda/CudaDevice.h"
#include "runtime/cuda/CudaLauncher.h"

namespace lh::cuda {
namespace {

class CudaBackend final : public Backend {
public:
  std::string target() const override { return "cuda"; }
  std::string title() const override { return "NVIDIA Hopper"; }
  std::vector<std::string> selectors() const override { return {"gpu"}; }
  std::unique_ptr<Device> open(const DeviceChoice &choice) const override {
    return cuda::open(choice);
  }
  std::unique_ptr<Launcher> openLauncher(const CallersDevice &device) const override {
    return cuda::openLauncher(device);
  }
  Json listGpus() const override { return cuda::listGpus(); }
  std::vector<std::string> usualBaselines() const override { return {"cublaslt", "cudnn"}; }
};

} // namespace

const Backend &backend() {
  static const CudaBackend instance;
  return instance;
}

} // namespace lh::cuda
