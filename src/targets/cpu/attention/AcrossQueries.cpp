// Both products have the micro-kernel of a GEMM: a few registers of queries meet one broadcast
// element of each of several keys, or of several columns of a value. So only the queries and the
// sums are transposed, once for each tile, and the keys and values are read where they lie.

#include "targets/cpu/attention/Products.h"

namespace lh::cpu {
namespace {

using attention::Number;

class AcrossQueries final : public AttentionProducts {
public:
  explicit AcrossQueries(AttentionTask &task)
      : task(task), kernel(task.kernel), function(task.function), b(task.b),
        vectors(task.rows / task.lanes),
        // One register takes the broadcast. More than 8 rows would run out of general registers.
        most(std::clamp<int64_t>((task.registers - vectors - 1) / vectors, 1, 8)),
        queries(task.array(function.headSize * task.rows, b.getF32Type())),
        sums(task.array(function.valueSize * task.rows, b.getF32Type())) {
    emitFor(kernel.index(0), kernel.index(task.rows), task.lanes, [&](Int first) {
      SmallVector<Int> starts;
      for (int64_t row = 0; row < task.lanes; ++row)
        starts.push_back(kernel.offsetOf(function.queries, task.query(first + row)));
      forSquares(function.headSize, [&](Int column, int64_t count) {
        Values square;
        for (const Int &start : starts)
          square.push_back(task.read(function.queries.buffer, start + column.value, count).get());
        transpose(square);
        for (int64_t i = 0; i < count; ++i)
          task.put({b, square[i]}, queries, (column + i) * task.rows + first.value);
      });
    });
    emitFor(kernel.index(0), kernel.index(function.valueSize * task.rows), task.rows,
            [&](Int offset) { task.put(task.splat(kernel.real(0), task.rows), sums, offset); });
  }

  void multiplyKeys(Int first, Int count) override {
    Rows keys = rowsOf(function.keys, function.headSize, first, count);
    emitFor(kernel.index(0), count, most, [&](Int key) {
      SmallVector<Int> starts;
      for (int64_t i = 0; i < most; ++i)
        starts.push_back(keys.start + ((key + i).min((count - 1).value) * keys.pitch.value).value);
      Values zeros(most, task.splat(kernel.real(0), task.rows).get());
      Values products = accumulate(kernel.index(function.headSize), zeros, queries, keys.memory,
                                   [&](int64_t i, Int column) { return starts[i] + column.value; });
      for (int64_t i = 0; i < most; ++i)
        task.put({b, products[i]}, task.scores, (key + i) * task.rows);
    });
  }

  void addValues(Int first, Int count, Number factors) override {
    Rows values = rowsOf(function.values, function.valueSize, first, count);
    auto addColumns = [&](Int column, int64_t columns) {
      Values old;
      for (int64_t i = 0; i < columns; ++i)
        old.push_back((task.vectorAt(sums, (column + i) * task.rows, task.rows) * factors).get());
      Int start = values.start + column.value;
      Values now = accumulate(count, old, task.scores, values.memory, [&](int64_t i, Int key) {
        return key * values.pitch.value + start.value + i;
      });
      for (int64_t i = 0; i < columns; ++i)
        task.put({b, now[i]}, sums, (column + i) * task.rows);
    };
    // Groups of nearly one size, since a small last one could not hide the latency of its sums.
    int64_t groups = ceilDiv(function.valueSize, most), fewer = function.valueSize / groups;
    Int endOfLarger = kernel.index(function.valueSize % groups * (fewer + 1));
    emitFor(kernel.index(0), endOfLarger, fewer + 1, [&](Int at) { addColumns(at, fewer + 1); });
    emitFor(endOfLarger, kernel.index(function.valueSize), fewer,
            [&](Int at) { addColumns(at, fewer); });
  }

