#include "measure/Check.h"

#include "measure/CompositeReference.h"
#include "measure/Inputs.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <ranges>

namespace lh {

/// ReLU can leave the whole of a small output zero, which a kernel that stores zeros would pass.
static bool canFail(const Tensor &expected) {
  int64_t count = std::min<int64_t>(expected.spec.elements(), 1024), telling = 0;
  for (int64_t i = 0; i < count; ++i)
    telling += expected.get(i) != 0;
  return 8 * telling >= count;
}

static Reference referenceOf(const Workload &workload, const Tensors &inputs,
                             const bundle::Program &program, bool exactSums) {
  return workload.isComposite() ? compositeReference(workload, inputs, program, exactSums)
                                : computeReference(workload, inputs, exactSums);
}

Problem Problem::generated(const Workload &workload, const bundle::Program &program) {
  // Some post-ops give zero for any data, so the search must end.
  constexpr uint64_t lastSeed = 32;
  for (uint64_t seed = 1;; ++seed) {
    Tensors inputs = checkInputs(workload, seed);
    Reference reference =
        referenceOf(workload, inputs, program, /*exactSums=*/bytesOf(workload.acc) >= 4);
    if (canFail(reference.expected) || seed == lastSeed || workload.output().elements() > 1024)
      return {workload, std::move(inputs), std::move(reference)};
  }
}

Problem Problem::loaded(const Workload &workload, const fs::path &folder,
                        const bundle::Program &program) {
  Tensors inputs = loadInputs(workload, folder);
  Reference reference = referenceOf(workload, inputs, program, /*exactSums=*/false);
  return {workload, std::move(inputs), std::move(reference)};
}

Json toJson(const CheckResult &result) {
  return {{"passed", result.failure.empty()},
          {"max_abs_diff", result.maxAbsDiff},
          {"mismatches", result.mismatches},
          {"exact", result.exact}};
}

std::byte poisonFor(DType type) { return isInteger(type) ? std::byte{0xA5} : std::byte{0xFF}; }

static std::string describe(const Tensor &output, const Reference &reference, int64_t index) {
  std::vector<int64_t> position = output.spec.shape;
  int64_t rest = index;
  for (int64_t &size : std::views::reverse(position))
    rest /= std::exchange(size, rest % size);
  const std::byte *bytes = &output.bytes[index * output.size];
  bool untouched =
      std::count(bytes, bytes + output.size, poisonFor(output.spec.type)) == output.size;
  return cat(std::setprecision(9), "out[", join(position), "] ",
             untouched ? "was never written" : cat(std::setprecision(9), "is ", output.get(index)),
             ", and should be ", reference.expected.get(index));
}

CheckResult check(const Tensor &output, const Reference &reference) {
  CheckResult result;
  result.exact = reference.lowest.bytes == reference.highest.bytes;
  int64_t count = output.spec.elements(), first = -1;
  for (int64_t i = 0; i < count; ++i) {
    double value = output.get(i), expected = reference.expected.get(i);
    if (value == expected)
      continue;
    if (std::isfinite(value - expected))
      result.maxAbsDiff = std::max(result.maxAbsDiff, std::abs(value - expected));
    // Written so that NaN fails.
    if (!(value >= reference.lowest.get(i) && value <= reference.highest.get(i)) &&
        result.mismatches++ == 0)
      first = i;
  }
  if (first >= 0)
    result.failure = cat(result.mismatches, " of ", count, " elements are wrong; ",
                         describe(output, reference, first));
  return result;
}

} // namespace lh
