#include "measure/View.h"

#include "support/Numbers.h"
#include "support/Parallel.h"

#include <cfloat>
#include <cstring>

namespace lh {

FloatFormat::FloatFormat(DType type) : epsilon(epsilonOf(type)) {
  switch (type) {
  case DType::F64:
    leastNormal = DBL_MIN;
    break;
  case DType::F32:
  case DType::BF16:
    leastNormal = FLT_MIN;
    break;
  case DType::F16:
  case DType::F8E5M2:
    leastNormal = 0x1p-14;
    break;
  case DType::F8E4M3:
    leastNormal = 0x1p-6;
    largest = 448;
    break;
  case DType::F8E4M3FNUZ:
    leastNormal = 0x1p-7;
    largest = 240;
    break;
  case DType::F8E5M2FNUZ:
    leastNormal = 0x1p-15;
    largest = 57344;
    break;
  default:
    hasInfinity = true;
    return;
  }
  hasInfinity = largest == 0;
  if (hasInfinity)
    largest = 2 / leastNormal * (2 - epsilon);
  overflow = largest + std::ldexp(epsilon, std::ilogb(largest) - 1);
  // The reference cannot see its own rounding, so an f64 is exact only if it has few bits.
  exactShift = std::max<double>(epsilon, FLT_EPSILON) * 0x1p52;
}

Estimate FloatFormat::pastLargest(Estimate x) const {
  if (!std::isfinite(x.value))
    return x;
  if (hasInfinity &&
      std::abs(x.value) - bundle::allowedDeviations * std::sqrt(x.variance) >= overflow)
    return {std::copysign(HUGE_VAL, x.value), 0};
  return {x.value, HUGE_VAL};
}

Estimate View::unrounded(int64_t offset) const {
  if (!estimated)
    return {loadValue(type, static_cast<const std::byte *>(data) + offset * bytesOf(type)), 0};
  Estimate x = static_cast<const Estimate *>(data)[offset];
  if (isInteger(type))
    x.value = static_cast<double>(std::bit_cast<int64_t>(x.value));
  return x;
}

void View::gather(int64_t origin, const std::vector<int64_t> &offsets, Estimate *into) const {
  if (estimated && !isInteger(type)) {
    FloatFormat format(type);
    for (int64_t offset : offsets)
      *into++ = format.rounded(static_cast<const Estimate *>(data)[origin + offset]);
  } else if (type == DType::F32) {
    for (int64_t offset : offsets)
      *into++ = {static_cast<const float *>(data)[origin + offset], 0};
  } else if (type == DType::F16 || type == DType::BF16) {
    const std::vector<float> &values = valuesOfHalves(type);
    for (int64_t offset : offsets)
      *into++ = {values[static_cast<const uint16_t *>(data)[origin + offset]], 0};
  } else {
    for (int64_t offset : offsets)
      *into++ = unrounded(origin + offset);
  }
}

void Axes::add(int64_t size, size_t dimension) {
  count *= size;
  sizes.push_back(size);
  dimensions.push_back(dimension);
}

std::vector<int64_t> Axes::offsets(const View &view, int64_t first, int64_t most) const {
  std::vector<int64_t> result(std::min(most, count - first)), position(sizes.size());
  int64_t offset = 0;
  for (size_t i = sizes.size(); i-- > 0;) {
    position[i] = first % sizes[i];
    first /= sizes[i];
    offset += position[i] * view.strides[dimensions[i]];
  }
  for (int64_t &each : result) {
    each = offset;
    for (size_t i = sizes.size(); i-- > 0;) {
      int64_t stride = view.strides[dimensions[i]];
      offset += stride;
      if (++position[i] < sizes[i])
        break;
      offset -= sizes[i] * stride;
      position[i] = 0;
    }
  }
  return result;
}

static void setElement(Reference &reference, int64_t index, const View &view, int64_t offset) {
  Tensor &expected = reference.expected;
  if (!view.estimated) {
    for (Tensor *each : {&expected, &reference.lowest, &reference.highest})
      std::memcpy(each->at(index),
                  static_cast<const std::byte *>(view.data) + offset * expected.size,
                  expected.size);
    return;
  }
  Estimate x = static_cast<const Estimate *>(view.data)[offset];
  // Any other type is rounded to as the range is stored.
  if (static const FloatFormat widest(DType::F64); view.type == DType::F64)
    x = widest.rounded(x);
  double error = bundle::allowedDeviations * std::sqrt(x.variance);
  if (isInteger(view.type))
    reference.setInteger(index, std::bit_cast<int64_t>(x.value), error);
  else
    reference.set(index, x.value, error);
}

void fillReference(Reference &reference, const std::vector<int64_t> &sizes, const View &view) {
  Axes all;
  for (size_t i = 0; i < sizes.size(); ++i)
    all.add(sizes[i], i);
  constexpr int64_t chunk = 1 << 14;
  parallelFor(ceilDiv(all.count, chunk), [&](int64_t part) {
    for (int64_t index = part * chunk; int64_t offset : all.offsets(view, index, chunk))
      setElement(reference, index++, view, offset);
  });
}

} // namespace lh
