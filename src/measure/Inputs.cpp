#include "measure/Inputs.h"

#include "measure/Npy.h"
#include "support/Numbers.h"
#include "support/Parallel.h"
#include "workload/Products.h"

#include <cmath>
#include <set>

namespace lh {

/// The same values however many cores draw them.
template <typename Draw>
static Tensor generate(const TensorSpec &spec, Random &seeds, Draw draw) {
  constexpr int64_t chunk = 1 << 16;
  Tensor tensor(spec);
  int64_t count = spec.elements();
  uint64_t seed = seeds.next();
  parallelFor(ceilDiv(count, chunk), [&](int64_t part) {
    Random random(Random(seed + part).next());
    for (int64_t i = part * chunk; i < std::min(count, (part + 1) * chunk); ++i)
      tensor.set(i, draw(random));
  });
  return tensor;
}

static double nonzeroUpTo(Random &random, int most) {
  int value = static_cast<int>(random.below(2 * most)) - most;
  return value + (value >= 0);
}

/// For each factor of a product, the halvings that bring its sums near 1.
static std::map<std::string, int> halvingsOfFactors(const Workload &workload) {
  constexpr double spreadOfDraw = 2.16; // from 1 to 3, with either sign
  std::map<std::string, int> halvings;
  std::set<std::string> computed;
  for (const auto &[product, buffers] : productsOf(workload)) {
    // An earlier product's result is near 1 already.
    int drawn = 2 - computed.count(buffers[0]) - computed.count(buffers[1]);
    int total = static_cast<int>(
        std::round(std::log2(std::pow(spreadOfDraw, drawn) * std::sqrt(product.k))));
    for (int side : {0, 1})
      halvings.emplace(buffers[side], drawn == 2 ? (total + side) / 2 : total);
    computed.insert(buffers.back());
  }
  return halvings;
}

Tensors checkInputs(const Workload &workload, uint64_t seed) {
  std::map<std::string, int> halvings = halvingsOfFactors(workload);
  Random seeds(seed);
  Tensors tensors;
  for (const TensorSpec &spec : workload.inputs()) {
    bool factor = halvings.contains(spec.name);
    int most = !factor ? 7 : isInteger(spec.type) ? 127 : 3;
    int share = factor ? std::min(halvings[spec.name], bytesOf(spec.type) == 1 ? 6 : 14)
                       : 2; // stays normal
    double unit = isInteger(spec.type) ? 1 : std::ldexp(1.0, -share);
    tensors.push_back(
        generate(spec, seeds, [&](Random &random) { return nonzeroUpTo(random, most) * unit; }));
  }
  return tensors;
}

Tensors timingInputs(const Workload &workload) {
  Random seeds(0);
  Tensors tensors;
  for (const TensorSpec &spec : workload.inputs()) {
    double range = isInteger(spec.type) ? 127 : 1;
    tensors.push_back(
        generate(spec, seeds, [&](Random &random) { return (2 * random.uniform() - 1) * range; }));
  }
  return tensors;
}

Tensors loadInputs(const Workload &workload, const fs::path &folder) {
  Tensors tensors;
  for (const TensorSpec &spec : workload.inputs()) {
    fs::path path = folder / (spec.name + ".npy");
    // No number takes more than 16 bytes. A file of another shape should still be told so.
    uint64_t most = std::max<uint64_t>(spec.elements(), 1 << 24) * 17;
    tensors.push_back(parseNpy(readFile(path, most), spec, {path}));
  }
  return tensors;
}

} // namespace lh
