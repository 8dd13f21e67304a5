// What lh uses of hipBLASLt, as hipblaslt.h describes it, on the test card. Its second algorithm
// takes 3 ms, and its first one 5.

#include "sim/amd/hip/Calls.h"
#include "workload/DType.h"

#include <cstring>

namespace lh::sim::amd {
namespace {

DType typeOfCode(int code) {
  return std::map<int, DType>{
      {0, DType::F32}, {2, DType::F16}, {14, DType::BF16}, {1000, DType::F8E4M3FNUZ}}
      .at(code);
}

struct Attributes {
  std::map<int, uint64_t> values;

  void set(int attribute, const void *value, size_t bytes) {
    std::memcpy(&values[attribute], value, bytes);
  }
};

/// Column-major.
struct Layout : Attributes {
  DType type;
  uint64_t rows, columns, leading;

  std::byte *at(uint64_t address, uint64_t batch, uint64_t row, uint64_t column) {
    address += (batch * values[1] + column * leading + row) * bytesOf(type);
    return allocationAt(address)->bytesAt(address);
  }
};

struct Algorithm {
  uint8_t data[16];
  size_t mostWorkspace;
};

struct Heuristic {
  Algorithm algorithm;
  size_t workspace;
  int state;
  float waves;
  int reserved[4];
};

struct Matrix {
  uint64_t address;
  Layout layout;

  double get(uint64_t batch, uint64_t row, uint64_t column, bool transposed = false) {
    if (transposed)
      std::swap(row, column);
    return loadValue(layout.type, layout.at(address, batch, row, column));
  }
};

void multiply(Attributes product, float alpha, Matrix a, Matrix b, float beta, Matrix c, Matrix d) {
  constexpr uint64_t transposed = 112, relu = 2, bias = 4;
  bool turnsA = product.values[0] == transposed, turnsB = product.values[1] == transposed;
  Matrix biases{product.values[3], {{}, typeOfCode(product.values[4]), d.layout.rows, 1, 0}};
  for (uint64_t batch = 0; batch < std::max<uint64_t>(d.layout.values[0], 1); ++batch)
    for (uint64_t i = 0; i < d.layout.rows; ++i)
      for (uint64_t j = 0; j < d.layout.columns; ++j) {
        double sum = 0;
        for (uint64_t k = 0; k < (turnsA ? a.layout.rows : a.layout.columns); ++k)
          sum += a.get(batch, i, k, turnsA) * b.get(batch, k, j, turnsB);
        sum = alpha * sum + (beta != 0 ? beta * c.get(batch, i, j) : 0);
        if (product.values[2] & bias)
          sum += biases.get(0, i, 0);
        if (product.values[2] & relu)
          sum = std::max(sum, 0.0);
        storeValue(d.layout.type, sum, d.layout.at(d.address, batch, i, j));
      }
}

Handle newProduct(int computeType, int scaleType) {
  if (computeType != 2 || scaleType != 0)
    throw Refusal(Status::InvalidValue, "only f32 sums are known");
  return add(std::make_shared<Attributes>());
}

} // namespace

// clang-format off
HIP_CALL(hipblasLtCreate, (Handle *handle), *handle = add(std::make_shared<Attributes>()))
HIP_CALL(hipblasLtGetVersion, (Handle handle, int *version), get<Attributes>(handle); *version = 1201)
HIP_CALL(hipblasLtMatmulDescCreate, (Handle *product, int compute, int scale), *product = newProduct(compute, scale))
HIP_CALL(hipblasLtMatmulDescDestroy, (Handle product), destroy<Attributes>(product))
HIP_CALL(hipblasLtMatmulDescSetAttribute, (Handle product, int attribute, const void *value, size_t bytes),
         get<Attributes>(product)->set(attribute, value, bytes))
HIP_CALL(hipblasLtMatmulPreferenceCreate, (Handle *preference), *preference = add(std::make_shared<Attributes>()))
HIP_CALL(hipblasLtMatmulPreferenceDestroy, (Handle preference), destroy<Attributes>(preference))
HIP_CALL(hipblasLtMatmulPreferenceSetAttribute, (Handle preference, int attribute, const void *value, size_t bytes),
         get<Attributes>(preference)->set(attribute, value, bytes))
HIP_CALL(hipblasLtMatrixLayoutCreate, (Handle *layout, int type, uint64_t rows, uint64_t columns, uint64_t leading),
         *layout = add(std::make_shared<Layout>(Layout{{}, typeOfCode(type), rows, columns, leading})))
HIP_CALL(hipblasLtMatrixLayoutDestroy, (Handle layout), destroy<Layout>(layout))
HIP_CALL(hipblasLtMatrixLayoutSetAttribute, (Handle layout, int attribute, const void *value, size_t bytes),
         get<Layout>(layout)->set(attribute, value, bytes))
HIP_CALL(hipblasLtMatmulAlgoGetHeuristic,
         (Handle, Handle, Handle, Handle, Handle, Handle, Handle, int, Heuristic *choices, int *count),
         choices[0] = {{{5}}}; choices[1] = {{{3}}}; choices[2] = {{{1}}, 0, /*state=*/7}; *count = 3)
// clang-format on

extern "C" Status hipblasLtMatmul(Handle, Handle product, const float *alpha, uint64_t a,
                                  Handle layoutOfA, uint64_t b, Handle layoutOfB, const float *beta,
                                  uint64_t c, Handle layoutOfC, uint64_t d, Handle layoutOfD,
                                  const Algorithm *algorithm, uint64_t, size_t, Handle stream) {
  return guard(__func__, [&] {
    auto run = std::bind_front(
        multiply, *get<Attributes>(product), *alpha, Matrix{a, *get<Layout>(layoutOfA)},
        Matrix{b, *get<Layout>(layoutOfB)}, *beta, Matrix{c, *get<Layout>(layoutOfC)},
        Matrix{d, *get<Layout>(layoutOfD)});
    submit(stream, {"a product",
                    [run] {
                      run();
                      return std::vector<Footprint>();
                    },
                    "", algorithm->data[0] * uint64_t{1'000'000}});
  });
}

} // namespace lh::sim::amd
