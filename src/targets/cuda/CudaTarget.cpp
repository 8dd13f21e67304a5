#include "targets/cuda/CudaTarget.h"

#include "passes/Dialect.h"
#include "targets/CodeGen.h"
#include "targets/cuda/CostModel.h"
#include "targets/cuda/LoopKernels.h"
#include "targets/cuda/QuickDivisions.h"
#include "targets/cuda/Steps.h"
#include "targets/cuda/attention/Block.h"

#include <llvm/Config/Targets.h>
#include <llvm/Support/TargetSelect.h>

namespace lh::cuda {
namespace {

std::string translate(Translation &translation, bool) {
#if LLVM_HAS_NVPTX_TARGET
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
#endif
  Machine machine{"nvptx64-nvidia-cuda", "sm_90a", "+ptx83", /*optimize=*/true};
  // ptxas optimises; LLVM's loop passes would only unroll around the wgmma.
  optimizeLlvm(*translation.llvm, machine,
               "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg)");
  std::string ptx = generateCode(*translation.llvm, machine, CodeForm::Assembly);
  translation.program.setCode("kernels.ptx", ptx);
  return ptx;
}

void resume(Translation &translation, const fs::path &file) {
  translation.program.setCode("kernels.ptx", readFile(file));
}

class CudaTarget final : public Target {
public:
  std::string name() const override { return "cuda"; }
  std::string defaultArch() const override { return "sm_90a"; }

  void registerPasses() const override {
    registerAliases();
    registerPass(createStackProducts);
    registerPass(createLoopKernels);
    registerPass(createQuickDivisions);
    registerPass(createAttention);
    AttributePlace kernel = onOps<FunctionOpInterface>("a kernel");
    declareAttribute(producerAttribute, kernel, flagForm());
    declareAttribute(acrossAttribute, kernel, positiveForm());
    declareAttribute(swappedAttribute,
                     onOps<vector::ContractionOp, FunctionOpInterface>("a product or a kernel"),
                     flagForm());
  }

  void registerExtensions(DialectRegistry &registry) const override {
    registerTransformOps(registry);
  }

  std::vector<Translator> translators() const override {
    return {{"ptx", "ptx", translate, resume}};
  }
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
  static const CudaTarget instance;
  return instance;
}

} // namespace lh::cuda
