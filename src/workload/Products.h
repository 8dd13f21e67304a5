// An MLP as plain products that run one after another.
#pragma once

#include "workload/Matmul.h"

namespace lh {

struct Product {
  Matmul workload;
  /// What the whole calls this product's inputs, in their order, and then its output.
  std::vector<std::string> buffers;

  /// Its inputs and output, under those names.
  std::vector<TensorSpec> tensors() const;
};

/// At least one. The last writes `out`.
std::vector<Product> productsOf(const Matmul &workload);
std::vector<TensorSpec> inputsOfLayers(const Matmul &mlp);

/// The layer with the most weights; of several, the first.
size_t largestLayer(const std::vector<int64_t> &widths);

} // namespace lh
