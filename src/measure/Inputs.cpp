#include "measure/Inputs.h"

#include "measure/FirstReference.h"
#include "measure/Npy.h"
#include "support/Numbers.h"
#include "support/Parallel.h"

#include <cmath>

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

/// Of whole numbers from 1 to 3, with either sign.
constexpr double spreadOfFactors = 2.16;

/// For each factor of a product, the halvings that bring its sums near 1.
static std::map<std::string, int> halvingsOfFactors(const std::vector<Product> &products) {
  std::map<std::string, int> halvings;
  // An earlier product's result is near 1, but for what its post-ops scale it by.
  std::map<std::string, double> computed;
  for (const auto &[product, buffers] : products) {
    int drawn = 0;
    double size = std::sqrt(product.k);
    for (int side : {0, 1}) {
      drawn += !computed.contains(buffers[side]);
      size *= computed.contains(buffers[side]) ? computed[buffers[side]] : spreadOfFactors;
    }
    int total = static_cast<int>(std::round(std::log2(size)));
    for (int side : {0, 1})
      halvings.emplace(buffers[side], drawn == 2 ? (total + side) / 2 : total);
    double scale = 1;
    for (const PostOp &op : product.postOps)
      scale *= std::abs(op.factor);
    computed[buffers.back()] = std::clamp(scale, 0x1p-20, 0x1p20);
  }
  return halvings;
}

static Tensor smallMultiples(const TensorSpec &spec, Random &seeds, int most, int halvings) {
  int limit = bytesOf(spec.type) == 1 ? 6 : 14; // stays normal and finite
  double unit = isInteger(spec.type) ? 1 : std::ldexp(1.0, -std::clamp(halvings, -limit, limit));
  return generate(spec, seeds, [&](Random &random) { return nonzeroUpTo(random, most) * unit; });
}

static Tensors inputsOfProducts(const Workload &workload, const std::vector<Product> &products,
                                Random &seeds) {
  std::map<std::string, int> halvings = halvingsOfFactors(products);
  Tensors tensors;
  for (const TensorSpec &spec : workload.inputs())
    tensors.push_back(
        halvings.contains(spec.name)
            ? smallMultiples(spec, seeds, isInteger(spec.type) ? 127 : 3, halvings[spec.name])
            : smallMultiples(spec, seeds, 7, 2));
  return tensors;
}

/// A `draw`'s number, or its formula in the sizes.
static double numberIn(const Declaration &input, const char *key, const Workload &workload) {
  const Json &value = member(input.draw, key);
  try {
    if (value.is_number())
      return value;
    return static_cast<double>(evaluateFormula(plainText(value), workload.sizes()));
  } catch (const std::invalid_argument &error) {
    badInput({cat("the draw of '", input.name, "'")}, "'", key,
             "' must be a number or a formula in the sizes: ", error.what());
  }
}

static Tensor inRange(const Declaration &input, const Workload &workload, Random &seeds) {
  TensorSpec spec = input.at(workload.sizes());
  double from = numberIn(input, "from", workload), to = numberIn(input, "to", workload);
  bool whole = isInteger(spec.type);
  if (whole) {
    from = std::ceil(from);
    to = std::floor(to);
  }
  int64_t count = spec.elements();
  if (count > 0 && from > to)
    badInput({cat("the draw of '", input.name, "'")}, "there is no value from ", from, " to ", to,
             "; widen the range, or choose other sizes");
  auto draw = [&](Random &random) {
    double value = from + random.uniform() * (to - from + whole);
    return whole ? std::floor(value) : value;
  };
  Tensor tensor = generate(spec, seeds, draw);
  if (count == 0 || member(input.draw, "sorted") != true)
    return tensor;
  std::vector<double> values(count);
  tensor.read(0, count, values.data());
  std::ranges::sort(values);
  values.back() = to;
  for (int64_t i = 0; i < count; ++i)
    tensor.set(i, values[i]);
  return tensor;
}

static Tensor anyIntegers(const TensorSpec &spec, Random &seeds) {
  if (spec.type == DType::I1)
    return generate(spec, seeds, [](Random &random) { return random.below(2); });
  return smallMultiples(spec, seeds, spec.type == DType::I8 ? 127 : 1000, 0);
}

