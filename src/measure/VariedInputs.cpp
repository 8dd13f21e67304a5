#include "measure/VariedInputs.h"

#include "measure/Inputs.h"
#include "support/Numbers.h"

#include <algorithm>
#include <cmath>

namespace lh {
namespace {

/// What is done to the usual values of one input.
struct Variation {
  /// The share of the elements that stand out. The others are made faint.
  double density = 1;
  double scale = 1;
  bool rowsDiffer = false;
};

double powerOfTwo(Random &random, int least, int most) {
  return std::ldexp(1.0, least + static_cast<int>(random.below(most - least + 1)));
}

Variation chooseVariation(const TensorSpec &spec, double terms, Random &random) {
  bool sparse = random.below(2) == 0;
  // Weights decide how far a function saturates, and how sharp a softmax is.
  if (terms > 1)
    return {.density = sparse ? std::min(3 / terms, 1.0) : 1,
            .scale = powerOfTwo(random, -2, 0),
            .rowsDiffer = spec.shape.size() > 1 && random.below(2) == 0};
  // A large bias drowns what it is added to.
  if (spec.shape.size() < 2)
    return {.scale = powerOfTwo(random, -3, 0)};
  return {.density = sparse ? 0.125 : 1, .rowsDiffer = true};
}

/// No two values are alike, and none is 0, as equal values would all round the same way.
void vary(Tensor &tensor, const Variation &variation, Random &random) {
  constexpr double faint = 1.0 / 32;
  double scale = variation.scale / std::sqrt(variation.density), ofRow = 1;
  const std::vector<int64_t> &shape = tensor.spec.shape;
  for (int64_t i = 0, count = tensor.spec.elements(); i < count; ++i) {
    if (variation.rowsDiffer && i % shape.back() == 0) {
      // The last row is where kernels tend to go wrong.
      bool isLast = (i / shape.back() + 1) % shape[shape.size() - 2] == 0;
      ofRow = isLast ? powerOfTwo(random, 1, 4) : powerOfTwo(random, -2, 2);
    }
    double value = tensor.get(i) * (0.5 + random.uniform()) * scale * ofRow;
    tensor.set(i, random.uniform() < variation.density ? value : value * faint);
  }
}

} // namespace

Tensors variedInputs(const Workload &workload, uint64_t run) {
  Random random(Random(run).next());
  Tensors inputs = checkInputs(workload, random.next());
  // Hopper adds 8-bit floats with few bits, which is enough only for the usual values.
  if (std::ranges::any_of(inputs, [](const Tensor &input) {
        return input.size == 1 && !isInteger(input.spec.type);
      }))
    return inputs;
  std::vector<Declaration> declared = workload.signature().inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (isInteger(declared[i].type) || hasRange(declared[i]))
      continue;
    Variation variation =
        chooseVariation(inputs[i].spec, termsWeighedBy(declared[i], workload), random);
    // In every other run one input is tiny. That shows what it hid, and what a norm's epsilon does.
    if (run % 2 == 1 && run / 2 % inputs.size() == i)
      variation.scale = 0x1p-9;
    vary(inputs[i], variation, random);
  }
  return inputs;
}

} // namespace lh
