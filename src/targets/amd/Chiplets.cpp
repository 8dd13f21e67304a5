// A card deals workgroups out to its chiplets in turn, and each chiplet has its own L2 cache. So
// neighbouring tiles, which share operands, would never share a cache.

#include "passes/Sizes.h"
#include "targets/amd/Passes.h"

namespace lh::amd {
namespace {

struct OrderForChiplets : SimplePass<OrderForChiplets> {
  static constexpr auto name = "lh-amd-order-for-chiplets";
  static constexpr auto summary = "Give each chiplet a run of neighbouring tiles of a product";
  Option<int64_t> chiplets{*this, "chiplets", llvm::cl::desc("That take workgroups in turn"),
                           llvm::cl::init(8)};

  LogicalResult reorder(gpu::GPUFuncOp kernel) const {
    gpu::LaunchFuncOp launch = launchOf(kernel);
    if (!launch || collect<vector::ContractionOp>(kernel).empty())
      return success();
    int64_t count = chiplets;
    std::optional<int64_t> known = getConstantIntValue(launch.getGridSizeX());
    if (known && *known <= count)
      return success();
    ImplicitLocOpBuilder b(launch.getLoc(), launch);
    Value given;
    if (!known)
      given = addArgument(kernel, Int{&b, launch.getGridSizeX()}.as(b.getI32Type()));

    for (gpu::BlockIdOp id : collect<gpu::BlockIdOp>(kernel)) {
      if (id.getDimension() != gpu::Dimension::x)
        continue;
      auto uses = llvm::to_vector(llvm::make_pointer_range(id->getUses()));
      b.setInsertionPointAfter(id);
      Int total = known ? indexOf(b, *known) : Int{&b, given}.as(b.getIndexType());
      Int dealt{&b, id}, chiplet = dealt % count;
      // The first chiplets get one more each, if the workgroups do not come out even.
      Int first = chiplet * (total / count).value + chiplet.min((total % count).value).value;
      Value own = first + (dealt / count).value;
      for (OpOperand *use : uses)
        use->set(own);
    }
    return success();
  }

  LogicalResult run(Operation *root) const {
    if (chiplets < 1)
      return root->emitError("'chiplets' must be at least 1");
    return rewriteEach<gpu::GPUFuncOp>(root, [&](auto kernel) { return reorder(kernel); });
  }
};

} // namespace

std::unique_ptr<Pass> createOrderForChiplets() { return std::make_unique<OrderForChiplets>(); }

} // namespace lh::amd
