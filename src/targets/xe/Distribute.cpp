// Upstream's distribution, with what it needs before it and what it leaves undone.

#include "targets/xe/Passes.h"

#include <mlir/Dialect/Index/IR/IndexDialect.h>
#include <mlir/Dialect/XeGPU/Transforms/Passes.h>
#include <mlir/Pass/PassManager.h>

namespace lh::xe {
namespace {

template <typename Access>
void completeDescriptors(Operation *root) {
  for (Access access : collect<Access>(root))
    if (access.getLayoutAttr() && !access.getTensorDescType().getLayout() &&
        access.getTensorDesc().getDefiningOp())
      copyLayoutToDescriptor(access);
}

struct Distribute : SimplePass<Distribute, xegpu::XeGPUDialect, affine::AffineDialect,
                               index::IndexDialect, memref::MemRefDialect, vector::VectorDialect> {
  static constexpr auto name = "lh-xe-distribute";
  static constexpr auto summary =
      "Go from workgroup to subgroup level, by xegpu-wg-to-sg-distribute";

  LogicalResult run(Operation *root) {
    completeDescriptors<xegpu::LoadNdOp>(root);
    completeDescriptors<xegpu::StoreNdOp>(root);
    completeDescriptors<xegpu::PrefetchNdOp>(root);
    OpPassManager upstream;
    upstream.addPass(xegpu::createXeGPUWgToSgDistribute());
    if (failed(runPipeline(upstream, root)))
      return failure();

    // An order with nothing left to order does not parse.
    AttrTypeReplacer replacer;
    replacer.addReplacement([](xegpu::LayoutAttr layout) {
      return layout.getSgLayout() || layout.getLaneLayout() || !layout.getInstData()
                 ? layout
                 : xegpu::LayoutAttr::get(layout.getContext(), layout.getInstData().asArrayRef());
    });
    replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                          /*replaceTypes=*/true);
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createDistribute() { return std::make_unique<Distribute>(); }

} // namespace lh::xe
