#include "sim/Scalars.h"

#include <algorithm>
#include <cmath>

namespace lh::sim {

double decode(uint64_t bits, Scalar type) {
  switch (type) {
  case Scalar::F16:
    return static_cast<float>(std::bit_cast<_Float16>(uint16_t(bits)));
  case Scalar::BF16:
    return std::bit_cast<float>(uint32_t(bits << 16));
  case Scalar::F32:
    return std::bit_cast<float>(uint32_t(bits));
  case Scalar::F64:
    return std::bit_cast<double>(bits);
  default:
    return static_cast<double>(signedValue(bits, type));
  }
}

uint64_t encode(double value, Scalar type) {
  switch (type) {
  case Scalar::F16:
    return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
  case Scalar::BF16:
    return encode(value, type, Rounding::NearestEven);
  case Scalar::F32:
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  case Scalar::F64:
    return std::bit_cast<uint64_t>(value);
  default:
    return static_cast<int64_t>(value) & allOnes(type);
  }
}

long double roundToWhole(long double value, Rounding rounding) {
  switch (rounding) {
  case Rounding::TowardZero:
    return std::trunc(value);
  case Rounding::Up:
    return std::ceil(value);
  case Rounding::Down:
    return std::floor(value);
  default:
    return std::rint(value);
  }
}

uint64_t encode(long double value, Scalar type, Rounding rounding) {
  struct Format {
    int fractionBits, mostExponent;
  };
  constexpr Format formats[] = {{10, 15}, {7, 127}, {23, 127}, {52, 1023}};
  auto [fractionBits, mostExponent] = formats[int(type) - int(Scalar::F16)];
  if (std::isfinite(value) && value != 0) {
    int step = std::max(std::ilogb(value), 1 - mostExponent) - fractionBits;
    value = std::ldexp(roundToWhole(std::ldexp(value, -step), rounding), step);
    long double largest = std::ldexp(2 - std::ldexp(1.0L, -fractionBits), mostExponent);
    bool outward = rounding == Rounding::NearestEven ||
                   rounding == (value > 0 ? Rounding::Up : Rounding::Down);
    if (std::abs(value) > largest)
      value = std::copysign(outward ? HUGE_VALL : largest, value);
  }
  return type == Scalar::BF16 ? toBrainFloat(static_cast<float>(value))
                              : encode(static_cast<double>(value), type);
}

static double combineFloats(Combiner combiner, double x, double y) {
  switch (combiner) {
  case Combiner::Add:
    return x + y;
  case Combiner::Multiply:
    return x * y;
  case Combiner::Least:
    return std::fmin(x, y);
  default:
    return std::fmax(x, y);
  }
}

uint64_t combine(Combiner combiner, Scalar type, uint64_t x, uint64_t y) {
  if (combiner == Combiner::Replace)
    return y;
  if (isFloat(type))
    return encode(combineFloats(combiner, decode(x, type), decode(y, type)), type);
  switch (combiner) {
  case Combiner::Add:
    return (x + y) & allOnes(type);
  case Combiner::Subtract:
    return (x - y) & allOnes(type);
  case Combiner::Multiply:
    return x * y & allOnes(type);
  case Combiner::Least:
    return signedValue(x, type) < signedValue(y, type) ? x : y;
  case Combiner::Most:
    return signedValue(x, type) > signedValue(y, type) ? x : y;
  case Combiner::UnsignedLeast:
    return std::min(x, y);
  case Combiner::UnsignedMost:
    return std::max(x, y);
  case Combiner::And:
    return x & y;
  case Combiner::Or:
    return x | y;
  default:
    return x ^ y;
  }
}

uint64_t identityOf(Combiner combiner, Scalar type) {
  switch (combiner) {
  case Combiner::Multiply:
    return encode(1.0, type);
  case Combiner::Least:
    return isFloat(type) ? encode(HUGE_VAL, type) : allOnes(type) >> 1;
  case Combiner::Most:
    return isFloat(type) ? encode(-HUGE_VAL, type) : (allOnes(type) >> 1) + 1;
  case Combiner::UnsignedLeast:
  case Combiner::And:
    return allOnes(type);
  default:
    return 0;
  }
}

} // namespace lh::sim
