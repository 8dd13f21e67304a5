#include "runtime/cpu/CpuBackend.h"

#include "runtime/cpu/CpuDevice.h"
#include "runtime/cpu/CpuLauncher.h"
#include "support/Host.h"

namespace lh::cpu {
namespace {

class CpuBackend final : public Backend {
public:
  std::string target() const override { return "cpu"; }
  std::string title() const override { return "CPU"; }
  std::vector<std::string> selectors() const override { return {"cpu"}; }

  std::unique_ptr<Device> open(const DeviceChoice &choice) const override {
    if (choice.kind != DeviceChoice::Kind::Auto && choice.kind != DeviceChoice::Kind::Cpu)
      throw Error(ExitCode::BadInput, "CPU kernels run on this machine's CPU; say '--device cpu', "
                                      "or name the schedule of a GPU");
    return cpu::open();
  }

  std::unique_ptr<Launcher> openLauncher(const CallersDevice &) const override {
    return std::make_unique<CpuLauncher>();
  }

  std::vector<Finding> examine(const std::function<Json()> &) const override {
    if (hostHas("avx2") && hostHas("fma"))
      return {};
    return {{Finding::State::Blocking, "avx2", "the kernels need AVX2 with FMA"}};
  }

  std::vector<std::string> baselinesApart() const override {
    return {"onednn", "mkl", "openblas", "blis", "libxsmm"};
  }
  std::vector<std::string> usualBaselines() const override { return baselinesApart(); }
};

} // namespace

const Backend &backend() {
  static const CpuBackend instance;
  return instance;
}

} // namespace lh::cpu
