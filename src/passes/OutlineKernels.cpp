// Upstream's mapping gives each loop dimension a grid dimension of its own, which leaves no say in
// the order of the tiles, and puts each kernel in a module of its own.

#include "passes/Int.h"
#include "passes/Once.h"
#include "passes/Passes.h"

#include <mlir/Transforms/RegionUtils.h>

namespace lh {
namespace {

/// Walks down a band of `band` rows, then to the right: tiles that run together share operands.
std::array<Value, 2> tileAt(Int number, Int rows, Int columns, int64_t band) {
  if (rows.known() && *rows.known() <= band)
    return {number % rows.value, number / rows.value};
  Value perBand = columns * band;
  Int top = number / perBand * band, within = number % perBand;
  Value height = rows.known() && *rows.known() % band == 0 ? rows.like(band)
                                                           : (rows - top.value).min(band).value;
  return {top + (within % height).value, within / height};
}

/// The trips, padded in front to two outer dimensions and the rows and columns of tiles.
SmallVector<Int> tripsOf(ImplicitLocOpBuilder &b, scf::ForallOp loop, const IRMapping &mapping) {
  SmallVector<Int> counts(4 - loop.getRank(), indexOf(b, 1));
  for (auto [end, step] : llvm::zip(loop.getMixedUpperBound(), loop.getStaticStep())) {
    auto value = dyn_cast<Value>(end);
    counts.push_back(indexOf(b, value ? mapping.lookupOrDefault(value) : end).ceilDiv(step));
  }
  return counts;
}

struct OutlineKernels : SimplePass<OutlineKernels, gpu::GPUDialect> {
  static constexpr auto name = "lh-outline-kernels";
  static constexpr auto summary = "Make a kernel and a launch of each scf.forall";
  Option<int64_t> band{*this, "band", llvm::cl::desc("Rows of tiles that are walked together"),
                       llvm::cl::init(1)};

  LogicalResult outline(scf::ForallOp loop, gpu::GPUModuleOp kernels) {
    auto host = dyn_cast<func::FuncOp>(loop->getParentOp());
    if (!host || loop.getNumResults() > 0 || !loop.getDynamicStep().empty() || loop.getRank() > 4 ||
        !llvm::all_of(loop.getMixedLowerBound(), isZeroInteger))
      return loop.emitError(
          "expected a bufferized scf.forall of at most four dimensions, from 0 in "
          "constant steps, directly in a function");

    SetVector<Value> captured;
    getUsedValuesDefinedAbove(loop.getRegion(), captured);
    captured.insert_range(loop.getDynamicUpperBound());
    // A dynamic size is read off a buffer, which the kernel must then have too.
    for (size_t i = 0; i < captured.size(); ++i)
      if (Operation *op = captured[i].getDefiningOp(); op && !isa<memref::AllocOp>(op))
        captured.insert_range(op->getOperands());
    SmallVector<Value> buffers;
    for (Value argument : host.getArguments())
      if (captured.remove(argument))
        buffers.push_back(argument);
    for (auto allocation : host.getOps<memref::AllocOp>())
      if (captured.remove(allocation))
        buffers.push_back(allocation);

    auto suffix = loop->getAttrOfType<StringAttr>(kernelSuffixAttribute);
    auto b = ImplicitLocOpBuilder::atBlockEnd(loop.getLoc(), kernels.getBody());
    std::string kernelName = host.getName().str() + (suffix ? suffix.str() : "");
    while (kernels.lookupSymbol(kernelName))
      kernelName += '_';
    auto kernel = gpu::GPUFuncOp::create(b, kernelName,
                                         b.getFunctionType(ValueRange(buffers).getTypes(), {}));
    kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
    if (Attribute tile = loop->getAttr(subgroupTileAttribute))
      kernel->setAttr(subgroupTileAttribute, tile);

    b.setInsertionPointToStart(&kernel.front());
    IRMapping mapping;
    mapping.map(buffers, kernel.getArguments());
    for (Value value : captured)
      if (failed(recompute(b, value, mapping)))
        return failure();
    auto blockId = [&](gpu::Dimension dimension) -> Value {
      return gpu::BlockIdOp::create(b, dimension);
    };
    SmallVector<Int> counts = tripsOf(b, loop, mapping);
    auto [row, column] = tileAt({&b, blockId(gpu::Dimension::x)}, counts[2], counts[3], band);
    SmallVector<Value> tile = {blockId(gpu::Dimension::z), blockId(gpu::Dimension::y), row, column};
    for (auto [variable, number, step] :
         llvm::zip(loop.getInductionVars(), ArrayRef(tile).take_back(loop.getRank()),
                   loop.getStaticStep()))
      mapping.map(variable, b.createOrFold<arith::MulIOp>(number, indexConstant(b, step)));
    for (Operation &op : loop.getBody()->without_terminator())
      b.clone(op, mapping);
    gpu::ReturnOp::create(b);

    // The target sets the block's size, once it has shared the tile out.
    b.setInsertionPoint(loop);
    Value one = indexConstant(b, 1);
    counts = tripsOf(b, loop, {});
    gpu::KernelDim3 grid = {counts[2] * counts[3].value, counts[1], counts[0]};
    auto launch = gpu::LaunchFuncOp::create(b, kernel, grid, gpu::KernelDim3{one, one, one},
                                            nullptr, buffers);
    if (loop->hasAttr(preparesAttribute))
      launch->setAttr(preparesAttribute, b.getUnitAttr());
    loop.erase();
    return success();
  }

  /// Constants and views are made again inside the kernel, so that it takes only whole buffers.
  static LogicalResult recompute(OpBuilder &b, Value value, IRMapping &mapping) {
    if (mapping.contains(value))
      return success();
    Operation *op = value.getDefiningOp();
    if (!op || !isMemoryEffectFree(op))
      return emitError(value.getLoc(), "a kernel cannot use this value of the host");
    for (Value operand : op->getOperands())
      if (failed(recompute(b, operand, mapping)))
        return failure();
    b.clone(*op, mapping);
    return success();
  }

  LogicalResult run(Operation *root) {
    auto module = dyn_cast<ModuleOp>(root);
    if (!module || band < 1)
      return root->emitError("expected the whole module, and a 'band' of at least 1");
    auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(), b.getUnitAttr());
    auto kernels = gpu::GPUModuleOp::create(b, "kernels");
    return rewriteEach<scf::ForallOp>(module, [&](auto loop) { return outline(loop, kernels); });
  }
};

} // namespace

std::unique_ptr<Pass> createOutlineKernels() { return std::make_unique<OutlineKernels>(); }

} // namespace lh
