#include "targets/amd/AmdTarget.h"

#include "targets/amd/CodeObject.h"
#include "targets/amd/CostModel.h"
#include "targets/amd/Passes.h"

namespace lh::amd {
namespace {

class AmdTarget final : public Target {
public:
  std::string name() const override { return "amd"; }
  std::string defaultArch() const override { return "gfx942"; }

  void registerPasses() const override {
    for (auto create : {createRecode, createOrderForChiplets, createLowerTiles, createLoopKernels,
                        createAttention})
      registerPass(create);
  }

  std::vector<Finding> examineTools() const override {
    if (std::string missing = missingLinker(); !missing.empty())
      return {{Finding::State::Blocking, "lld", missing}};
    return {{Finding::State::Ok, "lld", "links the code objects; compiling needs no ROCm"}};
  }

  std::vector<Translator> translators() const override { return {isaTranslator()}; }
  Estimator estimator(const Schedule &schedule, const Json &arch) const override {
    return makeEstimator(schedule, arch);
  }
  Json peak(const Json &arch, const Matmul &workload) const override {
    return peakOf(arch, workload);
  }
  Json toolVersions() const override { return Json::object(); }
};

} // namespace

const Target &target() {
  static const AmdTarget instance;
  return instance;
}

} // namespace lh::amd
