// Upstream propagates layouts from anchors, but not through a broadcast row or a transposed
// operand at workgroup level. The kernels here have one grid of subgroups, so all follows from it.

#include "passes/Sizes.h"
#include "targets/xe/Steps.h"

#include <mlir/Dialect/XeGPU/Utils/XeGPUUtils.h>

namespace lh::xe {
namespace {

constexpr Pair alongRows = {1, 0};

Pair swapped(Pair pair) { return {pair[1], pair[0]}; }

struct Layout {
  Pair grid, data;
  /// The largest block that one instruction may move.
  Pair block;
  /// How the subgroups are numbered. Upstream's own way down takes only a layout that does not say,
  /// which means along rows; but its distribution of a transposition needs to be told.
  std::optional<Pair> order;

  Layout transposed() const {
    return {swapped(grid), swapped(data), swapped(block), swapped(order.value_or(alongRows))};
  }

  xegpu::LayoutAttr attribute(MLIRContext *context, bool ofAccess) const {
    auto array = [&](Pair pair) { return DenseI32ArrayAttr::get(context, pair); };
    Pair instruction = {int32_t(powerOfTwoIn(data[0], block[0])),
                        int32_t(powerOfTwoIn(data[1], block[1]))};
    return xegpu::LayoutAttr::get(context, array(grid), array(data),
                                  ofAccess ? array(instruction) : nullptr, nullptr, nullptr,
                                  order ? array(*order) : nullptr);
  }
};

/// MLIR cannot read back a descriptor whose shape is no multiple of the subgroup grid, as that of a
/// row which all subgroups share. Such a one gets its layout only when it is distributed.
template <typename Access>
void layOutAccess(Access access, xegpu::DistributeLayoutAttr layout) {
  access.setLayoutAttr(layout);
  if (xegpu::XeGPUDialect::isEvenlyDistributable(access.getTensorDescType().getShape(), layout))
    copyLayoutToDescriptor(access);
}

class KernelLayouts {
public:
  KernelLayouts(Pair grid, Pair tile) : result{grid, tile, {maxDpasRows, lanes}} {}

  LogicalResult assign(gpu::GPUFuncOp kernel) {
    if (!collect<vector::TransposeOp>(kernel).empty())
      result.order = alongRows;
    for (auto store : collect<xegpu::StoreNdOp>(kernel)) {
      layOutAccess(store, result.attribute(store.getContext(), true));
      if (failed(require(store.getValue(), result)))
        return failure();
    }
    return success();
  }

private:
  LogicalResult require(Value value, const Layout &layout) {
    if (!isa<VectorType>(value.getType()) || !visited.insert(value).second)
      return success();
    if (auto carried = dyn_cast<BlockArgument>(value))
      return success(isa<scf::ForOp>(carried.getOwner()->getParentOp()));
    auto defined = cast<OpResult>(value);
    Operation *op = defined.getOwner();
    if (auto load = dyn_cast<xegpu::LoadNdOp>(op)) {
      layOutAccess(load, layout.attribute(op->getContext(), true));
      return success();
    }
    // Upstream wants a transposition's layout to mirror its load's in every field.
    xegpu::LayoutAttr attribute = layout.attribute(op->getContext(), isa<vector::TransposeOp>(op));
    if (auto dpas = dyn_cast<xegpu::DpasOp>(op))
      return requireOperands(dpas, layout);
    xegpu::setTemporaryLayout(defined, attribute);
    if (auto loop = dyn_cast<scf::ForOp>(op))
      return success(
          succeeded(require(loop.getInitArgs()[defined.getResultNumber()], layout)) &&
          succeeded(require(loop.getYieldedValues()[defined.getResultNumber()], layout)));
    if (isa<vector::TransposeOp>(op))
      return require(op->getOperand(0), layout.transposed());
    if (auto broadcast = dyn_cast<vector::BroadcastOp>(op)) {
      Layout source = layout;
      if (auto type = dyn_cast<VectorType>(broadcast.getSourceType()))
        for (auto [part, whole] : llvm::zip(source.data, type.getShape()))
          part = whole == 1 ? 1 : part;
      return require(broadcast.getSource(), source);
    }
    if (!isa<arith::ConstantOp>(op) && !op->hasTrait<OpTrait::Elementwise>())
      return op->emitError() << "cannot share '" << op->getName() << "' among subgroups";
    return success(llvm::all_of(
        op->getOperands(), [&](Value operand) { return succeeded(require(operand, layout)); }));
  }

  LogicalResult requireOperands(xegpu::DpasOp dpas, const Layout &layout) {
    auto depth = static_cast<int32_t>(dpas.getLhsType().getDimSize(1));
    Layout a{layout.grid, {layout.data[0], depth}, usualBlock, layout.order};
    Layout b{layout.grid, {depth, layout.data[1]}, usualBlock, layout.order};
    dpas.setLayoutAAttr(a.attribute(dpas.getContext(), false));
    dpas.setLayoutBAttr(b.attribute(dpas.getContext(), false));
    dpas.setLayoutCdAttr(layout.attribute(dpas.getContext(), false));
    return success(succeeded(require(dpas.getLhs(), a)) && succeeded(require(dpas.getRhs(), b)) &&
                   (!dpas.getAcc() || succeeded(require(dpas.getAcc(), layout))));
  }

