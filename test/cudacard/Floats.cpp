// Arithmetic on floats, and conversions. What a card only approximates is rounded correctly here.

#include "cudacard/Type.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cudacard {
namespace {

/// A NaN loses, and -0 is less than 0.
double smallerOf(double a, double b) {
  return a < b || std::isnan(b) || (a == b && std::signbit(a)) ? a : b;
}

/// What `.ftz`, `.sat` and `.relu` do.
struct Limits {
  explicit Limits(const Instruction &in)
      : flushes(in.has("ftz")), saturates(in.has("sat")), rectifies(in.has("relu")) {}

  bool any() const { return flushes || saturates || rectifies; }
  double read(Type type, uint64_t raw) const {
    double value = type.real(raw);
    bool isSubnormal = type.cut(raw << 1) >> (type.fractionBits + 1) == 0;
    return flushes && isSubnormal ? std::copysign(0, value) : value;
  }
  uint64_t apply(Type type, uint64_t raw) const {
    if (!any())
      return raw;
    double value = read(type, raw);
    if (saturates)
      value = value > 0 ? std::min(value, 1.0) : 0;
    return type.encode(rectifies && value <= 0 ? 0 : value);
  }

  bool flushes, saturates, rectifies;
};

} // namespace

Step floatStep(const Instruction &in, Type type) {
  // An f64 has so many more bits that rounding twice does no harm, except in an fma.
  using F = double;
  static const std::map<std::string, F (*)(F, F, F)> operations = {
      {"add", [](F a, F b, F) { return a + b; }},
      {"sub", [](F a, F b, F) { return a - b; }},
      {"mul", [](F a, F b, F) { return a * b; }},
      {"div", [](F a, F b, F) { return a / b; }},
      {"fma", [](F a, F b, F c) { return std::fma(a, b, c); }},
      {"fma.f32", [](F a, F b, F c) -> F { return std::fmaf(a, b, c); }},
      {"rcp", [](F a, F, F) { return 1 / a; }},
      {"neg", [](F a, F, F) { return -a; }},
      {"abs", [](F a, F, F) { return std::abs(a); }},
      {"sqrt", [](F a, F, F) { return std::sqrt(a); }},
      {"rsqrt", [](F a, F, F) { return 1 / std::sqrt(a); }},
      {"ex2", [](F a, F, F) { return std::exp2(a); }},
      {"lg2", [](F a, F, F) { return std::log2(a); }},
      {"sin", [](F a, F, F) { return std::sin(a); }},
      {"cos", [](F a, F, F) { return std::cos(a); }},
      {"tanh", [](F a, F, F) { return std::tanh(a); }},
      {"copysign", [](F a, F b, F) { return std::copysign(b, a); }},
      {"min", [](F a, F b, F) { return smallerOf(a, b); }},
      {"max", [](F a, F b, F) { return -smallerOf(-a, -b); }},
      {"min.NaN", [](F a, F b, F) { return std::isunordered(a, b) ? NAN : smallerOf(a, b); }},
      {"max.NaN", [](F a, F b, F) { return std::isunordered(a, b) ? NAN : -smallerOf(-a, -b); }}};
  auto found = operations.find(in.words[0] + '.' + in.words.back());
  if (found == operations.end())
    found = operations.find(in.words[0] + (in.has("NaN") ? ".NaN" : ""));
  if (found == operations.end() || !in.hasOnly("rn approx full ftz sat relu NaN"))
    return {};
  auto *operation = found->second;
  Limits limits(in);
  if (in.words.back() == "f32" && !limits.any())
    return assigningEach(in, type, [=](auto... raw) -> uint64_t {
      float result = operation(std::bit_cast<float>(uint32_t(raw))...);
      return std::isnan(result) ? INT32_MAX : std::bit_cast<uint32_t>(result);
    });
  return assigningEach(in, type, [=](auto... raw) {
    return limits.apply(type, type.encode(operation(limits.read(type, raw)...)));
  });
}

Step convertStep(const Instruction &in, Type from) {
  if (!in.hasOnly("rn rz rm rp rni rzi rmi rpi ftz sat relu", /*types=*/2))
    return {};
  Type to(in.words.end()[-2]);
  Limits limits(in);
  if (!from.isFloat() && !to.isFloat())
    return assigning(in, [=](uint64_t a, auto...) -> uint64_t {
      Wide value = from.integer(a);
      return to.integer(limits.saturates ? std::clamp(value, to.least(), to.most()) : value);
    });

  static const std::map<std::string, Rounding> modes = {
      {"rn", std::rint}, {"rz", std::trunc}, {"rm", std::floor}, {"rp", std::ceil}};
  auto mode = modes.find(in.words[1].substr(0, 2));
  Rounding rounding = mode == modes.end() ? modes.at("rn") : mode->second;
  if (!to.isFloat())
    return assigning(in, [=](uint64_t a, auto...) -> uint64_t {
      Real value = rounding(limits.read(from, a));
      if (std::isnan(value))
        return from.bits == 64 || to.bits == 64 ? to.integer(uint64_t{1} << (to.bits - 1)) : 0;
      return Wide(std::clamp<Real>(value, to.least(), to.most()));
    });
  bool makesWhole = in.words[1].ends_with('i'), isExact = mode == modes.end();
  auto convert = [=](uint64_t raw) {
    Real value = from.isFloat() ? limits.read(from, raw) : Real(from.integer(raw));
    if (makesWhole)
      value = rounding(value);
    return limits.apply(to, makesWhole || isExact ? to.encode(value) : to.encode(value, rounding));
  };
  return assigning(in, [=](uint64_t a, uint64_t b, auto...) {
    return to.isPair ? convert(a) << 16 | convert(b) : convert(a);
  });
}

} // namespace cudacard
