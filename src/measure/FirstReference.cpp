#include "measure/FirstReference.h"

#include "runtime/cpu/CpuDevice.h"

#include <cmath>

namespace lh {

std::vector<Product> listedProducts(const Workload &workload) {
  std::vector<Product> products;
  for (const Json &json : member(workload.source, "products")) {
    Matmul product = matmulFromJson(json.at("workload"));
    for (const std::string &size : product.dynamic)
      product.setSize(size, workload.sizes().at(size));
    products.push_back({product, json.at("buffers")});
  }
  return products;
}

/// As a share of an element's size, plus the typical element's: nothing is known of how errors
/// pass through these ops, but they stay of the order of what is summed.
static double toleranceOf(const Workload &workload, bool exactSums) {
  if (exactSums && member(workload.source, "exact") == true)
    return 0;
  std::vector<Product> products = listedProducts(workload);
  double rounding = optionalMember<double>(workload.source, "epsilon").value_or(0), sums = 0;
  for (const Product &product : products) {
    const Matmul &each = product.workload;
    rounding = std::max(rounding, epsilonOf(each.out));
    sums += epsilonOf(each.acc) * (64 + (exactSums && products.size() == 1 ? 0 : each.k));
  }
  return sums + 2 * rounding;
}

/// The median, which a few large elements do not move.
static double typicalSizeOf(const Tensor &tensor) {
  std::vector<float> sizes;
  for (int64_t i = 0, count = tensor.spec.elements(); i < count; ++i)
    if (double size = std::abs(tensor.get(i)); std::isnormal(size))
      sizes.push_back(static_cast<float>(size));
  if (sizes.empty())
    return 0;
  auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle);
  return *middle;
}

Reference runFirstReference(const Workload &workload, const Tensors &inputs,
                            bundle::Program program, bool exactSums) {
  Tensor output(workload.outputs().front());
  program.launches = {program.reference.value()};
  Bindings bindings;
  for (const bundle::Buffer &buffer : program.buffers)
    bindings.push_back(
        reinterpret_cast<uint64_t>(buffer.role == bundle::Buffer::Role::Input
                                       ? tensorNamed(inputs, buffer.tensor.name).bytes.data()
                                       : output.bytes.data()));
  cpu::open()->load(program)->run(bindings);

  Reference reference(output.spec);
  // The check's inputs give sums near 1, even where the few results are far smaller.
  double typical = std::max(2 * typicalSizeOf(output), exactSums ? 1.0 : 0.0);
  double tolerance = toleranceOf(workload, exactSums);
  for (int64_t i = 0, count = output.spec.elements(); i < count; ++i) {
    double value = output.get(i);
    reference.set(i, value, std::isfinite(value) ? tolerance * (std::abs(value) + typical) : 0);
  }
  return reference;
}

} // namespace lh