  Layout result;
  DenseSet<Value> visited;
};

/// The subgroups prefetch together: the split with the fewest messages, then the least overlap.
Layout shareOut(ArrayRef<int64_t> shape, int32_t subgroups, Pair block) {
  Layout best;
  std::pair<int64_t, int64_t> least = {INT64_MAX, 0};
  for (int32_t rows = 1; rows <= subgroups; ++rows)
    for (int32_t columns = 1; rows * columns <= subgroups; ++columns) {
      Pair data = {int32_t(shape[0] / rows), int32_t(shape[1] / columns)};
      if (shape[0] % rows || shape[1] % columns || (columns > 1 && data[1] % block[1]))
        continue;
      int64_t messages = data[0] / powerOfTwoIn(data[0], block[0]) * ceilDiv(data[1], block[1]);
      if (std::pair<int64_t, int64_t> cost = {messages, -rows * columns}; cost < least) {
        least = cost;
        best = {{rows, columns}, data, block};
      }
    }
  return best;
}

Pair pairOf(ArrayRef<int64_t> sides) { return {int32_t(sides[0]), int32_t(sides[1])}; }

LogicalResult requireBlock(Operation *access, Pair block) {
  if (block[0] < 1 || block[1] < 1)
    return access->emitError("a block has two positive sides");
  return success();
}

} // namespace

LogicalResult shareTiles(gpu::GPUFuncOp kernel, Pair tile, int64_t registers) {
  gpu::LaunchFuncOp launch = launchOf(kernel);
  if (!launch)
    return kernel.emitError("expected a kernel that is launched");
  Pair grid = {1, 1};
  if (auto own = kernel->getAttrOfType<DenseI64ArrayAttr>(subgroupTileAttribute))
    tile = pairOf(own);
  for (xegpu::StoreNdOp store : collect<xegpu::StoreNdOp>(kernel))
    for (auto [count, whole, part] : llvm::zip(grid, store.getValueType().getShape(), tile)) {
      if (part < 1 || whole % part != 0)
        return store.emitError() << "'sg-tile' must be two sizes that divide "
                                 << store.getValueType();
      count = whole / part;
    }
  if (failed(KernelLayouts(grid, tile).assign(kernel)))
    return failure();

  ImplicitLocOpBuilder b(launch.getLoc(), launch);
  auto threads = static_cast<int32_t>(lanes * grid[0] * grid[1]);
  launch.getBlockSizeXMutable().assign(indexConstant(b, threads));
  kernel.setKnownBlockSizeAttr(b.getDenseI32ArrayAttr({threads, 1, 1}));
  if (registers == 256)
    kernel->getParentOp()->setAttr(buildFlagsAttribute, b.getStringAttr(largeRegisterFile));
  return success();
}

LogicalResult limitBlocks(xegpu::LoadNdOp load, Pair block) {
  auto old = dyn_cast_or_null<xegpu::LayoutAttr>(load.getLayoutAttr());
  if (!old || !old.isForWorkgroup() || old.getRank() != 2)
    return load.emitError("expected a load of a matrix that is shared among subgroups");
  if (failed(requireBlock(load, block)))
    return failure();
  Layout layout{pairOf(old.getEffectiveSgLayoutAsInt()), pairOf(old.getEffectiveSgDataAsInt()),
                block};
  if (old.getOrder())
    layout.order = Pair{old.getOrder()[0], old.getOrder()[1]};
  layOutAccess(load, layout.attribute(load.getContext(), true));
  for (Operation *user : load->getUsers())
    if (isa<vector::TransposeOp>(user)) // upstream's setter would keep the old layout
      user->setAttr(xegpu::getTemporaryLayoutName(user->getResult(0)),
                    layout.transposed().attribute(load.getContext(), true));
  return success();
}

LogicalResult sharePrefetch(xegpu::PrefetchNdOp prefetch, Pair block) {
  auto kernel = prefetch->getParentOfType<gpu::GPUFuncOp>();
  ArrayRef<int64_t> shape = prefetch.getTensorDescType().getShape();
  if (!kernel || !kernel.getKnownBlockSize() || shape.size() != 2)
    return prefetch.emitError("expected a matrix, in a kernel whose tiles are shared out");
  if (failed(requireBlock(prefetch, block)))
    return failure();
  xegpu::DistributeLayoutAttr layout = prefetch.getLayoutAttr();
  if (!layout)
    layout = shareOut(shape, int32_t(kernel.getKnownBlockSize()->front() / lanes), block)
                 .attribute(kernel.getContext(), true);
  layOutAccess(prefetch, layout);
  return success();
}

} // namespace lh::xe
