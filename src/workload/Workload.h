#pragma once

#include "workload/Products.h"

namespace lh {

/// What a point computes: the keys that the user gave, and the tensors that go in and out.
struct Workload {
  /// The keys of `matmul` or `mlp`. Of a user's MLIR file, they describe its root product, if any.
  std::optional<Matmul> matmul;
  /// Any other keys with their values; a workload file's name is under "use".
  Json keys = Json::object();
  /// Those of `keys` that the compiler is not told.
  std::vector<std::string> dynamicKeys;
  /// Null for `matmul` and `mlp`. Else the `sha256` of the payload's text; the `file` that it comes
  /// from, unless that is shipped; and for a user's MLIR file, how it was `named`.
  Json source;
  /// Of the payload, where there is a `source`.
  Signature declared;

  Signature signature() const;
  std::vector<TensorSpec> inputs() const;
  std::vector<TensorSpec> outputs() const;

  /// Every key that is a whole number.
  Sizes sizes() const;
  void setSize(const std::string &name, int64_t value);
  std::vector<std::string> dynamic() const;

  /// If the whole is one product that a vendor's library could compute.
  std::optional<Product> asProduct() const;
  /// Whether it is the shipped `matmul`, which is a kernel as it stands.
  bool isPlainMatmul() const { return source.is_null() && matmul->layers.empty(); }

  double flops() const;
  /// Every input read once and every output written once.
  double bytes() const;
  /// Such as "sizes=4096,4096,4096 dt=f16,f32", or "use=softmax rows=64 columns=197 dtype=f32".
  std::string label() const;

  bool operator==(const Workload &) const = default;
};

Json toJson(const Workload &workload);
/// Throws std::exception on what is no workload.
Workload workloadFromJson(const Json &json);
/// The keys that a config would give. Those of a product are left out at their default, so that a
/// key added later changes no hash.
Json identityOf(const Workload &workload);

} // namespace lh
