// Each gpu.module goes through upstream's pipeline by itself, which leaves the host as it is.

#include "targets/xe/FinishProgram.h"

#include "passes/BuildFlags.h"
#include "passes/RunPipeline.h"
#include "support/Text.h"
#include "targets/xe/Passes.h"

namespace lh::xe {
namespace {

/// A layout over subgroups means workgroup level. Below that, a subgroup's access moves a whole
/// block, and a lane's only its share.
StringRef levelOf(gpu::GPUModuleOp kernels) {
  bool hasSubgroups = false, hasWholeBlocks = false;
  AttrTypeWalker walker;
  walker.addWalk([&](xegpu::LayoutAttr layout) { hasSubgroups |= layout.isForWorkgroup(); });
  auto note = [&](VectorType value, xegpu::TensorDescType block) {
    hasWholeBlocks |= value && value.getNumElements() >= block.getNumElements();
  };
  kernels.walk([&](Operation *op) {
    walker.walk(op->getAttrDictionary());
    for (Type type : op->getResultTypes())
      walker.walk(type);
    if (auto load = dyn_cast<xegpu::LoadNdOp>(op))
      note(load.getType(), load.getTensorDescType());
    else if (auto store = dyn_cast<xegpu::StoreNdOp>(op))
      note(store.getValueType(), store.getTensorDescType());
  });
  if (hasSubgroups)
    return "workgroup";
  return hasWholeBlocks ? "subgroup" : "lane";
}

/// Upstream takes a level without a hint as uncached, and reads no `l2_hint`.
void completeHints(Operation *access) {
  using enum xegpu::CachePolicy;
  auto hintAt = [&](const char *name) {
    return access->getAttrOfType<xegpu::CachePolicyAttr>(name);
  };
  auto policy = [&](xegpu::CachePolicy value) {
    return xegpu::CachePolicyAttr::get(access->getContext(), value);
  };
  xegpu::CachePolicyAttr first = hintAt("l1_hint"),
                         last = hintAt("l3_hint") ? hintAt("l3_hint") : hintAt("l2_hint");
  if (!first && !last)
    return;
  bool stores = isa<xegpu::StoreNdOp>(access);
  first = first ? first : policy(stores ? UNCACHED : CACHED);
  last = last ? last : policy(stores ? WRITE_BACK : CACHED);
  access->setAttr("l1_hint", first);
  access->setAttr("l3_hint", last);
  if (!isa<xegpu::LoadNdOp, xegpu::PrefetchNdOp, xegpu::StoreNdOp>(access))
    access->emitWarning("this cache hint is lost: only those of block accesses reach the hardware");
  else if (first.getValue() == UNCACHED && last.getValue() == UNCACHED)
    access->emitWarning("this cache hint is lost: upstream's lowering makes no difference between "
                        "an uncached access and one without a hint");
}

struct FinishProgram : PipelinePass<FinishProgram> {
  static constexpr auto name = "lh-xe-finish-program";
  static constexpr auto summary =
      "Take each gpu.module that is left through gpu-lower-to-xevm-pipeline, to LLVM bitcode";
  static constexpr auto widestPipeline = "gpu-lower-to-xevm-pipeline";
  Option<std::string> level{
      *this, "level", llvm::cl::init("detect"),
      llvm::cl::desc("Of the XeGPU ops: workgroup, subgroup, lane, or detect")};
  Option<int> registers{*this, "registers", llvm::cl::desc("128 or 256"), llvm::cl::init(128)};

  /// Null after an error.
  Operation *lower(gpu::GPUModuleOp kernels) {
    std::string chosen = level == "detect" ? levelOf(kernels).str() : level.getValue();
    kernels.walk(completeHints);
    kernels.removeTargetsAttr();
    OpBuilder b(kernels);
    auto alone = ModuleOp::create(b, kernels.getLoc());
    kernels->moveBefore(alone.getBody(), alone.getBody()->end());
    if (failed(runInside(alone,
                         cat(widestPipeline, "{xegpu-op-level=", chosen, " binary-format=llvm}"))))
      return nullptr;
    Operation *binary = *alone.getOps<gpu::BinaryOp>().begin();
    binary->moveBefore(alone);
    alone.erase();
    return binary;
  }

  LogicalResult run(ModuleOp module) {
    if (!llvm::is_contained({"detect", "workgroup", "subgroup", "lane"}, StringRef(level)))
      return module.emitError("'level' is workgroup, subgroup, lane or detect");
    for (Operation *holder : llvm::to_vector(llvm::make_pointer_range(*module.getBody()))) {
      if (!isa<gpu::GPUModuleOp, gpu::BinaryOp>(holder))
        continue;
      std::string flags = buildFlagsOf(holder);
      if (registers == 256 && !StringRef(flags).contains(largeRegisterFile))
        flags += ' ' + largeRegisterFile.str();
      if (auto kernels = dyn_cast<gpu::GPUModuleOp>(holder))
        holder = lower(kernels);
      if (!holder)
        return failure();
      holder->setAttr(buildFlagsAttribute, StringAttr::get(&getContext(), trim(flags)));
    }
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createFinishProgram() { return std::make_unique<FinishProgram>(); }

} // namespace lh::xe
