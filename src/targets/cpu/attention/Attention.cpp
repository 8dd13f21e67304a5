// A task's way through the blocks of keys, with the softmax between the two products.

#include "passes/loops/Steps.h"
#include "passes/maths/Coefficients.h"
#include "targets/cpu/Passes.h"
#include "targets/cpu/attention/Products.h"

#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::cpu {

using attention::Function;
using attention::Kernel;
using attention::Number;

AttentionTask::AttentionTask(Kernel &kernel, int64_t lanes, int64_t registers)
    : kernel(kernel), function(kernel.function), b(kernel.b), tile(kernel.tile(kernel.group())),
      lanes(lanes), registers(registers), rows(function.tiling.queries),
      width(std::max(rows, lanes)),
      scores(array((function.tiling.keys + std::max<int64_t>(lanes, 8)) * rows, b.getF32Type())) {}

Value AttentionTask::array(int64_t size, Type element) {
  auto top = ImplicitLocOpBuilder::atBlockBegin(b.getLoc(), &kernel.op.front());
  return memref::AllocaOp::create(top, MemRefType::get(size, element));
}

Number AttentionTask::vectorAt(Value array, Int offset, int64_t width) {
  return {b, vector::LoadOp::create(b, VectorType::get(width, getElementTypeOrSelf(array)), array,
                                    offset.value)};
}

void AttentionTask::put(Number vector, Value array, Int offset) {
  vector::StoreOp::create(b, vector.get(), array, offset.value);
}

Number AttentionTask::splat(Number scalar, int64_t width) {
  return {b,
          vector::BroadcastOp::create(b, VectorType::get(width, scalar.element()), scalar.get())};
}

Number AttentionTask::read(Value buffer, Int offset, int64_t width) {
  return vectorAt(kernel.flat(buffer), offset, width).to<arith::ExtFOp>(b.getF32Type());
}

Int AttentionTask::offsetOfKey(const attention::Tensor &tensor, Int key) {
  attention::Matrix matrix = kernel.matrixOf(tensor, tile.batch);
  return (matrix.number * kernel.keyCount().value + key.value) * matrix.pitch.value +
         matrix.firstColumn.value;
}

namespace {

/// 2^x for an x that is at most a little over 0. What would be subnormal is 0, so that hidden and
/// distant keys take no slow path.
Number weightOf(Number x) {
  constexpr double bias = 127, shift = 0x1.8p23 + bias;
  x = atLeast(x, -bias);
  Number shifted = x + shift, rest = x - (shifted - shift);
  return fma(maths::exp2Tail(rest), rest, 1) * (shifted.bits() << 23).asFloat(x.element());
}

class TaskBuilder {
public:
  explicit TaskBuilder(AttentionTask &task)
      : task(task), kernel(task.kernel), function(task.function), b(task.b),
        keysAtOnce(task.width / task.rows),
        products(task.rows < task.lanes ? productsAlongHeads(task) : productsAcrossQueries(task)),
        firsts(task.array(task.width, b.getI32Type())),
        ends(task.array(task.width, b.getI32Type())) {}

  void build() {
    const attention::Tile &tile = task.tile;
    int64_t blockKeys = function.tiling.keys;
    noteKeysSeen();
    Values start = {task.splat(kernel.lowestPeak(), task.width).get(),
                    task.splat(kernel.real(0), task.width).get()};
    Values end =
        emitFor(tile.blocks.first, tile.blocks.end, 1, start, [&](Int block, ValueRange old) {
          Int first = block * blockKeys;
          Int count = (tile.endOfKeys.max(first.value) - first.value).min(blockKeys);
          products->multiplyKeys(first, count);
          if (!function.scores.isPlain())
            makeScores(first, count);
          if (kernel.needsMasks())
            emitIf(b, (Number(b, kernel.isWhole(tile, block)) == 0).get(),
                   [&] { mask(first, count); });

          Number oldPeaks(b, old[0]),
              peaks = atLeast(kernel.peakOf(largestScores(count)), oldPeaks);
          Number factors = weightOf(kernel.gap(oldPeaks, peaks));
          Number totals = fma({b, old[1]}, factors, weigh(count, peaks));
          products->addValues(first, count, factors);
          return Values{peaks.get(), totals.get()};
        });
    store({b, end[0]}, acrossKeys({b, end[1]}, [](Number x, Number y) { return x + y; }));
  }

private:
  /// Each lane's limits, counted from the first key of its vector.
  void noteKeysSeen() {
    if (!kernel.needsMasks())
      return;
    emitFor(kernel.index(0), kernel.index(task.width), 1, [&](Int lane) {
      attention::Range seen = kernel.keysSeen(task.tile, task.query(lane % task.rows));
      for (auto [limit, array] : {std::pair{seen.first, firsts}, {seen.end, ends}})
        memref::StoreOp::create(b, (limit - (lane / task.rows).value).as(b.getI32Type()), array,
                                lane.value);
    });
  }

  void makeScores(Int first, Int count) {
    emitFor(kernel.index(0), count, 1, [&](Int key) {
      scf::ForOp overRows = emitFor(kernel.index(0), kernel.index(task.rows), 1, [&](Int row) {
        Value offset = key * task.rows + row.value;
        Value score = kernel.score(memref::LoadOp::create(b, task.scores, offset), task.query(row),
                                   first + key.value);
        memref::StoreOp::create(b, score, task.scores, offset);
      });
      (void)loops::vectorize(overRows, {task.rows});
    });
  }

  Number scoresAt(Int key) { return task.vectorAt(task.scores, key * task.rows, task.width); }

