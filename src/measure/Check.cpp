#include "measure/Check.h"

#include "bundle/ReferenceCalls.h"
#include "measure/CompiledReference.h"
#include "measure/FirstReference.h"
#include "measure/Inputs.h"
#include "measure/MatmulReference.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <ranges>

namespace lh {

/// ReLU can leave most of a small output zero, which a kernel that stores zeros would nearly pass.
static bool isWorthRedrawing(const Reference &reference) {
  int64_t count = reference.expected.spec.elements(), telling = 0;
  if (count > 1024)
    return false;
  for (int64_t i = 0; i < count; ++i)
    telling += reference.expected.get(i) != 0;
  return 8 * telling < count || !weaknessOf(reference).empty();
}

static References referencesOf(const Workload &workload, const Tensors &inputs,
                               const bundle::Program &program, bool madeUp) {
  if (program.reference && program.reference->entry == bundle::referenceEntry)
    return runReference(workload, inputs, program);
  bool exactSums = madeUp && workload.matmul && bytesOf(workload.matmul->acc) >= 4;
  References references;
  if (!workload.source.is_null())
    references.push_back(runFirstReference(workload, inputs, program, exactSums));
  else if (workload.isPlainMatmul())
    references.push_back(computeReference(*workload.matmul, inputs, exactSums));
  else
    references.push_back(referenceByLayers(*workload.matmul, inputs));
  return references;
}

Problem Problem::generated(const Workload &workload, const bundle::Program &program) try {
  // Some programs give zero for any data, so the search must end.
  uint64_t lastSeed = workload.flops() + workload.bytes() < 1e7 ? 32 : 3;
  for (uint64_t seed = 1;; ++seed) {
    Tensors inputs = checkInputs(workload, seed);
    References references = referencesOf(workload, inputs, program, /*madeUp=*/true);
    if (seed == lastSeed || std::ranges::none_of(references, isWorthRedrawing))
      return {workload, std::move(inputs), std::move(references)};
  }
} catch (const RefusedInputs &refusal) {
  throw Error(ExitCode::BadInput,
              cat(refusal.what(), "; the inputs were made up, so give them 'from' and 'to' in a "
                                  "workload file, or give your own with --load-tensors"));
}

Problem Problem::loaded(const Workload &workload, const fs::path &folder,
                        const bundle::Program &program) try {
  Tensors inputs = loadInputs(workload, folder);
  References references = referencesOf(workload, inputs, program, /*madeUp=*/false);
  return {workload, std::move(inputs), std::move(references)};
} catch (const RefusedInputs &refusal) {
  throw Error(ExitCode::BadInput, cat(refusal.what(), "; correct the data in ", folder.string()));
}

Json toJson(const CheckResult &result) {
  return {{"passed", result.failure.empty()},
          {"max_abs_diff", result.maxAbsDiff},
          {"mismatches", result.mismatches},
          {"exact", result.exact},
          {"undecided", result.undecided},
          {"weak", textOrNull(result.weak)},
          {"runs", result.runs}};
}

std::byte poisonFor(DType type) { return isInteger(type) ? std::byte{0xA5} : std::byte{0xFF}; }

static std::string spellElement(const Tensor &tensor, int64_t index) {
  return isInteger(tensor.spec.type) ? cat(tensor.integer(index))
                                     : cat(std::setprecision(9), tensor.get(index));
}

static std::string describe(const Tensor &output, const Reference &reference, int64_t index) {
  std::vector<int64_t> position = output.spec.shape;
  int64_t rest = index;
  for (int64_t &size : std::views::reverse(position))
    rest /= std::exchange(size, rest % size);
  const std::byte *bytes = output.at(index);
  bool untouched =
      std::count(bytes, bytes + output.size, poisonFor(output.spec.type)) == output.size;
  return cat(output.spec.name, '[', join(position), "] ",
             untouched ? "was never written" : "is " + spellElement(output, index),
             ", and should be ", spellElement(reference.expected, index));
}

CheckResult check(const Tensor &output, const Reference &reference) {
  int64_t count = output.spec.elements(), first = -1;
  CheckResult result{.undecided = count - std::ranges::count(reference.undecided, 0),
                     .weak = weaknessOf(reference)};
  result.exact = result.undecided == 0 && reference.lowest.bytes == reference.highest.bytes;
  for (int64_t i = 0; i < count; ++i) {
    if (std::memcmp(output.at(i), reference.expected.at(i), output.size) == 0)
      continue;
    if (double difference = output.get(i) - reference.expected.get(i); std::isfinite(difference))
      result.maxAbsDiff = std::max(result.maxAbsDiff, std::abs(difference));
    if (!reference.allows(output, i) && result.mismatches++ == 0)
      first = i;
  }
  if (first >= 0)
    result.failure = cat(result.mismatches, " of ", count, " elements are wrong; ",
                         describe(output, reference, first));
  return result;
}

CheckResult check(const Tensors &outputs, const References &references) {
  CheckResult all;
  for (size_t i = 0; i < outputs.size(); ++i) {
    CheckResult one = check(outputs[i], references[i]);
    if (all.failure.empty())
      all.failure = one.failure;
    if (all.weak.empty())
      all.weak = one.weak;
    all.maxAbsDiff = std::max(all.maxAbsDiff, one.maxAbsDiff);
    all.mismatches += one.mismatches;
    all.undecided += one.undecided;
    all.exact &= one.exact;
  }
  return all;
}

} // namespace lh