  Value sumsByRow() override {
    Value byRow = task.array(task.rows * function.valueSize, b.getF32Type());
    emitFor(kernel.index(0), kernel.index(task.rows), task.lanes, [&](Int first) {
      forSquares(function.valueSize, [&](Int column, int64_t count) {
        Values square;
        for (int64_t i = 0; i < task.lanes; ++i) {
          Int offset = (column + std::min(i, count - 1)) * task.rows + first.value;
          square.push_back(task.vectorAt(sums, offset, task.lanes).get());
        }
        transpose(square);
        for (int64_t row = 0; row < task.lanes; ++row)
          task.put({b, resized(square[row], count)}, byRow,
                   (first + row) * function.valueSize + column.value);
      });
    });
    return byRow;
  }

private:
  struct Rows {
    Value memory;
    Int start, pitch;
  };

  /// A block of keys or values, in f32. Narrow ones are widened first, and not at each broadcast.
  Rows rowsOf(const attention::Tensor &tensor, int64_t columns, Int first, Int count) {
    Int start = task.offsetOfKey(tensor, first),
        pitch = kernel.matrixOf(tensor, task.tile.batch).pitch;
    if (tensor.element().isF32())
      return {kernel.flat(tensor.buffer), start, pitch};
    Value wide = task.array(function.tiling.keys * columns, b.getF32Type());
    emitFor(kernel.index(0), count, 1, [&](Int key) {
      forSquares(columns, [&](Int column, int64_t width) {
        task.put(task.read(tensor.buffer, key * pitch.value + start.value + column.value, width),
                 wide, key * columns + column.value);
      });
    });
    return {wide, kernel.index(0), kernel.index(columns)};
  }

  /// The micro-kernel. At each step, sum i gains the next row of `array`, times the element of
  /// `memory` that `offsetOf` names.
  Values accumulate(Int steps, ValueRange initial, Value array, Value memory,
                    function_ref<Int(int64_t, Int)> offsetOf) {
    return emitFor(kernel.index(0), steps, 1, initial, [&](Int step, ValueRange old) {
      Number row = task.vectorAt(array, step * task.rows, task.rows);
      Values next;
      for (auto [i, sum] : llvm::enumerate(old)) {
        Number element(b, memref::LoadOp::create(b, memory, offsetOf(int64_t(i), step).value));
        next.push_back(fma(row, task.splat(element, task.rows), {b, sum}).get());
      }
      return next;
    });
  }

  /// `body` gets the first of some columns, and their number, which is `lanes` but at the end.
  void forSquares(int64_t columns, function_ref<void(Int, int64_t)> body) {
    Int endOfWhole = kernel.index(columns / task.lanes * task.lanes);
    emitFor(kernel.index(0), endOfWhole, task.lanes, [&](Int column) { body(column, task.lanes); });
    if (columns % task.lanes != 0)
      body(endOfWhole, columns % task.lanes);
  }

  Value resized(Value vector, int64_t size) {
    int64_t own = cast<VectorType>(vector.getType()).getNumElements();
    auto kept =
        llvm::map_to_vector(llvm::seq(size), [&](int64_t i) { return std::min(i, own - 1); });
    return b.createOrFold<vector::ShuffleOp>(vector, vector, kept);
  }

  /// Each round swaps the two blocks beside the diagonal of ever larger squares.
  void transpose(Values &square) {
    int64_t side = task.lanes;
    for (Value &row : square)
      row = resized(row, side);
    for (int64_t distance = 1; distance < side; distance *= 2) {
      SmallVector<int64_t> upper, lower;
      for (int64_t i = 0; i < side; ++i) {
        upper.push_back(i & distance ? side + i - distance : i);
        lower.push_back(upper.back() + distance);
      }
      for (int64_t row = 0; row < side; ++row) {
        if (row & distance)
          continue;
        Value top = square[row], bottom = square[row + distance];
        square[row] = vector::ShuffleOp::create(b, top, bottom, upper);
        square[row + distance] = vector::ShuffleOp::create(b, top, bottom, lower);
      }
    }
  }

  AttentionTask &task;
  attention::Kernel &kernel;
  const attention::Function &function;
  ImplicitLocOpBuilder &b;
  /// The registers that the tile's queries fill, and the most keys or columns of a micro-kernel.
  int64_t vectors, most;
  /// Both as [column][query].
  Value queries, sums;
};

} // namespace

std::unique_ptr<AttentionProducts> productsAcrossQueries(AttentionTask &task) {
  return std::make_unique<AcrossQueries>(task);
}

} // namespace lh::cpu