  /// It also hides what a vector has past the last key.
  void mask(Int first, Int count) {
    Number firstSeen = task.vectorAt(firsts, kernel.index(0), task.width),
           endOfSeen = task.vectorAt(ends, kernel.index(0), task.width);
    emitFor(kernel.index(0), count, keysAtOnce, [&](Int key) {
      Number number = task.splat({b, (first + key.value).as(b.getI32Type())}, task.width);
      Number scores = select(number < endOfSeen, scoresAt(key), -HUGE_VAL);
      task.put(select(number < firstSeen, -HUGE_VAL, scores), task.scores, key * task.rows);
    });
  }

  /// Combines the lanes that have the same query.
  Number acrossKeys(Number vector, function_ref<Number(Number, Number)> combine) {
    for (int64_t distance = task.rows; distance < task.width; distance *= 2) {
      auto others =
          llvm::map_to_vector(llvm::seq(task.width), [&](int64_t i) { return i ^ distance; });
      vector =
          combine(vector, {b, vector::ShuffleOp::create(b, vector.get(), vector.get(), others)});
    }
    return vector;
  }

  /// A NaN is passed over here, and comes back in its weight.
  Number largestScores(Int count) {
    Values largest = emitFor(kernel.index(0), count, keysAtOnce,
                             task.splat(kernel.real(-HUGE_VAL), task.width).get(),
                             [&](Int key, ValueRange soFar) {
                               return Values{atLeast({b, soFar[0]}, scoresAt(key)).get()};
                             });
    return acrossKeys({b, largest[0]}, maths::atLeast);
  }

  /// Turns the scores into weights, and returns their sums.
  Number weigh(Int count, Number peaks) {
    Values sums =
        emitFor(kernel.index(0), count, keysAtOnce, task.splat(kernel.real(0), task.width).get(),
                [&](Int key, ValueRange soFar) {
                  Number weights = weightOf(kernel.exponent(scoresAt(key), peaks));
                  task.put(weights, task.scores, key * task.rows);
                  return Values{(Number(b, soFar[0]) + weights).get()};
                });
    return {b, sums[0]};
  }

  void store(Number peaks, Number totals) {
    Value sums = products->sumsByRow(), ofRows = task.array(2 * task.width, b.getF32Type());
    task.put(peaks, ofRows, kernel.index(0));
    task.put(totals, ofRows, kernel.index(task.width));
    Int count = (kernel.queryCount() - task.tile.firstQuery.value).min(task.rows);
    emitFor(kernel.index(0), count, 1, [&](Int row) {
      Number peak(b, memref::LoadOp::create(b, ofRows, row.value)),
          total(b, memref::LoadOp::create(b, ofRows, (row + task.width).value));
      Kernel::Result result =
          kernel.result(task.tile, task.query(row), peak, total, intConstant(b, 1, 1));
      scf::ForOp columns =
          emitFor(kernel.index(0), kernel.index(function.valueSize), 1, [&](Int column) {
            Number sum(b, memref::LoadOp::create(b, sums,
                                                 (row * function.valueSize + column.value).value));
            kernel.store((sum * result.factor).get(), result.buffer, result.offset + column.value);
          });
      (void)loops::vectorize(columns, {2 * task.lanes});
    });
  }

  AttentionTask &task;
  Kernel &kernel;
  const Function &function;
  ImplicitLocOpBuilder &b;
  /// In one vector of scores.
  int64_t keysAtOnce;
  std::unique_ptr<AttentionProducts> products;
  Value firsts, ends;
};

struct Attention : SimplePass<Attention, LLVM::LLVMDialect, gpu::GPUDialect, math::MathDialect,
                              memref::MemRefDialect, scf::SCFDialect, vector::VectorDialect> {
  static constexpr auto name = "lh-cpu-attention";
  static constexpr auto summary = "Make an attention function a task for each tile of queries";
  Option<int64_t> queries{*this, "queries", llvm::cl::desc("Of a tile"), llvm::cl::init(16)};
  Option<int64_t> keys{*this, "keys", llvm::cl::desc("Of a block"), llvm::cl::init(48)};
  Option<int64_t> splits{*this, "splits", llvm::cl::desc("Parts of the keys"), llvm::cl::init(1)};
  Option<int64_t> lanes{*this, "lanes", llvm::cl::desc("Floats in a register"), llvm::cl::init(8)};
  Option<int64_t> registers{*this, "registers", llvm::cl::desc("Of the CPU"), llvm::cl::init(16)};

  LogicalResult lower(func::FuncOp host) {
    // LLVM computes a vector of any other size one element at a time.
    if (!llvm::is_contained({4, 8, 16}, lanes.getValue()) || keys % lanes != 0 ||
        !llvm::isPowerOf2_64(queries))
      return host.emitError("expected 4, 8 or 16 'lanes', a multiple of that of 'keys', and a "
                            "power of two of 'queries'");
    FailureOr<Function> function = Function::read(host, {queries, keys, splits});
    if (failed(function))
      return failure();
    ImplicitLocOpBuilder atEnd = function->atEnd();
    Kernel kernel(*function, "", function->tileCount(atEnd), 1);
    AttentionTask task(kernel, lanes, registers);
    TaskBuilder(task).build();
    attention::addJoiningKernel(*function, 0);
    function->finish();
    return success();
  }

  LogicalResult run(Operation *root) {
    return rewriteEach<func::FuncOp>(root, [&](func::FuncOp host) { return lower(host); });
  }
};

} // namespace

std::unique_ptr<Pass> createAttention() { return std::make_unique<Attention>(); }

} // namespace lh::cpu
