#include "workload/Products.h"

#include <algorithm>

namespace lh {

std::vector<TensorSpec> Product::tensors() const {
  std::vector<TensorSpec> specs = workload.inputs();
  specs.push_back(workload.output());
  for (size_t i = 0; i < specs.size(); ++i)
    specs[i].name = buffers.at(i);
  return specs;
}

static Product withOwnNames(const Matmul &workload, const std::string &suffix = "") {
  Product product{workload};
  for (const TensorSpec &input : workload.inputs())
    product.buffers.push_back(input.name + suffix);
  product.buffers.emplace_back("out");
  return product;
}

/// Each layer has the post-ops, with inputs of its own, and hands on the type of `a`.
static std::vector<Product> layersOf(const Matmul &whole) {
  std::vector<Product> products;
  for (size_t i = 0; i + 1 < whole.layers.size(); ++i) {
    bool last = i + 2 == whole.layers.size();
    Matmul layer = whole;
    layer.layers.clear();
    layer.k = whole.layers[i];
    layer.n = whole.layers[i + 1];
    layer.transposeA &= i == 0;
    layer.out = last ? whole.out : whole.a;
    Product &product = products.emplace_back(withOwnNames(layer, cat(i)));
    product.buffers.front() = i == 0 ? "a" : cat("hidden", i - 1);
    product.buffers.back() = last ? "out" : cat("hidden", i);
  }
  return products;
}

std::vector<Product> productsOf(const Matmul &workload) {
  return workload.layers.empty() ? std::vector{withOwnNames(workload)} : layersOf(workload);
}

size_t largestLayer(const std::vector<int64_t> &widths) {
  size_t best = 0;
  for (size_t i = 1; i + 1 < widths.size(); ++i)
    if (1.0 * widths[i] * widths[i + 1] > 1.0 * widths[best] * widths[best + 1])
      best = i;
  return best;
}

std::vector<TensorSpec> inputsOfLayers(const Matmul &mlp) {
  std::vector<TensorSpec> specs;
  for (const Product &layer : layersOf(mlp)) {
    std::vector<TensorSpec> tensors = layer.tensors();
    specs.insert(specs.end(), tensors.begin() + !specs.empty(), tensors.end() - 1);
  }
  return specs;
}

} // namespace lh
