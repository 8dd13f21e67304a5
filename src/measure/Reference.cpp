#include "measure/Reference.h"

#include "support/Numbers.h"
#include "support/Parallel.h"
#include "support/Vectors.h"

#include <cmath>
#include <cstring>

namespace lh {
namespace {

constexpr int64_t panelRows = 6, panelColumns = 8;
constexpr int64_t blockRows = 192, blockColumns = 256, blockDepth = 256;

/// sums += a x b, for panels that lie depth first.
LH_FOR_EACH_CPU void multiplyPanels(const double *a, const double *b, int64_t depth, double *sums) {
  using Quad = Vector<double, 4>;
  Quad tile[panelRows][2] = {};
  for (int64_t k = 0; k < depth; ++k, a += panelRows, b += panelColumns) {
    Quad left, right;
    std::memcpy(&left, b, sizeof left);
    std::memcpy(&right, b + 4, sizeof right);
#pragma GCC unroll 6
    for (int row = 0; row < panelRows; ++row) {
      tile[row][0] += a[row] * left;
      tile[row][1] += a[row] * right;
    }
  }
  for (int row = 0; row < panelRows; ++row)
    for (int column = 0; column < panelColumns; ++column)
      sums[row * blockColumns + column] += tile[row][column / 4][column % 4];
}

/// Some rows of a, or some columns of b.
struct Strip {
  const Tensor &tensor;
  /// Whether neighbours in memory are neighbours along K.
  bool alongK;
  int64_t batch, first, count, panel;

  void pack(int64_t k, int64_t depth, bool absolute, std::vector<double> &into) const {
    int64_t pitch = tensor.spec.shape.back(), origin = batch * pitch * tensor.spec.shape.end()[-2];
    into.assign(roundUp(count, panel) * depth, 0);
    for (int64_t at = 0; at < count; at += panel) {
      int64_t width = std::min(panel, count - at);
      for (int64_t i = 0; i < (alongK ? width : depth); ++i)
        if (alongK)
          tensor.read(origin + (first + at + i) * pitch + k, depth, &into[at * depth + i], panel);
        else
          tensor.read(origin + (k + i) * pitch + first + at, width, &into[at * depth + i * panel]);
    }
    if (absolute)
      for (double &value : into)
        value = std::abs(value);
  }
};

std::vector<double> multiply(const Strip &a, const Strip &b, int64_t totalDepth, bool absolute) {
  std::vector<double> sums(roundUp(a.count, panelRows) * blockColumns), left, right;
  for (int64_t k = 0; k < totalDepth; k += blockDepth) {
    int64_t depth = std::min(blockDepth, totalDepth - k);
    a.pack(k, depth, absolute, left);
    b.pack(k, depth, absolute, right);
    for (int64_t column = 0; column < b.count; column += panelColumns)
      for (int64_t row = 0; row < a.count; row += panelRows)
        multiplyPanels(&left[row * depth], &right[column * depth], depth,
                       &sums[row * blockColumns + column]);
  }
  return sums;
}

/// A value, and how far a right kernel may be from it.
struct Bounded {
  double value, error;
};

class Epilogue {
public:
  Epilogue(const Matmul &workload, const Tensors &inputs)
      : workload(workload), epsilon(epsilonOf(workload.acc)),
        c(workload.accumulate ? &tensorNamed(inputs, "c") : nullptr) {
    for (const PostOp &op : workload.postOps)
      operands.push_back(op.hasInput() ? &tensorNamed(inputs, op.name()) : nullptr);
  }

