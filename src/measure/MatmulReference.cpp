#include "measure/MatmulReference.h"

#include "measure/Panels.h"
#include "measure/Sums.h"
#include "support/Numbers.h"
#include "support/Parallel.h"
#include "workload/Products.h"

#include <cmath>

namespace lh {
namespace {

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
    multiplyBlock(left, right, depth, sums);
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
      : workload(workload), epsilon(epsilonOf(workload.acc)), format(workload.acc),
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
    if (!std::isfinite(x.value))
      return {x.value, 0};
    if (std::abs(x.value) + x.error > format.largest)
      return {roundTo(workload.acc, x.value),
              std::abs(x.value) - x.error > format.largest ? 0 : HUGE_VAL};
    if (x.error > 0 || workload.acc == DType::F64 || roundTo(workload.acc, x.value) != x.value)
      x.error += epsilon * (std::abs(x.value) + x.error + format.leastNormal);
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
    if (!std::isfinite(x.value))
      return {value, x.error + 32 * epsilon};
    return {value, 1.2 * x.error + 32 * epsilon * std::abs(scale) + format.leastNormal};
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
  FloatFormat format;
  const Tensor *c;
  std::vector<const Tensor *> operands;
};

} // namespace

Reference computeReference(const Matmul &workload, const Tensors &inputs, bool exactSums) {
  Reference reference(workload.output());
  Epilogue epilogue(workload, inputs);
  // Matrix engines truncate rather than round, so errors add up: a unit for every few terms.
  double errorPerMagnitude =
      exactSums ? 0 : (static_cast<double>(workload.k) / 8 + 8) * epsilonOf(workload.acc);
  // A product that is subnormal loses up to the least step.
  double underflow = errorPerMagnitude * 8 * FloatFormat(workload.acc).leastNormal;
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
        double ofSum = errorPerMagnitude * std::abs(magnitudes[at]);
        auto [value, error] =
            epilogue.apply({sums[at], ofSum > 0 ? ofSum + underflow : 0}, index, left + column);
        reference.set(index, value, error);
      }
  });
  return reference;
}

/// The results of one layer, before they are rounded to its `out`.
static std::vector<Estimate> throughLayer(const Matmul &layer, const View &a,
                                          const Tensors &inputs) {
  int64_t m = layer.m, n = layer.n, k = layer.k;
  std::vector<Estimate> results(layer.batches() * m * n);
  // The dimensions are batch, m, n and k.
  Sum sum{.sizes = {layer.batches(), m, n, k},
          .sums = {results.data(), layer.acc, true, {m * n, n, 1, 0}},
          .factors = {a, {inputs[1].bytes.data(), layer.b}},
          .productType = layer.acc,
          .accumulator = layer.acc};
  sum.factors[0].strides = {m * k, layer.transposeA ? 1 : k, 0, layer.transposeA ? m : 1};
  sum.factors[1].strides = {inputs[1].spec.shape.size() == 3 ? k * n : 0, 0,
                            layer.transposeB ? k : 1, layer.transposeB ? 1 : n};
  addTerms(sum);
  Epilogue epilogue(layer, inputs);
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    Estimate total = sum.sums.unrounded(i);
    auto [value, error] = epilogue.apply(
        {total.value, bundle::allowedDeviations * std::sqrt(total.variance)}, i, i % n);
    results[i] = {isInteger(layer.out)
                      ? std::bit_cast<double>(std::llrint(roundTo(layer.out, std::trunc(value))))
                      : value,
                  std::pow(error / bundle::allowedDeviations, 2)};
  }
  return results;
}

Reference referenceByLayers(const Matmul &mlp, const Tensors &inputs) {
  std::vector<Estimate> hidden;
  View a{inputs.front().bytes.data(), mlp.a};
  for (const auto &[layer, buffers] : productsOf(mlp)) {
    Tensors own = {Tensor({"a", layer.a, {0}})};
    for (const TensorSpec &spec : layer.inputs())
      if (spec.name != "a")
        own.emplace_back(tensorNamed(inputs, buffers[own.size()])).spec = spec;
    hidden = throughLayer(layer, a, own);
    a = {hidden.data(), layer.out, true};
  }
  Reference reference(mlp.output());
  a.strides = {1};
  fillReference(reference, {std::ssize(hidden)}, a);
  return reference;
}

} // namespace lh
