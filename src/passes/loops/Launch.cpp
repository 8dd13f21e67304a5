// From a parallel loop to a kernel and its launch.
#include "passes/Int.h"
#include "passes/loops/Steps.h"

#include <mlir/Transforms/RegionUtils.h>

#include <numeric>

namespace lh::loops {
namespace {

/// Builds the kernel's code where the loop stood, and then moves it into a gpu.func.
class Outliner {
public:
  explicit Outliner(scf::ParallelOp loop) : loop(loop), b(loop.getLoc(), loop) {
    for (auto [end, step] : llvm::zip(loop.getUpperBound(), loop.getStep()))
      trips.push_back(indexOf(b, end).ceilDiv(*getConstantIntValue(step)));
  }

  static LogicalResult check(scf::ParallelOp loop) {
    if (!isa<func::FuncOp>(loop->getParentOp()) || loop.getNumResults() > 0 ||
        !llvm::all_of(loop.getLowerBound(), isZeroInteger) ||
        !getConstantIntValues(getAsOpFoldResult(loop.getStep())))
      return loop.emitError(
          "expected a loop without results, from 0 in constant steps, directly in a function");
    return success();
  }

  Int productOf(ArrayRef<Int> factors) {
    Int all = indexOf(b, 1);
    for (const Int &factor : factors)
      all = all * factor.value;
    return all;
  }

  /// The digits of a number, with the last running fastest.
  static SmallVector<Int> digitsOf(Int number, ArrayRef<Int> bases) {
    SmallVector<Int> digits(bases);
    for (size_t i = bases.size(); i-- > 0;) {
      digits[i] = i == 0 ? number : number % bases[i].value;
      number = number / bases[i].value;
    }
    return digits;
  }

  /// What is built from here on is the kernel's.
  void enterKernel() {
    code = scf::ExecuteRegionOp::create(b, TypeRange());
    b.createBlock(&code.getRegion());
    b.setInsertionPoint(scf::YieldOp::create(b));
  }

  /// `trip` counts along each dimension of the loop.
  void copyBody(ArrayRef<Int> trip) {
    IRMapping mapping;
    for (auto [index, number, step] :
         llvm::zip_equal(loop.getInductionVars(), trip, loop.getStep()))
      mapping.map(index, (number * step).value);
    for (Operation &op : loop.getBody()->without_terminator())
      b.clone(op, mapping);
  }

  gpu::GPUFuncOp launch(Value groups, int64_t groupSize) {
    auto host = cast<func::FuncOp>(loop->getParentOp());
    auto module = host->getParentOfType<ModuleOp>();
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(), b.getUnitAttr());
    b.setInsertionPointToEnd(module.getBody());
    b.setInsertionPointToStart(gpu::GPUModuleOp::create(b, "kernels").getBody());
    auto kernel = gpu::GPUFuncOp::create(b, host.getName(), b.getFunctionType({}, {}));
    kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());

    SetVector<Value> captured;
    getUsedValuesDefinedAbove(code.getRegion(), captured);
    b.setInsertionPointToStart(&kernel.front());
    for (Value value : captured)
      bringIn(value, kernel);
    for (Operation &op : code.getRegion().front().without_terminator())
      b.clone(op, inKernel);
    gpu::ReturnOp::create(b);

    b.setInsertionPoint(loop);
    Value one = indexConstant(b, 1);
    gpu::LaunchFuncOp::create(b, kernel, gpu::KernelDim3{groups, one, one},
                              gpu::KernelDim3{indexConstant(b, groupSize), one, one}, nullptr,
                              operands);
    code.erase();
    loop.erase();
    return kernel;
  }

  scf::ParallelOp loop;
  ImplicitLocOpBuilder b;
  SmallVector<Int> trips;
  scf::ExecuteRegionOp code;

private:
  /// A kernel takes whole buffers, and sizes as i64.
  void bringIn(Value value, gpu::GPUFuncOp kernel) {
    if (inKernel.contains(value))
      return;
    Operation *op = value.getDefiningOp();
    if (isa_and_nonnull<arith::ConstantOp, memref::CollapseShapeOp, memref::ExpandShapeOp>(op)) {
      for (Value operand : op->getOperands())
        bringIn(operand, kernel);
      b.clone(*op, inKernel);
      return;
    }
    ImplicitLocOpBuilder host(b.getLoc(), code);
    Value passed =
        value.getType().isIndex() ? arith::IndexCastOp::create(host, b.getI64Type(), value) : value;
    (void)kernel.insertArgument(operands.size(), passed.getType(), nullptr, b.getLoc());
    Value argument = kernel.getArgument(operands.size());
    operands.push_back(passed);
    inKernel.map(value, passed == value ? argument
                                        : arith::IndexCastOp::create(b, value.getType(), argument));
  }

  IRMapping inKernel;
  SmallVector<Value> operands;
};

} // namespace

