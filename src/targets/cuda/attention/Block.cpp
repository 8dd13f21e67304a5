#include "targets/cuda/attention/Block.h"

#include "targets/cuda/Instructions.h"
#include "targets/cuda/Steps.h"

#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::cuda {

using attention::Function;
using attention::Kernel;

int64_t panelsOf(int64_t columns) { return ceilDiv(columns, panelColumns); }

AttentionBlock::AttentionBlock(Kernel &kernel, const AttentionOptions &options, Value blocks)
    : kernel(kernel), options(options), blocks(blocks),
      warpgroups(kernel.function.tiling.queries / warpgroupRows),
      panelSize(kernel.function.tiling.keys * rowBytes),
      keys(kernel.b, kernel.op, options.stages, panelsOf(kernel.function.headSize) * panelSize,
           warpgroups * warpgroupWarps),
      values(kernel.b, kernel.op, options.stages, panelsOf(kernel.function.valueSize) * panelSize,
             warpgroups * warpgroupWarps),
      queriesStart(
          reserveShared(kernel.op, panelsOf(kernel.function.headSize) * warpgroups * panelBytes)) {}

Int AttentionBlock::tileCount() {
  Int all = kernel.tileCount(), first = kernel.group() * options.run;
  Value lap = kernel.size(blocks) * options.run;
  return all / lap * options.run +
         ((all % lap).max(first.value) - first.value).min(options.run).value;
}

attention::Tile AttentionBlock::tile(Int number) {
  Int unit = number / options.run * kernel.size(blocks).value + kernel.group().value;
  return kernel.tile(unit * options.run + (number % options.run).value, options.run == 2);
}

void produceAttention(AttentionBlock &block, Value keyMap, Value valueMap) {
  Kernel &kernel = block.kernel;
  const Function &function = kernel.function;
  ImplicitLocOpBuilder &b = kernel.b;
  Emitter emit(b);
  emitFor(kernel.index(0), block.tileCount(), 1, [&](Int number) {
    attention::Tile tile = block.tile(number);
    attention::Matrix keys = kernel.matrixOf(function.keys, tile.batch),
                      values = kernel.matrixOf(function.values, tile.batch);
    Int visits = tile.blocks.end - tile.blocks.first.value;
    auto load = [&](bool ofKeys, Int visit) {
      const Ring &ring = ofKeys ? block.keys : block.values;
      const attention::Matrix &matrix = ofKeys ? keys : values;
      int64_t panels = panelsOf(ofKeys ? function.headSize : function.valueSize);
      Value landed = ring.acquire(panels * block.panelSize);
      Int row = (tile.blocks.end - 1 - visit.value) * function.tiling.keys;
      for (int64_t panel = 0; panel < panels; ++panel)
        emit.loadBox(ring.offset() + panel * block.panelSize, ofKeys ? keyMap : valueMap,
                     {emit.number(matrix.firstColumn) + panel * panelColumns, emit.number(row),
                      emit.number(matrix.number)},
                     landed);
      ring.advance();
    };
    // In the order of their use: the keys are one block ahead of the values.
    load(true, kernel.index(0));
    emitFor(kernel.index(1), visits, 1, [&](Int visit) {
      load(true, visit);
      load(false, visit - 1);
    });
    load(false, visits - 1);
  });
}

