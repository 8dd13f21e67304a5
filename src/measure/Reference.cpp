#include "measure/Reference.h"

#include "support/Numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace lh {

void Reference::set(int64_t index, double value, double error) {
  if (isInteger(expected.spec.type)) {
    setInteger(index, std::llrint(value), error);
    return;
  }
  expected.set(index, value);
  if (error == 0) {
    for (Tensor *end : {&lowest, &highest})
      std::memcpy(end->at(index), expected.at(index), expected.size);
    return;
  }
  lowest.set(index, value - error);
  highest.set(index, value + error);
  // f8e4m3 overflows to NaN, which ends no range.
  undecided[index] =
      !std::isfinite(error) ||
      (expected.size == 1 && std::isnan(lowest.get(index)) != std::isnan(highest.get(index)));
}

void Reference::setInteger(int64_t index, int64_t value, double error) {
  expected.setInteger(index, value);
  value = expected.integer(index);
  int64_t reach = error < 0x1p62 ? static_cast<int64_t>(error) : INT64_MAX;
  int64_t low = 0, high = 0;
  bool wraps =
      __builtin_sub_overflow(value, reach, &low) || __builtin_add_overflow(value, reach, &high);
  lowest.setInteger(index, low);
  highest.setInteger(index, high);
  undecided[index] =
      reach == INT64_MAX || wraps || lowest.integer(index) != low || highest.integer(index) != high;
}

bool Reference::allows(const Tensor &output, int64_t index) const {
  if (undecided[index])
    return true;
  if (isInteger(output.spec.type))
    return output.integer(index) >= lowest.integer(index) &&
           output.integer(index) <= highest.integer(index);
  double value = output.get(index);
  if (std::isnan(value))
    return std::isnan(expected.get(index));
  return value >= lowest.get(index) && value <= highest.get(index);
}

static bool isAllTheSame(const Tensor &tensor) {
  double first = tensor.get(0);
  for (int64_t i = 1, count = tensor.spec.elements(); i < count; ++i)
    if (double value = tensor.get(i); value != first && !(std::isnan(value) && std::isnan(first)))
      return false;
  return true;
}

/// The indices of all its elements, or of enough of them.
static std::vector<int64_t> sampleOf(const Reference &reference) {
  int64_t count = reference.expected.spec.elements();
  std::vector<int64_t> sample(std::min<int64_t>(count, 4096));
  Random random(1);
  for (int64_t i = 0; i < std::ssize(sample); ++i)
    sample[i] = std::ssize(sample) == count ? i : static_cast<int64_t>(random.below(count));
  return sample;
}

static double medianOrZero(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  return numbers.empty() ? 0 : numbers[numbers.size() / 2];
}

double typicalToleranceOf(const Reference &reference) {
  std::vector<double> shares;
  for (int64_t i : sampleOf(reference))
    if (double size = std::abs(reference.expected.get(i)); std::isnormal(size))
      shares.push_back(reference.undecided[i]
                           ? HUGE_VAL
                           : (reference.highest.get(i) - reference.lowest.get(i)) / 2 / size);
  return medianOrZero(std::move(shares));
}

/// Of a sample: those that may be off by a quarter of their own size and of the typical one.
static double shareOfVague(const Reference &reference) {
  std::vector<int64_t> sample = sampleOf(reference);
  std::vector<double> sizes;
  for (int64_t i : sample)
    if (double size = std::abs(reference.expected.get(i)); std::isnormal(size))
      sizes.push_back(size);
  double typical = medianOrZero(std::move(sizes));
  auto isVague = [&](int64_t i) {
    double size = std::max(std::abs(reference.expected.get(i)), typical);
    return reference.undecided[i] || reference.highest.get(i) - reference.lowest.get(i) > size / 2;
  };
  return static_cast<double>(std::ranges::count_if(sample, isVague)) / std::ssize(sample);
}

std::string weaknessOf(const Reference &reference) {
  const Tensor &expected = reference.expected;
  int64_t count = expected.spec.elements();
  if (count == 0)
    return "";
  if (double share = shareOfVague(reference); share > 0.25)
    return cat("rounding alone could change ", std::lround(100 * share), "% of '",
               expected.spec.name, "' by a quarter or more");
  if ((count > 1 || !std::isnormal(expected.get(0))) && isAllTheSame(expected))
    return cat("every right value of '", expected.spec.name, "' is ", expected.get(0) + 0.0);
  return "";
}

} // namespace lh
