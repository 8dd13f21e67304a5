#pragma once

#include "expr/Formula.h"
#include "workload/DType.h"

namespace lh {

/// A dense row-major tensor.
struct TensorSpec {
  std::string name;
  DType type;
  std::vector<int64_t> shape;

  /// Both stop at 2^60, so that sums of them cannot overflow.
  int64_t elements() const;
  int64_t bytes() const;
  bool operator==(const TensorSpec &) const = default;
};

/// A tensor whose sizes may be dynamic.
struct Declaration {
  std::string name;
  DType type;
  /// Each size is a number, or a formula in the dynamic sizes.
  std::vector<std::string> shape;
  /// Of an input: whether it stays the same between calls.
  bool constant = false;
  /// Of an input: null, or what made-up values must be like, as docs/reference/formats.md describes
  /// it.
  Json draw;

  TensorSpec at(const Sizes &sizes) const;
  bool operator==(const Declaration &) const = default;
};

/// All that a bundle, a device and the check know of a computation.
struct Signature {
  std::vector<Declaration> inputs, outputs;
  /// A number, or a formula in the dynamic sizes.
  Json flops;
  /// Where the whole is one plain product, which a library could compute: the names of a and b.
  std::vector<std::string> factors;

  bool operator==(const Signature &) const = default;
};

/// A size that is a number is written as one.
Json shapeToJson(const std::vector<std::string> &shape);
std::vector<std::string> shapeFromJson(const Json &json);

Json toJson(const Signature &signature);
/// Both throw std::exception on what does not fit.
Signature signatureFromJson(const Json &json);
Declaration declarationFromJson(const Json &json);

} // namespace lh
