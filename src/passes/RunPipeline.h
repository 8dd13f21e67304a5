// Pipelines here are spelled as for mlir-opt's --pass-pipeline, without the module around them.
#pragma once

#include "passes/Ir.h"

#include <mlir/Pass/PassManager.h>
#include <mlir/Pass/PassRegistry.h>

namespace lh {

/// From outside any pass.
inline LogicalResult runPasses(ModuleOp root, StringRef pipeline, bool verifies = true) {
  PassManager passes(root->getName(), OpPassManager::Nesting::Implicit);
  passes.enableVerifier(verifies);
  return success(succeeded(parsePassPipeline(pipeline, passes)) && succeeded(passes.run(root)));
}

/// A pass that decides which other passes to run. It gives its `name` and `summary`, and as
/// `widestPipeline` one that needs every dialect that any of its choices does.
template <typename Derived>
class PipelinePass : public OperationPass<ModuleOp> {
public:
  PipelinePass() : OperationPass<ModuleOp>(TypeID::getFromOpaquePointer(&identity)) {}

  StringRef getArgument() const final { return Derived::name; }
  StringRef getDescription() const final { return Derived::summary; }
  StringRef getName() const final { return Derived::name; }
  void getDependentDialects(DialectRegistry &registry) const final {
    if (OpPassManager passes = empty();
        succeeded(parsePassPipeline(Derived::widestPipeline, passes)))
      passes.getDependentDialects(registry);
  }
  void runOnOperation() final {
    if (failed(static_cast<Derived *>(this)->run(getOperation())))
      signalPassFailure();
  }
  std::unique_ptr<Pass> clonePass() const final { return std::make_unique<Derived>(); }

protected:
  LogicalResult runInside(ModuleOp module, StringRef pipeline) {
    OpPassManager passes = empty();
    return success(succeeded(parsePassPipeline(pipeline, passes)) &&
                   succeeded(runPipeline(passes, module)));
  }

private:
  static OpPassManager empty() {
    return OpPassManager(ModuleOp::getOperationName(), OpPassManager::Nesting::Implicit);
  }

  static inline int64_t identity = 0;
};

} // namespace lh
