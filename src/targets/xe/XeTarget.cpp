#include "targets/xe/XeTarget.h"

#include "passes/Dialect.h"
#include "targets/xe/CostModel.h"
#include "targets/xe/Ocloc.h"
#include "targets/xe/Passes.h"
#include "targets/xe/Spirv.h"

namespace lh::xe {
namespace {

class XeTarget final : public Target {
public:
  std::string name() const override { return "xe"; }
  std::string defaultArch() const override { return "b580"; }

  void registerPasses() const override {
    for (auto create : {createVectorToXeGPU, createPrefetch, createAssignLayouts, createDistribute,
                        createLowerToLanes, createXeVMToCalls, createUkernel, createLoopKernels})
      registerPass(create);
    declareAttribute(float8Attribute, onOps<FunctionOpInterface>("a kernel"),
                     ofKind<TypeAttr>("a type"));
  }

  std::vector<Finding> examineTools() const override {
    const Ocloc &ocloc = Ocloc::find();
    if (ocloc.missing.empty())
      return {{Finding::State::Ok, "ocloc", cat(ocloc.version, " at ", ocloc.path.string())}};
    return {{Finding::State::Missing, "ocloc",
             ocloc.missing + ". Only the 'isa' stage and its figures need it"}};
  }

  std::vector<Translator> translators() const override {
    return {spirvTranslator(), isaTranslator()};
  }

  Estimator estimator(const Schedule &schedule, const Json &arch) const override {
    return makeEstimator(schedule, arch);
  }
  Json peak(const Json &arch, const Matmul &workload) const override {
    return peakOf(arch, workload);
  }

  Json toolVersions() const override {
    const Ocloc &ocloc = Ocloc::find();
    return {{"ocloc", ocloc.missing.empty() ? Json(ocloc.version) : Json()}};
  }
};

} // namespace

const Target &target() {
  static const XeTarget instance;
  return instance;
}

} // namespace lh::xe
