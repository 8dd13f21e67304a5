#include "workload/DType.h"

#include "support/Text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

namespace lh {
namespace {

struct Traits {
  std::vector<std::string> names; // ours first
  int bytes;
  int exponentBits; // 0 for integers
  int fractionBits;
};

const std::array<Traits, 13> allTraits = {{
    {{"f64", "fp64", "float64", "double"}, 8, 11, 52},
    {{"f32", "fp32", "float32", "float"}, 4, 8, 23},
    {{"f16", "fp16", "float16", "half"}, 2, 5, 10},
    {{"bf16", "bfloat16"}, 2, 8, 7},
    {{"f8e4m3", "f8e4m3fn", "fp8e4m3", "float8_e4m3fn", "e4m3"}, 1, 4, 3},
    {{"f8e5m2", "fp8e5m2", "float8_e5m2", "e5m2"}, 1, 5, 2},
    {{"i8", "int8", "s8"}, 1, 0, 0},
    {{"i32", "int32", "s32"}, 4, 0, 0},
    {{"i16", "int16", "s16"}, 2, 0, 0},
    {{"i64", "int64", "s64"}, 8, 0, 0},
    {{"i1", "bool"}, 1, 0, 0},
    {{"f8e4m3fnuz", "float8_e4m3fnuz"}, 1, 4, 3},
    {{"f8e5m2fnuz", "float8_e5m2fnuz"}, 1, 5, 2},
}};

const Traits &traitsOf(DType type) { return allTraits[static_cast<int>(type)]; }

template <typename T>
T load(const std::byte *from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void store(T value, std::byte *to) {
  std::memcpy(to, &value, sizeof value);
}

double powerOfTwo(int exponent) { return std::bit_cast<double>(uint64_t(1023 + exponent) << 52); }

/// The floats of 8 and 16 bits.
struct SmallFloat {
  explicit SmallFloat(DType type)
      : hasOneZero(type == DType::F8E4M3FNUZ || type == DType::F8E5M2FNUZ),
        fractionBits(traitsOf(type).fractionBits),
        bias((1 << (traitsOf(type).exponentBits - 1)) - !hasOneZero),
        sign(1U << (8 * traitsOf(type).bytes - 1)), nan(hasOneZero ? sign : sign - 1),
        // Without an infinity, the top exponent holds numbers too.
        overflow(hasOneZero || type == DType::F8E4M3 ? nan : nan >> fractionBits << fractionBits) {}

  double decode(unsigned bits) const {
    if (bits == nan)
      return NAN;
    unsigned magnitude = bits & ~sign;
    int exponent = std::max<int>(magnitude >> fractionBits, 1);
    double value =
        (magnitude - ((exponent - 1) << fractionBits)) * powerOfTwo(exponent - bias - fractionBits);
    if (magnitude >= overflow)
      value = magnitude == overflow && overflow != nan ? INFINITY : NAN;
    return bits & sign ? -value : value;
  }

  unsigned encode(double value) const {
    if (std::isnan(value))
      return nan;
    double magnitude = std::min(std::abs(value), powerOfTwo(bias + 2));
    int exponent = std::max(int(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023, 1 - bias);
    // Adding 2^52 rounds to a whole number, in the lowest bits. A fraction that rounds up carries
    // into the exponent by itself.
    unsigned bits =
        ((exponent + bias - 1) << fractionBits) +
        std::bit_cast<uint64_t>(magnitude * powerOfTwo(fractionBits - exponent) + 0x1p52);
    bool isNegative = std::signbit(value) && !(hasOneZero && bits == 0);
    return std::min(bits, overflow) | (isNegative ? sign : 0);
  }

  bool hasOneZero;
  int fractionBits, bias;
  unsigned sign, nan, overflow;
};

} // namespace

const std::string &nameOf(DType type) { return traitsOf(type).names.front(); }
int bytesOf(DType type) { return traitsOf(type).bytes; }
bool isInteger(DType type) { return traitsOf(type).exponentBits == 0; }

double epsilonOf(DType type) {
  return isInteger(type) ? 0 : powerOfTwo(-traitsOf(type).fractionBits);
}

DType accumulatorFor(DType input) {
  if (isInteger(input))
    return DType::I32;
  return input == DType::F64 ? DType::F64 : DType::F32;
}

std::optional<DType> parseDType(std::string_view name) {
  // Our own spelling first: a cost model asks millions of times.
  for (size_t i = 0; i < allTraits.size(); ++i)
    if (allTraits[i].names.front() == name)
      return static_cast<DType>(i);
  std::string wanted = lowercase(name);
  for (size_t i = 0; i < allTraits.size(); ++i)
    if (std::ranges::count(allTraits[i].names, wanted))
      return static_cast<DType>(i);
  return std::nullopt;
}

std::vector<std::string> dtypeNames() {
  std::vector<std::string> names;
  names.reserve(allTraits.size());
  for (const Traits &traits : allTraits)
    names.push_back(traits.names.front());
  return names;
}

DType dtypeFromJson(const Json &json) {
  if (auto type = parseDType(json.get<std::string>()))
    return *type;
  throw std::invalid_argument(cat("unknown type ", json));
}

double loadValue(DType type, const std::byte *from) {
  switch (type) {
  case DType::F64:
    return load<double>(from);
  case DType::F32:
    return load<float>(from);
  case DType::I1:
  case DType::I8:
    return load<int8_t>(from);
  case DType::I16:
    return load<int16_t>(from);
  case DType::I64:
    return static_cast<double>(load<int64_t>(from));
  case DType::I32:
    return load<int32_t>(from);
  default:
    return SmallFloat(type).decode(bytesOf(type) == 2 ? load<uint16_t>(from) : load<uint8_t>(from));
  }
}

void storeValue(DType type, double value, std::byte *to) {
  switch (type) {
  case DType::F64:
    store(value, to);
    break;
  case DType::F32:
    store(static_cast<float>(value), to);
    break;
  case DType::I1:
    store(static_cast<int8_t>(std::llrint(value) & 1), to);
    break;
  case DType::I16:
    store(static_cast<int16_t>(std::llrint(value)), to);
    break;
  case DType::I64:
    store(static_cast<int64_t>(std::llrint(value)), to);
    break;
  case DType::I8:
    store(static_cast<int8_t>(std::llrint(value)), to);
    break;
  case DType::I32:
    store(static_cast<int32_t>(std::llrint(value)), to);
    break;
  default:
    unsigned bits = SmallFloat(type).encode(value);
    if (bytesOf(type) == 2)
      store<uint16_t>(bits, to);
    else
      store<uint8_t>(bits, to);
  }
}

double roundTo(DType type, double value) {
  std::byte bits[8];
  storeValue(type, value, bits);
  return loadValue(type, bits);
}

} // namespace lh
