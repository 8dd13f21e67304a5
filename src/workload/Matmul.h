#pragma once

#include "expr/Formula.h"
#include "support/Json.h"
#include "workload/Signature.h"

namespace lh {

struct PostOp {
  enum class Kind { Bias, Residual, Mul, Relu, Gelu, Silu, Tanh, Sigmoid, Scale };
  Kind kind;
  double factor = 1; // of Scale

  const std::string &name() const;
  /// Whether it reads the input tensor of its own name.
  bool hasInput() const { return kind <= Kind::Mul; }
  /// Whether it has no meaning on integers.
  bool needsFloats() const;
  bool operator==(const PostOp &) const = default;
};

/// In the order of `PostOp::Kind`.
const std::vector<std::string> &postOpNames();
Json toJson(const PostOp &op);
PostOp postOpFromJson(const Json &json);

/// m, n, k and batch.
const std::vector<std::string> &sizeNames();
/// The keys of the workloads `matmul` and `mlp`, and the sizes of a contraction kernel:
/// out = postOps(a x b [+ c]), summed in `acc` and rounded once, to `out`.
struct Matmul {
  int64_t m = 1, n = 1, k = 1;
  std::optional<int64_t> batch;
  DType a = DType::F16, b = DType::F16, acc = DType::F32, out = DType::F32;
  bool transposeA = false, transposeB = false, accumulate = false;
  std::vector<PostOp> postOps;
  /// The sizes that the compiler is not told, in the order of `sizeNames`.
  std::vector<std::string> dynamic;
  /// Of an MLP: the widths, from the input's. `n` and `k` are then those of its largest layer.
  std::vector<int64_t> layers;
  bool isDynamic(std::string_view size) const;
  Sizes sizes() const { return {{"m", m}, {"n", n}, {"k", k}, {"batch", batches()}}; }
  void setSize(std::string_view size, int64_t value);

  int64_t batches() const { return batch.value_or(1); }
  /// a, b, then c and the post-ops' inputs in order of first use: the payload's arguments.
  std::vector<TensorSpec> inputs() const;
  TensorSpec output() const;
  Signature signature() const;
  /// Of the products alone, as libraries count.
  double flops() const;
  /// "sizes=4096,4096,4096 dt=f16,f32", and whatever else differs from a plain product.
  std::string label() const;
  bool operator==(const Matmul &) const = default;
};

Json toJson(const Matmul &workload);
/// Throws std::exception on what is no workload.
Matmul matmulFromJson(const Json &json);
/// The JSON form less the keys at their default, so that a key added later changes no hash.
Json identityOf(const Matmul &workload);

} // namespace lh