namespace {

struct Attention
    : SimplePass<Attention, NVVM::NVVMDialect, LLVM::LLVMDialect, gpu::GPUDialect,
                 math::MathDialect, memref::MemRefDialect, scf::SCFDialect, vector::VectorDialect> {
  static constexpr auto name = "lh-cuda-attention";
  static constexpr auto summary = "Make an attention function a kernel of TMA and wgmma";
  Option<int64_t> queries{*this, "queries", llvm::cl::desc("Of a tile"), llvm::cl::init(128)};
  Option<int64_t> keys{*this, "keys", llvm::cl::desc("Of a block"), llvm::cl::init(64)};
  Option<int64_t> splits{*this, "splits", llvm::cl::desc("Parts of the keys"), llvm::cl::init(1)};
  Option<int64_t> stages{*this, "stages", llvm::cl::desc("Of each ring"), llvm::cl::init(2)};
  Option<int64_t> sms{*this, "sms", llvm::cl::desc("Of the device"), llvm::cl::init(132)};
  Option<int64_t> blocksPerSm{*this, "blocks-per-sm", llvm::cl::desc("1 or 2"), llvm::cl::init(1)};
  Option<bool> pairs{*this, "pairs", llvm::cl::desc("Take a long and a short tile together")};
  Option<bool> queriesInRegisters{*this, "queries-in-registers", llvm::cl::desc("Keep them there")};
  Option<bool> pingPong{*this, "ping-pong", llvm::cl::desc("Let the warpgroups take turns")};
  Option<bool> earlyStart{*this, "early-start", llvm::cl::desc("Overlap the launch before")};

  LogicalResult check(const Function &function) {
    constexpr int64_t widest = 256, tmaUnit = 8;
    if (queries % warpgroupRows != 0 || queries > 3 * warpgroupRows || keys % wgmmaDepth != 0 ||
        keys > widest || stages < 1 || sms < 1)
      return function.host.emitError("expected 64, 128 or 192 'queries', up to 256 'keys' in steps "
                                     "of 16, and at least 1 of 'stages' and of 'sms'");
    if (blocksPerSm != 1 && (blocksPerSm != 2 || queries != warpgroupRows))
      return function.host.emitError("expected 1 for 'blocks-per-sm', or with 64 'queries' 2");
    if (function.keys.element().getIntOrFloatBitWidth() != 16 || function.headSize % tmaUnit != 0 ||
        function.valueSize % tmaUnit != 0 || function.valueSize > widest)
      return function.host.emitError("expected f16 or bf16, in heads of up to 256 in steps of 8");
    return success();
  }

  /// Two blocks on each SM share the memory's rate, so that an even share of the runs matters more
  /// than a full grid.
  Int gridFor(Int runs) {
    if (blocksPerSm == 1)
      return runs.min(sms.getValue());
    Int each = runs.ceilDiv(blocksPerSm * sms);
    return (runs + each.value - 1) / each.value;
  }

  void setRegisters(const Emitter &emit, NVVM::SetMaxRegisterAction action) {
    // Two warpgroups then have those of 128 for each thread between them.
    constexpr int64_t ofProducer = 24, ofConsumer = 2 * 128 - ofProducer;
    bool produces = action == NVVM::SetMaxRegisterAction::decrease;
    if (blocksPerSm == 1)
      emit.setRegisters(queries / warpgroupRows, action);
    else
      NVVM::SetMaxRegisterOp::create(emit.b, produces ? ofProducer : ofConsumer, action);
  }

  LogicalResult build(const Function &function) {
    AttentionOptions options{stages, pairs ? 2 : 1, queriesInRegisters,
                             pingPong && queries > warpgroupRows};
    ImplicitLocOpBuilder host = function.atEnd();
    Value grid = gridFor(function.tileCount(host).ceilDiv(options.run));
    Kernel kernel(function, "", grid, 1);
    int64_t warpgroups = queries / warpgroupRows;
    setBlockSize(kernel.op, (1 + warpgroups) * warpgroupThreads);
    kernel.op->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                       host.getI32IntegerAttr(static_cast<int32_t>(blocksPerSm)));
    FailureOr<Value> keyMap = addTensorMap(kernel.op, kernel.argument(function.keys.buffer), keys),
                     valueMap =
                         addTensorMap(kernel.op, kernel.argument(function.values.buffer), keys);
    if (failed(keyMap) || failed(valueMap))
      return failure();

    ImplicitLocOpBuilder &b = kernel.b;
    Emitter emit(b);
    emit.inFirstWarpOnce([&] {
      for (Value map : {*keyMap, *valueMap})
        Instructions(b, function.keys.element()).prefetchTensorMap(map);
    });
    AttentionBlock block(kernel, options, grid);
    if (earlyStart)
      emit.awaitEarlierLaunch(kernel.op);
    Int warp = emit.warp();
    auto roles = scf::IfOp::create(b, warp.below(warpgroupWarps), /*withElseRegion=*/true);
    b.setInsertionPoint(roles.thenYield());
    setRegisters(emit, NVVM::SetMaxRegisterAction::decrease);
    emitIf(b, warp.below(1),
           [&] { emit.once([&] { produceAttention(block, *keyMap, *valueMap); }); });
    b.setInsertionPoint(roles.elseYield());
    setRegisters(emit, NVVM::SetMaxRegisterAction::increase);
    consumeAttention(block, warp - warpgroupWarps);
    return success();
  }

  LogicalResult lower(func::FuncOp host) {
    FailureOr<Function> function = Function::read(host, {queries, keys, splits});
    if (failed(function) || failed(check(*function)) || failed(build(*function)))
      return failure();
    gpu::GPUFuncOp joining = attention::addJoiningKernel(*function, warpThreads);
    function->finish();
    return joining && earlyStart ? overlapLaunch(joining) : success();
  }

  LogicalResult run(Operation *root) {
    return rewriteEach<func::FuncOp>(root, [&](func::FuncOp host) { return lower(host); });
  }
};

} // namespace

std::unique_ptr<Pass> createAttention() { return std::make_unique<Attention>(); }

} // namespace lh::cuda
