// Which block takes which tile, and when it may start.

#include "compiler/cuda/Passes.h"

namespace lh::cuda {
namespace {

/// TMA fills what lies past an edge several times more slowly than it loads. Two blocks then write
/// the overlap, with the same values.
struct ShiftEdges : SimplePass<ShiftEdges> {
  static constexpr auto name = "lh-cuda-shift-edges";
  static constexpr auto summary = "Move a product's last tiles back, to end at the matrix's edge";

  static LogicalResult run(Operation *root) {
    for (scf::ForallOp loop : collect<scf::ForallOp>(root)) {
      if (!hasProduct(loop) || loop.getRank() < 2)
        continue;
      auto b = ImplicitLocOpBuilder::atBlockBegin(loop.getLoc(), loop.getBody());
      for (int64_t side : {loop.getRank() - 2, loop.getRank() - 1}) {
        OpFoldResult end = loop.getMixedUpperBound()[side];
        Extent extent = extentOf(end);
        int64_t tile = loop.getStaticStep()[side];
        // A box must start on 16 bytes of its row, which are at most 8 elements here.
        bool aligned =
            extent.multipleOf % 8 == 0 || (side == loop.getRank() - 2 && readsRowsOfA(loop));
        if (tile < 1 || extent.most < tile || !aligned)
          continue;
        auto shifted =
            arith::MinUIOp::create(b, loop.getInductionVar(side), indexOf(b, end).max(tile) - tile);
        loop.getInductionVar(side).replaceAllUsesExcept(shifted, shifted);
      }
    }
    return success();
  }

  static bool readsRowsOfA(scf::ForallOp loop) {
    return liesAlongK(collect<vector::ContractionOp>(loop).front(), 0);
  }
};

struct ClusterTiles : SimplePass<ClusterTiles, NVVM::NVVMDialect> {
  static constexpr auto name = "lh-cuda-cluster-tiles";
  static constexpr auto summary =
      "Give each trip of a product's scf.forall to a cluster: tiles one above the other";
  Option<int64_t> size{*this, "size", llvm::cl::desc("Blocks in a cluster"), llvm::cl::init(2)};

  LogicalResult stack(scf::ForallOp loop) {
    if (!hasProduct(loop))
      return success();
    SmallVector<int64_t> steps(loop.getStaticStep());
    if (size < 1 || steps.size() < 2 || !loop.getDynamicStep().empty())
      return loop.emitError(
          "expected constant steps over rows and columns, and a 'size' of at least 1");
    Value row = loop.getInductionVar(steps.size() - 2);
    auto b = ImplicitLocOpBuilder::atBlockBegin(loop.getLoc(), loop.getBody());
    Value offset = Emitter(b).read<NVVM::ClusterId>() * steps.end()[-2];
    auto own =
        arith::AddIOp::create(b, row, arith::IndexCastUIOp::create(b, b.getIndexType(), offset));
    row.replaceAllUsesExcept(own, own);
    steps.end()[-2] *= size;
    loop.setStaticStep(steps);
    return success();
  }

  LogicalResult run(Operation *root) {
    return rewriteEach<scf::ForallOp>(root, [&](auto loop) { return stack(loop); });
  }
};

struct PersistentGrid : SimplePass<PersistentGrid, NVVM::NVVMDialect, scf::SCFDialect> {
  static constexpr auto name = "lh-cuda-persistent-grid";
  static constexpr auto summary = "Let a fixed number of blocks loop over a product's tiles";
  Option<int64_t> blocks{*this, "blocks", llvm::cl::desc("The most blocks"), llvm::cl::init(132)};
  Option<int64_t> cluster{*this, "cluster", llvm::cl::desc("Blocks that take a trip together"),
                          llvm::cl::init(1)};

  LogicalResult persist(gpu::GPUFuncOp kernel) {
    if (!hasProduct(kernel))
      return success();
    gpu::LaunchFuncOp launch = launchOf(kernel);
    if (!launch || cluster < 1 || blocks < cluster)
      return kernel.emitError("expected a kernel that is launched, and room for a cluster");

    ImplicitLocOpBuilder b(launch.getLoc(), launch);
    Emitter emit(b);
    SmallVector<Int> grid = {emit.number(launch.getGridSizeX()), emit.number(launch.getGridSizeY()),
                             emit.number(launch.getGridSizeZ())};
    Int clusters = (grid[0] * grid[1].value * grid[2].value).min(blocks / cluster);
    launch.getGridSizeXMutable().assign((clusters * cluster.getValue()).as(b.getIndexType()).value);
    launch.getGridSizeYMutable().assign(indexConstant(b, 1));
    launch.getGridSizeZMutable().assign(indexConstant(b, 1));
    if (cluster > 1)
      kernel->setAttr(NVVM::NVVMDialect::getClusterDimAttrName(),
                      b.getDenseI32ArrayAttr({int32_t(cluster), 1, 1}));

    SmallVector<gpu::BlockIdOp> ids = collect<gpu::BlockIdOp>(kernel);
    Block &entry = kernel.front();
    b.setInsertionPointToStart(&entry);
    for (Int *size : {&grid[0], &grid[1], &grid[2], &clusters})
      *size = size->known() ? emit.number(*size->known()) : emit.number(addArgument(kernel, *size));
    Int first = emit.read<NVVM::BlockIdXOp>() / cluster.getValue();
    auto loop = scf::ForOp::create(b, first, grid[0] * grid[1].value * grid[2].value, clusters);
    Block *body = loop.getBody();
    body->getOperations().splice(body->begin(), entry.getOperations(), ++loop->getIterator(),
                                 entry.getTerminator()->getIterator());
    for (gpu::BlockIdOp id : ids) {
      b.setInsertionPoint(id);
      auto axis = static_cast<size_t>(id.getDimension());
      Int number = emit.number(loop.getInductionVar());
      for (Int faster : ArrayRef(grid).take_front(axis))
        number = number / faster.value;
      // A division by what is not a constant takes long, and the slowest axis needs none.
      if (llvm::any_of(ArrayRef(grid).drop_front(axis + 1),
                       [](Int size) { return size.known() != 1; }))
        number = number % grid[axis].value;
      id.replaceAllUsesWith(grid[axis].known() == 1 ? indexConstant(b, 0)
                                                    : number.as(b.getIndexType()).value);
      id.erase();
    }
    return success();
  }

  LogicalResult run(Operation *root) {
    return rewriteEach<gpu::GPUFuncOp>(root, [&](auto kernel) { return persist(kernel); });
  }
};

struct OverlapLaunches : SimplePass<OverlapLaunches, NVVM::NVVMDialect> {
  static constexpr auto name = "lh-cuda-overlap-launches";
  static constexpr auto summary =
      "Let kernels start early, and wait for the one before until they touch memory";

  static LogicalResult run(Operation *root) {
    for (gpu::GPUFuncOp kernel : collect<gpu::GPUFuncOp>(root)) {
      auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
      NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::wait);
      NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::launch_dependents);
      if (gpu::LaunchFuncOp launch = launchOf(kernel))
        launch->setAttr(earlyStartAttribute, b.getUnitAttr());
    }
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createShiftEdges() { return std::make_unique<ShiftEdges>(); }
std::unique_ptr<Pass> createClusterTiles() { return std::make_unique<ClusterTiles>(); }
std::unique_ptr<Pass> createPersistentGrid() { return std::make_unique<PersistentGrid>(); }
std::unique_ptr<Pass> createOverlapLaunches() { return std::make_unique<OverlapLaunches>(); }

} // namespace lh::cuda
