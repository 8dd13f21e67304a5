#include "measure/Tensor.h"

#include <algorithm>
#include <cstring>

namespace lh {

template <DType Type>
static const std::vector<float> &valuesOf() {
  static const std::vector<float> table = [] {
    std::vector<float> values(1 << 16);
    for (uint32_t bits = 0; bits < values.size(); ++bits)
      values[bits] = static_cast<float>(loadValue(Type, reinterpret_cast<std::byte *>(&bits)));
    return values;
  }();
  return table;
}

const std::vector<float> &valuesOfHalves(DType type) {
  return type == DType::F16 ? valuesOf<DType::F16>() : valuesOf<DType::BF16>();
}

int64_t Tensor::integer(int64_t index) const {
  uint64_t bits = 0;
  std::memcpy(&bits, at(index), size);
  int64_t unused = 64 - 8 * size;
  return static_cast<int64_t>(bits << unused) >> unused;
}

void Tensor::setInteger(int64_t index, int64_t value) {
  if (spec.type == DType::I1)
    value &= 1;
  std::memcpy(at(index), &value, size);
}

void Tensor::read(int64_t first, int64_t count, double *into, int64_t stride) const {
  if (size != 2 || isInteger(spec.type)) {
    for (int64_t i = 0; i < count; ++i)
      into[i * stride] = get(first + i);
    return;
  }
  const std::vector<float> &table = valuesOfHalves(spec.type);
  for (int64_t i = 0; i < count; ++i) {
    uint16_t bits;
    std::memcpy(&bits, &bytes[(first + i) * 2], 2);
    into[i * stride] = table[bits];
  }
}

const Tensor &tensorNamed(const Tensors &tensors, const std::string &name) {
  return *std::ranges::find_if(tensors,
                               [&](const Tensor &tensor) { return tensor.spec.name == name; });
}

} // namespace lh
