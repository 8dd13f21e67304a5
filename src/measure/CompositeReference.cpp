#include "measure/CompositeReference.h"

#include "runtime/cpu/CpuDevice.h"
#include "workload/Products.h"

#include <cmath>

namespace lh {

static Tensor throughLayers(const Workload &workload, Tensors known) {
  for (const Product &layer : productsOf(workload)) {
    Tensors inputs;
    for (const TensorSpec &spec : layer.workload.inputs())
      inputs.emplace_back(tensorNamed(known, layer.buffers[inputs.size()])).spec = spec;
    known.push_back(computeReference(layer.workload, inputs, /*exactSums=*/true).expected);
    known.back().spec.name = layer.buffers.back();
  }
  return known.back();
}

static Tensor byPlainLowering(const Workload &workload, const Tensors &inputs,
                              bundle::Program program) {
  Tensor output(workload.output());
  program.launches = {program.reference.value()};
  Bindings bindings;
  for (const bundle::Buffer &buffer : program.buffers)
    bindings.push_back(
        reinterpret_cast<uint64_t>(buffer.role == bundle::Buffer::Role::Input
                                       ? tensorNamed(inputs, buffer.tensor.name).bytes.data()
                                       : output.bytes.data()));
  cpu::open()->load(program)->run(bindings);
  return output;
}

/// As a share of an element's size, plus the typical element's: nothing is known of how errors
/// pass through these ops, but they stay of the order of what is summed.
static double toleranceOf(const Workload &workload, bool exactSums) {
  if (exactSums && member(workload.source, "exact") == true)
    return 0;
  std::vector<Product> products = productsOf(workload);
  double rounding = optionalMember<double>(workload.source, "epsilon").value_or(0), sums = 0;
  for (const Product &product : products) {
    const Workload &each = product.workload;
    rounding = std::max(rounding, epsilonOf(each.out));
    sums += epsilonOf(each.acc) * (64 + (exactSums && products.size() == 1 ? 0 : each.k));
  }
  return sums + 2 * rounding;
}

Reference compositeReference(const Workload &workload, const Tensors &inputs,
                             const bundle::Program &program, bool exactSums) {
  Tensor expected = workload.source.is_null() ? throughLayers(workload, inputs)
                                              : byPlainLowering(workload, inputs, program);
  Reference reference{expected, expected, expected};
  int64_t count = expected.spec.elements();
  double tolerance = toleranceOf(workload, exactSums), squares = 0;
  for (int64_t i = 0; i < count; ++i)
    if (double value = expected.get(i); std::isfinite(value))
      squares += value * value;
  // The check's inputs give sums near 1, even where the few results are far smaller.
  double typical = std::max(std::sqrt(squares / count), exactSums ? 1.0 : 0.0);
  for (int64_t i = 0; tolerance > 0 && i < count; ++i) {
    double value = expected.get(i), error = tolerance * (std::abs(value) + typical);
    reference.lowest.set(i, value - error);
    reference.highest.set(i, value + error);
  }
  return reference;
}

} // namespace lh
