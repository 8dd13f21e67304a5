#include "targets/xe/XeTarget.h"

#include "passes/Dialect.h"
#include "support/Host.h"
#include "targets/xe/CostModel.h"
#include "targets/xe/FinishProgram.h"
#include "targets/xe/Ocloc.h"
#include "targets/xe/Passes.h"
#include "targets/xe/Spirv.h"
#include "targets/xe/Steps.h"

#include <iostream>

namespace lh::xe {
namespace {

/// The offline compiler would obey them, and the driver's does not.
void noteIgnoredOptions(const Json &arch) {
  static bool noted = false;
  if (!member(arch, "igc_options").is_null() && !std::exchange(noted, true))
    std::cerr << "note: 'igc_options' is ignored, since Intel's driver does not take them with a "
                 "module; set IGC_NAME=VALUE in the environment, which it and ocloc both read\n";
}

class XeTarget final : public Target {
public:
  std::string name() const override { return "xe"; }
  std::string defaultArch() const override { return "b580"; }

  void registerPasses() const override {
    for (auto create : {createVectorToXeGPU, createDistribute, createLowerToLanes,
                        createXeVMToCalls, createUkernel, createLoopKernels, createAttention})
      registerPass(create);
    registerPass(createFinishProgram);
    registerAliases();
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

  void registerExtensions(DialectRegistry &registry) const override {
    registerTransformOps(registry);
  }

  std::vector<Translator> translators() const override {
    return {spirvTranslator(), isaTranslator()};
  }

  Estimator estimator(const Schedule &schedule, const Json &arch) const override {
    noteIgnoredOptions(arch);
    return makeEstimator(schedule, arch);
  }
  Json peak(const Json &arch, const Matmul &workload) const override {
    return peakOf(arch, workload);
  }

  Json toolVersions() const override {
    const Ocloc &ocloc = Ocloc::find();
    Json versions = {{"ocloc", ocloc.missing.empty() ? Json(ocloc.version) : Json()}};
    if (std::vector<std::string> settings = variablesStartingWith("IGC_"); !settings.empty())
      versions["ocloc_environment"] = settings;
    return versions;
  }
};

} // namespace

const Target &target() {
  static const XeTarget instance;
  return instance;
}

} // namespace lh::xe