/// Bell-shaped within 3.5, on a grid that keeps short sums exact. A kernel that misses the first or
/// last of a long row would seldom miss its maximum, so a quarter of those are the largest in size.
static Tensor anyFloats(const TensorSpec &spec, Random &seeds) {
  Tensor tensor = generate(spec, seeds, [](Random &random) {
    uint64_t bits = random.next();
    int steps = -3574;
    for (int part = 0; part < 4; ++part)
      steps += static_cast<int>((bits >> 16 * part & 0xffff) * 1788 >> 16);
    return (steps + (steps >= 0)) / 1024.0;
  });
  Random random(seeds.next());
  int64_t count = spec.elements(), inner = count;
  for (size_t i = 0; count > 0 && i < spec.shape.size(); ++i) {
    int64_t size = spec.shape[i];
    inner /= size;
    for (int64_t start = 0; size >= 16 && start < count; start += size * inner)
      for (int64_t edge : {start, start + (size - 1) * inner})
        for (int64_t at = edge; at < edge + inner; ++at)
          if (random.below(4) == 0)
            tensor.set(at, std::copysign(3.5 + random.below(512) / 1024.0, tensor.get(at)));
  }
  return tensor;
}

/// What the draw of a sum's factor or term says that its typical size should be.
static double sizeOfTerms(const Declaration &input, const Workload &workload) {
  if (!input.draw.contains("terms"))
    return 1;
  double gain = input.draw.contains("gain") ? numberIn(input, "gain", workload) : 1;
  return std::max(gain, 0x1p-20) / std::sqrt(std::max(numberIn(input, "terms", workload), 1.0));
}

/// Brings every eighth slice of the first long dimension down to the size that its draw calls
/// `quiet`. The last dimension is the one that a norm runs along.
static void makeSomeRowsQuiet(Tensor &tensor, const Declaration &input, const Workload &workload) {
  const std::vector<int64_t> &shape = tensor.spec.shape;
  auto rows = std::ranges::find_if(shape, [](int64_t size) { return size >= 4; });
  if (shape.end() - rows < 2 || tensor.size == 1)
    return;
  double least = tensor.spec.type == DType::F16 ? 0x1p-12 : 0x1p-24; // most values stay normal
  double size = std::max(numberIn(input, "quiet", workload), least);
  double scale = std::exp2(std::round(std::log2(size / sizeOfTerms(input, workload))));
  int64_t length = TensorSpec{.shape = {rows + 1, shape.end()}}.elements();
  for (int64_t start = 0, count = tensor.spec.elements(); start < count; start += length)
    for (int64_t i = start; start / length % *rows % 8 == 2 && i < start + length; ++i)
      tensor.set(i, tensor.get(i) * scale);
}

bool hasRange(const Declaration &input) {
  return input.draw.contains("from") || input.draw.contains("to");
}

double termsWeighedBy(const Declaration &input, const Workload &workload) {
  if (workload.source.is_null())
    for (const auto &[product, buffers] : productsOf(*workload.matmul))
      if (buffers[1] == input.name)
        return static_cast<double>(product.k);
  return input.draw.contains("terms") ? numberIn(input, "terms", workload) : 1;
}

Tensors checkInputs(const Workload &workload, uint64_t seed) {
  Random seeds(seed);
  if (workload.source.is_null())
    return inputsOfProducts(workload, productsOf(*workload.matmul), seeds);
  if (workload.source.contains("products"))
    return inputsOfProducts(workload, listedProducts(workload), seeds);
  Tensors tensors;
  for (const Declaration &input : workload.declared.inputs) {
    TensorSpec spec = input.at(workload.sizes());
    if (hasRange(input))
      tensors.push_back(inRange(input, workload, seeds));
    else if (isInteger(spec.type))
      tensors.push_back(anyIntegers(spec, seeds));
    else if (input.draw.contains("terms"))
      tensors.push_back(smallMultiples(
          spec, seeds, 3, std::lround(std::log2(spreadOfFactors / sizeOfTerms(input, workload)))));
    else
      tensors.push_back(anyFloats(spec, seeds));
    if (input.draw.contains("quiet"))
      makeSomeRowsQuiet(tensors.back(), input, workload);
  }
  return tensors;
}

Tensors timingInputs(const Workload &workload) {
  Random seeds(0);
  Tensors tensors;
  for (const Declaration &input : workload.signature().inputs) {
    TensorSpec spec = input.at(workload.sizes());
    double range = sizeOfTerms(input, workload);
    if (input.draw.contains("from"))
      tensors.push_back(inRange(input, workload, seeds));
    else if (isInteger(spec.type))
      tensors.push_back(anyIntegers(spec, seeds));
    else
      tensors.push_back(generate(
          spec, seeds, [&](Random &random) { return (2 * random.uniform() - 1) * range; }));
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
