#include "targets/cpu/CpuTarget.h"

#include "config/Arch.h"
#include "passes/Dialect.h"
#include "support/Host.h"
#include "support/Parallel.h"
#include "targets/CodeGen.h"
#include "targets/cpu/CostModel.h"
#include "targets/cpu/Passes.h"
#include "targets/cpu/SharedObject.h"
#include "targets/cpu/Steps.h"
#include "targets/cpu/program/Program.h"

#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

namespace lh::cpu {
namespace {

std::string translate(Translation &translation, bool wanted) {
  // The loops are as the schedule wants them, so nothing here unrolls or vectorizes.
  return makeSharedObject(
      translation,
      "always-inline,function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,adce,"
      "loop-mssa(loop-rotate,licm),early-cse,instcombine<no-verify-fixpoint>,simplifycfg),"
      "globaldce",
      wanted);
}

/// A shipped kind of CPU, under another name. `has` takes a feature by its name in Linux.
Json archLike(const std::string &name, const std::string &tune,
              function_ref<bool(const std::string &)> has) {
  bool hasAvx512 = has("avx512bw") && has("avx512vl");
  Json arch = loadArch(scalarNode(hasAvx512 ? "avx512" : "avx2", {"arch"}));
  arch.update({{"name", name}, {"tune", tune}});
  for (const char *feature : hasAvx512
                                 ? std::vector{"avx512_vnni", "avx512_bf16", "amx_int8", "amx_bf16"}
                                 : std::vector{"avx_vnni"})
    if (has(feature))
      arch["dot_products"].push_back(feature);
  return arch;
}

bool countsEachDimension(Attribute value, const AttributeOwner &owner) {
  auto counts = dyn_cast<DenseI64ArrayAttr>(value);
  return counts &&
         counts.size() == cast<VectorTransferOpInterface>(owner.op).getVectorType().getRank();
}

class CpuTarget final : public Target {
public:
  std::string name() const override { return "cpu"; }
  std::string defaultArch() const override { return "host"; }

  /// "host" or "native", or any CPU that LLVM knows.
  Json archNamed(const std::string &name) const override {
    if (name == "host" || name == "native") {
      Json arch = archLike("host", llvm::sys::getHostCPUName().str(), hostHas);
      for (int level : {1, 2, 3})
        if (int64_t bytes = hostCacheBytes(level); bytes > 0)
          arch[cat('l', level, "_kib")] = bytes / 1024;
      return arch;
    }
    if (llvm::X86::parseArchX86(name, /*Only64Bit=*/true) == llvm::X86::CK_None)
      return {};
    // LLVM lists only those that no other implies.
    SmallVector<StringRef> listed;
    llvm::X86::getFeaturesForCPU(name, listed);
    llvm::StringMap<bool> features;
    for (StringRef feature : listed) {
      features[feature] = true;
      llvm::X86::updateImpliedFeatures(feature, true, features);
    }
    auto has = [&](const std::string &feature) { return features.lookup(nameInLlvm(feature)); };
    if (!has("avx2") || !has("fma"))
      badInput({"arch " + name},
               "this CPU lacks AVX2 with FMA, which the kernels need; name a later one");
    return archLike(name, name.starts_with("x86-64") ? "generic" : name, has);
  }

  void completeArch(Json &arch) const override {
    arch.emplace("cores", usableCores());
    for (const char *list : {"features", "dot_products"})
      arch.emplace(list, Json::array());
  }

  std::vector<Finding> examineTools() const override {
    if (fs::path linker = findLinker(); !linker.empty())
      return {{Finding::State::Ok, "linker", linker}};
    return {{Finding::State::Blocking, "linker", "neither ld.lld nor ld was found; install lld"}};
  }

  void registerPasses() const override {
    for (auto create :
         {createPackOnce, createSplitEdges, createThreads, createUkernel, createRegisters,
          createUnroll, createLoopKernels, createBf16Pairs, createAttention})
      registerPass(create);
    registerPass(createBufferizeProgram);
    registerAliases();
    AttributePlace loop = onOps<LoopLikeOpInterface>("a loop");
    declareAttribute(loopAttribute, loop, oneOfForm({"rows", "columns", "depth", "copy"}));
    declareAttribute(spanAttribute, loop, positiveForm());
    declareAttribute(insideAttribute, onOps<VectorTransferOpInterface>("a vector transfer"),
                     {"an array<i64> with a count for each dimension", countsEachDimension});
  }

  std::vector<Translator> translators() const override { return {{"asm", "s", translate}}; }

  void registerExtensions(DialectRegistry &registry) const override {
    registerTransformOps(registry);
  }

  bool runsHostCode() const override { return true; }

  Estimator estimator(const Schedule &schedule, const Json &arch) const override {
    return makeEstimator(schedule, arch);
  }

  /// A CPU's clock is not known, so the runtime measures its peak.
  Json peak(const Json &, const Matmul &) const override { return {}; }

  Json toolVersions() const override { return Json::object(); }
};

} // namespace

const Target &target() {
  static const CpuTarget instance;
  return instance;
}

} // namespace lh::cpu
