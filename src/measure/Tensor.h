#pragma once

#include "workload/Workload.h"

namespace lh {

/// A tensor's bytes on the host.
struct Tensor {
  explicit Tensor(TensorSpec spec)
      : spec(std::move(spec)), bytes(this->spec.bytes()), size(bytesOf(this->spec.type)) {}

  std::byte *at(int64_t index) { return &bytes[index * size]; }
  const std::byte *at(int64_t index) const { return &bytes[index * size]; }
  double get(int64_t index) const { return loadValue(spec.type, at(index)); }
  void set(int64_t index, double value) { storeValue(spec.type, value, at(index)); }
  /// Of a tensor of integers: with all 64 bits, which a double lacks. Setting wraps.
  int64_t integer(int64_t index) const;
  void setInteger(int64_t index, int64_t value);
  /// `count` neighbours, to every `stride`th place of `into`.
  void read(int64_t first, int64_t count, double *into, int64_t stride = 1) const;

  TensorSpec spec;
  std::vector<std::byte> bytes;
  /// Of one element.
  int64_t size;
};

/// In the order of `Workload::inputs`, or of `Workload::outputs`.
using Tensors = std::vector<Tensor>;

/// Every f16 or bf16, by its bits.
const std::vector<float> &valuesOfHalves(DType type);

const Tensor &tensorNamed(const Tensors &tensors, const std::string &name);

} // namespace lh
