// With few queries the time goes to reading the keys and values, each of which is used just once.
// So each product prefetches what the next will read.

#include "targets/cpu/Passes.h"
#include "targets/cpu/attention/Products.h"

namespace lh::cpu {
namespace {

using attention::Number;

/// Enough to hide the latency of a multiply-add.
constexpr int64_t accumulators = 8;

class AlongHeads final : public AttentionProducts {
public:
  explicit AlongHeads(AttentionTask &task)
      : task(task), kernel(task.kernel), function(task.function), b(task.b),
        together(accumulators / task.rows),
        queries(task.array(task.rows * function.headSize, b.getF32Type())),
        sums(task.array(task.rows * function.valueSize, b.getF32Type())) {
    emitFor(kernel.index(0), kernel.index(task.rows), 1, [&](Int row) {
      Int start = kernel.offsetOf(function.queries, task.query(row));
      task.put(task.read(function.queries.buffer, start, function.headSize), queries,
               row * function.headSize);
      task.put(task.splat(kernel.real(0), function.valueSize), sums, row * function.valueSize);
    });
  }

  void multiplyKeys(Int first, Int count) override {
    int64_t width = powerOfTwoIn(function.headSize, task.lanes);
    emitFor(kernel.index(0), count, together, [&](Int group) {
      SmallVector<Int> starts;
      for (int64_t i = 0; i < together; ++i) {
        Int key = first + (group + i).min((count - 1).value).value;
        starts.push_back(task.offsetOfKey(function.keys, key));
        prefetch(function.values, task.offsetOfKey(function.values, key), function.valueSize);
      }
      Values zeros(accumulators, task.splat(kernel.real(0), width).get());
      Values products = emitFor(
          kernel.index(0), kernel.index(function.headSize), width, zeros,
          [&](Int column, ValueRange old) {
            Values next;
            for (auto [i, sum] : llvm::enumerate(old)) {
              Number key =
                  task.read(function.keys.buffer, starts[i / task.rows] + column.value, width);
              Int ofQuery = column + int64_t(i) % task.rows * function.headSize;
              next.push_back(fma(key, task.vectorAt(queries, ofQuery, width), {b, sum}).get());
            }
            return next;
          });
      task.put(sumEach(products), task.scores, group * task.rows);
    });
  }

  void addValues(Int first, Int count, Number factors) override {
    auto addColumns = [&](Int column, int64_t width) {
      Values old;
      for (int64_t row = 0; row < task.rows; ++row) {
        Number factor(b, vector::ExtractOp::create(b, factors.get(), row));
        old.push_back((task.vectorAt(sums, column + row * function.valueSize, width) *
                       task.splat(factor, width))
                          .get());
      }
      Values now = emitFor(kernel.index(0), count, 1, old, [&](Int key, ValueRange soFar) {
        Int ahead = task.offsetOfKey(function.keys, first + key.value + function.tiling.keys);
        prefetch(function.keys, ahead + column.value, width);
        Number value =
            task.read(function.values.buffer,
                      task.offsetOfKey(function.values, first + key.value) + column.value, width);
        Values next;
        for (auto [row, sum] : llvm::enumerate(soFar)) {
          Number weight(
              b, memref::LoadOp::create(b, task.scores, (key * task.rows + int64_t(row)).value));
          next.push_back(fma(value, task.splat(weight, width), {b, sum}).get());
        }
        return next;
      });
      for (int64_t row = 0; row < task.rows; ++row)
        task.put({b, now[row]}, sums, column + row * function.valueSize);
    };
    int64_t width = together * task.lanes, rest = function.valueSize % width;
    Int endOfWhole = kernel.index(function.valueSize - rest);
    emitFor(kernel.index(0), endOfWhole, width, [&](Int column) { addColumns(column, width); });
    if (rest > 0)
      addColumns(endOfWhole, rest);
  }

  Value sumsByRow() override { return sums; }

private:
  /// It may point past the end of the buffer.
  void prefetch(const attention::Tensor &tensor, Int offset, int64_t elements) {
    constexpr int64_t read = 0, toSecondLevel = 2, data = 1;
    int64_t bytes = tensor.element().getIntOrFloatBitWidth() / 8;
    Value start = kernel.pointer(tensor.buffer, 0);
    for (int64_t byte = 0; byte < elements * bytes; byte += cacheLineBytes) {
      Value address = LLVM::GEPOp::create(b, start.getType(), b.getI8Type(), start,
                                          (offset * bytes + byte).as(b.getI64Type()).value);
      LLVM::Prefetch::create(b, address, read, toSecondLevel, data);
    }
  }

  /// One vector with the sum of each. Neighbours are added, while the vectors are put end to end.
  Number sumEach(Values vectors) {
    auto sizeOf = [](Value vector) { return cast<VectorType>(vector.getType()).getNumElements(); };
    auto pick = [&](Value x, Value y, int64_t first, int64_t step, int64_t count) {
      auto lanes =
          llvm::map_to_vector(llvm::seq(count), [&](int64_t i) { return first + i * step; });
      return Number(b, vector::ShuffleOp::create(b, x, y, lanes));
    };
    while (vectors.size() > 1 || sizeOf(vectors[0]) > accumulators) {
      int64_t size = sizeOf(vectors[0]), count = vectors.size() > 1 ? size : size / 2;
      bool areSummed = size * std::ssize(vectors) == accumulators;
      Values next;
      for (size_t i = 0; i < vectors.size(); i += 2) {
        Value x = vectors[i], y = vectors[std::min(i + 1, vectors.size() - 1)];
        Number both = areSummed ? pick(x, y, 0, 1, 2 * size)
                                : pick(x, y, 0, 2, count) + pick(x, y, 1, 2, count);
        next.push_back(both.get());
      }
      vectors = next;
    }
    return {b, vectors[0]};
  }

  AttentionTask &task;
  attention::Kernel &kernel;
  const attention::Function &function;
  ImplicitLocOpBuilder &b;
  /// The keys, or the registers of a value, that meet all queries at once.
  int64_t together;
  /// Both as [query][column].
  Value queries, sums;
};

} // namespace

std::unique_ptr<AttentionProducts> productsAlongHeads(AttentionTask &task) {
  return std::make_unique<AlongHeads>(task);
}

} // namespace lh::cpu