FailureOr<gpu::GPUFuncOp> mapToTasks(scf::ParallelOp rows, int64_t threads, int64_t trips,
                                     int64_t tileRows) {
  if (failed(Outliner::check(rows)))
    return failure();
  Outliner outliner(rows);
  ImplicitLocOpBuilder &b = outliner.b;
  ArrayRef<Int> outer = ArrayRef(outliner.trips).drop_back();
  Int height = outliner.productOf(outer), width = outliner.trips.back();
  int64_t tileWidth =
      std::clamp<int64_t>(width.known().value_or(trips), 1, std::max<int64_t>(trips / tileRows, 1));
  int64_t tileHeight = roundUp(std::max<int64_t>(trips / tileWidth, 1), tileRows);
  Int across = width.ceilDiv(tileWidth), tasks = height.ceilDiv(tileHeight) * across.value;

  outliner.enterKernel();
  Int task{&b, gpu::BlockIdOp::create(b, gpu::Dimension::x)};
  auto enterLoop = [&](Int first, int64_t count, Int end, int64_t step = 1) {
    auto loop = scf::ForOp::create(b, first.value, (first + count).min(end.value).value,
                                   indexConstant(b, step));
    b.setInsertionPointToStart(loop.getBody());
    return Int{&b, loop.getInductionVar()};
  };
  Int top = task / across.value * tileHeight, left = task % across.value * tileWidth;
  Int row = enterLoop(top, tileHeight, height, tileRows);
  Int column = enterLoop(left, tileWidth, width);
  if (tileRows > 1)
    row = enterLoop(row, tileRows, height);
  SmallVector<Int> trip = Outliner::digitsOf(row, outer);
  trip.push_back(column);
  outliner.copyBody(trip);
  return outliner.launch(tasks, std::min(threads, tasks.known().value_or(threads)));
}

FailureOr<gpu::GPUFuncOp> mapToThreads(scf::ParallelOp rows, int64_t workgroup, int64_t tileRows,
                                       int64_t repeat) {
  if (failed(Outliner::check(rows)))
    return failure();
  auto given = rows->getAttrOfType<DenseI64ArrayAttr>(teamAttribute);
  Team team = given ? Team{given[0], given[1]} : Team{1, 1};
  if (workgroup % (team.size * team.stride) != 0)
    return rows.emitError("the workgroup is not made of whole teams");
  if (auto cluster = rows->getAttrOfType<IntegerAttr>(clusterSizeAttribute))
    team.cluster = cluster.getInt();
  if (team.cluster > 1 && repeat > 1)
    return rows.emitError("a team that spans a cluster takes only one row");
  Outliner outliner(rows);
  ImplicitLocOpBuilder &b = outliner.b;

  // The trips of a tile's rows become the last digit, so that neighbouring work-items take them.
  SmallVector<Int> bases = outliner.trips;
  size_t tiled = bases.size() - 2;
  tileRows = bases.size() < 2 ? 1 : std::gcd(tileRows, bases[tiled].known().value_or(1));
  if (tileRows > 1) {
    bases[tiled] = bases[tiled] / tileRows;
    bases.push_back(indexOf(b, tileRows));
  }
  int64_t perGroup = workgroup / team.size;
  Int total = outliner.productOf(bases), turns = total.ceilDiv(perGroup),
      groups = turns.ceilDiv(repeat) * team.cluster;

  outliner.enterKernel();
  Int item{&b, gpu::ThreadIdOp::create(b, gpu::Dimension::x)},
      group{&b, gpu::BlockIdOp::create(b, gpu::Dimension::x)};
  Int turn = group / team.cluster * repeat;
  if (repeat > 1) {
    auto loop = scf::ForOp::create(b, turn.value, (turn + repeat).min(turns.value).value,
                                   indexConstant(b, 1));
    loop->setAttr(teamAttribute, b.getDenseI64ArrayAttr({team.size, team.stride}));
    b.setInsertionPointToStart(loop.getBody());
    turn.value = loop.getInductionVar();
  }
  Int number = turn * perGroup +
               (item / (team.size * team.stride) * team.stride + (item % team.stride).value).value;
  auto run = [&](Int own) {
    SmallVector<Int> trip = Outliner::digitsOf(own, bases);
    if (tileRows > 1) {
      Int within = trip.pop_back_val();
      trip[tiled] = trip[tiled] * tileRows + within.value;
    }
    outliner.copyBody(trip);
  };
  Value hasWork = number.below(total.value);
  if (total.known().value_or(1) % perGroup == 0) {
    run(number);
  } else if (team.size == 1 && repeat == 1) {
    emitIf(b, hasWork, [&] { run(number); });
  } else {
    // A team past the end must reach the barriers too, so it repeats the last row and stores
    // nothing.
    run(number.min((total - 1).value));
    for (Operation *op : collect<Operation *>(outliner.code))
      if (isa<memref::StoreOp, vector::StoreOp>(op) &&
          !cast<MemRefType>(op->getOperand(1).getType()).getMemorySpace()) {
        b.setInsertionPoint(op);
        emitIf(b, hasWork, [&] { op->moveBefore(&*b.getInsertionPoint()); });
      }
  }
  return outliner.launch(groups, workgroup);
}

} // namespace lh::loops
