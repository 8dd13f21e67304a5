#include "cudacard/Type.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cudacard {

Type::Type(const std::string &name) : isSigned(name[0] == 's'), isPair(name.ends_with("x2")) {
  static const std::map<std::string, int> fractions = {
      {"bf16", 7}, {"f16", 10}, {"f32", 23}, {"f64", 52}};
  std::string element = name.substr(0, name.size() - (isPair ? 2 : 0));
  size_t digits = element.find_first_of("12368");
  if (fractions.contains(element))
    fractionBits = fractions.at(element);
  else
    require(element == "pred" || (digits == 1 && element.find_first_of("bsu") == 0),
            "the test card does not know the type");
  bits = element == "pred" ? 1 : std::stoi(element.substr(digits));
}

double Type::real(uint64_t raw) const {
  if (bits == 64)
    return std::bit_cast<double>(raw);
  if (fractionBits != 10) // a bf16 is the upper half of an f32
    return std::bit_cast<float>(uint32_t(raw << (32 - bits)));
  uint32_t size = raw & 0x7FFF, sign = (raw & 0x8000) << 16;
  uint32_t special = size >= 0x7C00 ? 0x7F800000 : 0;
  return std::bit_cast<float>(sign | special | size << 13) * 0x1p112;
}

uint64_t Type::encode(Real value, Rounding rounding) const {
  uint64_t sign = uint64_t{1} << (bits - 1), infinity = (sign - 1) >> fractionBits << fractionBits;
  if (std::isnan(value))
    return sign - 1;
  uint64_t size = infinity;
  if (!std::isinf(value)) {
    int bias = infinity >> fractionBits >> 1, exponent = std::max(std::ilogb(value), 1 - bias);
    // A significand that rounds up to the next binade carries into the exponent.
    if (exponent <= bias)
      size = (uint64_t(exponent + bias - 1) << fractionBits) +
             uint64_t(std::abs(rounding(std::ldexp(value, fractionBits - exponent))));
    else if (rounding(std::copysign(0.75L, value)) == 0)
      size = infinity - 1;
  }
  return size | (std::signbit(value) ? sign : 0);
}

uint64_t Type::encode(double value) const {
  if (bits < 32 || std::isnan(value))
    return encode(value, std::rint);
  return bits == 32 ? std::bit_cast<uint32_t>(float(value)) : std::bit_cast<uint64_t>(value);
}

} // namespace cudacard