  Bounded apply(Bounded x, int64_t index, int64_t column) const {
    x = rounded(x);
    if (c)
      x = plus(x, c->get(index));
    for (size_t i = 0; i < operands.size(); ++i) {
      const PostOp &op = workload.postOps[i];
      x = apply(op, x,
                operands[i] ? operands[i]->get(op.kind == PostOp::Kind::Bias ? column : index) : 0);
    }
    return x;
  }

private:
  /// An exact value that the type holds stays exact, whether or not operations are fused.
  Bounded rounded(Bounded x) const {
    if (isInteger(workload.acc))
      return {roundTo(workload.acc, x.value), 0};
    if (x.error > 0 || workload.acc == DType::F64 || roundTo(workload.acc, x.value) != x.value)
      x.error += epsilon * (std::abs(x.value) + x.error);
    return x;
  }

  Bounded plus(Bounded x, double y) const { return rounded({x.value + y, x.error}); }

  Bounded times(Bounded x, double y) const {
    if (isInteger(workload.acc)) // the product may pass 2^53 before it wraps
      return rounded({double(int32_t(int64_t(x.value) * int64_t(y))), 0});
    return rounded({x.value * y, x.error * std::abs(y)});
  }

  /// No slope here passes 1.2. OpenCL allows erf 16 units in the last place, and `scale` is what
  /// they are units of: 1 + erf(x) cancels, so that is not the result.
  Bounded function(double value, Bounded x, double scale) const {
    return {value, 1.2 * x.error + 32 * epsilon * std::abs(scale)};
  }

  Bounded apply(const PostOp &op, Bounded x, double operand) const {
    using enum PostOp::Kind;
    switch (op.kind) {
    case Bias:
    case Residual:
      return plus(x, operand);
    case Mul:
      return times(x, operand);
    case Scale:
      return times(x, roundTo(workload.acc, op.factor));
    case Relu:
      return {x.value < 0 ? 0 : x.value, x.value < -x.error ? 0 : x.error};
    case Gelu:
      return function(0.5 * x.value * std::erfc(-x.value * M_SQRT1_2), x, x.value);
    case Silu:
      return function(x.value / (1 + std::exp(-x.value)), x, x.value);
    case Tanh:
      return function(std::tanh(x.value), x, 1);
    case Sigmoid:
      return function(1 / (1 + std::exp(-x.value)), x, 1);
    }
    throw std::logic_error("unhandled post-op");
  }

  const Matmul &workload;
  double epsilon;
  const Tensor *c;
  std::vector<const Tensor *> operands;
};

} // namespace

Reference computeReference(const Matmul &workload, const Tensors &inputs, bool exactSums) {
  Tensor blank(workload.output());
  Reference reference{blank, blank, std::move(blank)};
  Epilogue epilogue(workload, inputs);
  // Matrix engines truncate rather than round, so errors add up: a unit for every few terms.
  double errorPerMagnitude =
      exactSums ? 0 : (static_cast<double>(workload.k) / 8 + 8) * epsilonOf(workload.acc);
  int64_t down = ceilDiv(workload.m, blockRows), across = ceilDiv(workload.n, blockColumns);

  parallelFor(workload.batches() * down * across, [&](int64_t block) {
    int64_t batch = block / across / down, top = block / across % down * blockRows,
            left = block % across * blockColumns;
    Strip a{inputs[0], !workload.transposeA, batch, top, std::min(blockRows, workload.m - top),
            panelRows};
    Strip b{
        inputs[1],   workload.transposeB, batch, left, std::min(blockColumns, workload.n - left),
        panelColumns};
    std::vector<double> sums = multiply(a, b, workload.k, false);
    std::vector<double> magnitudes =
        errorPerMagnitude > 0 ? multiply(a, b, workload.k, true) : sums;
    for (int64_t row = 0; row < a.count; ++row)
      for (int64_t column = 0; column < b.count; ++column) {
        int64_t at = row * blockColumns + column,
                index = (batch * workload.m + top + row) * workload.n + left + column;
        auto [value, error] = epilogue.apply(
            {sums[at], errorPerMagnitude * std::abs(magnitudes[at])}, index, left + column);
        reference.expected.set(index, value);
        reference.lowest.set(index, value - error);
        reference.highest.set(index, value + error);
      }
  });
  return reference;
}

} // namespace lh
