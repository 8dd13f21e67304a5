// Rounding is to the nearest, and subnormals are kept, as LLVM sets a kernel up. What a card only
// approximates is computed in double precision and rounded once.

#include "sim/Scalars.h"
#include "sim/amd/isa/Float8.h"
#include "sim/amd/isa/Vector.h"

#include <cmath>
#include <numbers>

namespace lh::sim::amd {
namespace {

/// A type with a standard library, in which arithmetic on `T` rounds as it would in `T`.
template <typename T>
using Computed = std::conditional_t<std::is_same_v<T, Half>, double, T>;

template <typename... T>
bool hasNan(T... numbers) {
  return (std::isnan(double(numbers)) || ...);
}

/// -0 is less than 0, and a NaN loses.
template <typename T>
T lesser(T x, T y) {
  if (x == y)
    return fromBits<T>(toBits(x) | toBits(y));
  return x < y || hasNan(y) ? x : y;
}

template <typename T>
T greater(T x, T y) {
  return -lesser<T>(-x, -y);
}

/// The same, but a NaN wins.
template <typename T>
T minimumOf(T x, T y, T z) {
  return hasNan(x, y, z) ? T(NAN) : lesser(lesser(x, y), z);
}

template <typename T>
T fused(T x, T y, T z) {
  return static_cast<T>(std::fma(Computed<T>(x), Computed<T>(y), Computed<T>(z)));
}

/// The approximations of f32 know no subnormals.
template <typename T>
T flushed(T x) {
  if constexpr (std::is_same_v<T, float>)
    return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
  return x;
}

template <typename To>
To saturated(double x) {
  using Limits = std::numeric_limits<To>;
  return std::isnan(x) ? 0 : static_cast<To>(std::clamp<double>(x, Limits::min(), Limits::max()));
}

/// The bit that v_cmp_class tests.
template <typename T>
int classOf(T x) {
  constexpr int fractionBits = sizeof(T) == 2 ? 10 : std::numeric_limits<Computed<T>>::digits - 1;
  uint64_t sign = uint64_t{1} << (8 * sizeof(T) - 1), size = toBits(x) & ~sign;
  uint64_t infinity = toBits(T(INFINITY));
  if (size > infinity)
    return static_cast<int>(size >> (fractionBits - 1) & 1);
  // Zero, subnormal, normal and infinite.
  int rank = (size > 0) + (size >> fractionBits > 0) + (size == infinity);
  return toBits(x) & sign ? 5 - rank : 6 + rank;
}

template <typename T>
void addFunctions(InstructionSet &set, const std::string &type) {
  using Function = double (*)(double);
  constexpr double turn = 2 * std::numbers::pi;
  const std::map<std::string, Function> approximated = {
      {"rcp_", [](double x) { return 1 / x; }},
      {"rcp_iflag_", [](double x) { return 1 / x; }},
      {"rsq_", [](double x) { return 1 / std::sqrt(x); }},
      {"sqrt_", [](double x) { return std::sqrt(x); }},
      {"exp_", [](double x) { return std::exp2(x); }},
      {"log_", [](double x) { return std::log2(x); }},
      {"sin_", [](double x) { return std::sin(turn * std::remainder(x, 1)); }},
      {"cos_", [](double x) { return std::cos(turn * std::remainder(x, 1)); }}};
  for (const auto &[name, function] : approximated)
    addVector(set, name + type, [function](T x) { return flushed(T(function(flushed(x)))); });
  const std::map<std::string, Function> exact = {
      {"trunc_", [](double x) { return std::trunc(x); }},
      {"floor_", [](double x) { return std::floor(x); }},
      {"ceil_", [](double x) { return std::ceil(x); }},
      {"rndne_", [](double x) { return std::nearbyint(x); }},
      {"frexp_mant_", [](double x) {
         int exponent = 0;
         return std::frexp(x, &exponent);
       }}};
  for (const auto &[name, function] : exact)
    addVector(set, name + type, [function](T x) { return T(function(x)); });

  using Exponent = std::conditional_t<sizeof(T) == 2, int16_t, int32_t>;
  addVector(set, "fract_" + type, [](T x) {
    T rest = T(double(x) - std::floor(double(x)));
    return rest == 1 ? fromBits<T>(toBits(rest) - 1) : rest;
  });
  addVector(set, "ldexp_" + type, [](T x, Exponent by) { return T(std::ldexp(double(x), by)); });
  addVector(set, cat("frexp_exp_i", 8 * sizeof(Exponent), '_', type), [](T x) {
    return Exponent(std::isfinite(double(x)) && x != 0 ? std::ilogb(double(x)) + 1 : 0);
  });
  // These three serve one sequence, whose result is the correctly rounded quotient. So the first
  // two need not scale, and the last one divides.
  addVector(set, "div_scale_" + type, [](T x, T, T) { return WithFlag<T>{x, false}; });
  addVector(set, "div_fmas_" + type, [](T x, T y, T z) { return fused(x, y, z); });
  addVector(
      set, "div_fixup_" + type, [](T, T divisor, T x) { return T(x / divisor); }, OtherHalf::Kept);
}

template <typename T>
void addFloatsOf(InstructionSet &set, const std::string &type) {
  auto add = [&](const std::string &name, auto function, OtherHalf other = OtherHalf::Cleared) {
    addVector(set, cat(name, '_', type), function, other);
  };
  auto addBoth = [&](const std::string &name, auto function, OtherHalf other = OtherHalf::Cleared) {
    add(name, function, other);
    if constexpr (sizeof(T) < 8)
      addPacked(set, cat(name, '_', type), function);
  };
  addBoth("add", [](T x, T y) { return T(x + y); });
  addBoth("mul", [](T x, T y) { return T(x * y); });
  addBoth("min", [](T x, T y) { return lesser(x, y); });
  addBoth("max", [](T x, T y) { return greater(x, y); });
  auto multiplyAdd = [](T x, T y, T z) { return fused(x, y, z); };
  addBoth("fma", multiplyAdd, OtherHalf::Kept);
  addBoth("fmac", multiplyAdd);
  for (const char *name : {"fmaak", "fmamk", "fma_legacy"})
    add(name, multiplyAdd);
  if constexpr (sizeof(T) < 8) {
    add("sub", [](T x, T y) { return T(x - y); });
    add("subrev", [](T x, T y) { return T(y - x); });
    add("min3", [](T x, T y, T z) { return lesser(lesser(x, y), z); }, OtherHalf::Kept);
    add("max3", [](T x, T y, T z) { return greater(greater(x, y), z); }, OtherHalf::Kept);
    add(
        "med3",
        [](T x, T y, T z) {
          if (hasNan(x, y, z))
            return lesser(lesser(x, y), z);
          return greater(lesser(x, y), lesser(greater(x, y), z));
        },
        OtherHalf::Kept);
    addBoth("minimum3", [](T x, T y, T z) { return minimumOf(x, y, z); });
    addBoth("maximum3", [](T x, T y, T z) { return T(-minimumOf<T>(-x, -y, -z)); });
  }
  addFunctions<T>(set, type);

  int outcomes = 0;
  for (const char *name : {"f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt",
                           "nle", "neq", "nlt", "tru"})
    addComparison<T>(set, cat(name, '_', type), outcomes++);
  add("cmp_class", [](T x, uint32_t classes) { return (classes >> classOf(x) & 1) != 0; });
  addWithExec(set, "class_" + type);
}

/// Both ways between a float and an integer.
template <typename Real, typename Whole>
void addConversions(InstructionSet &set, const std::string &real, const std::string &whole) {
  addVector(set, cat("cvt_", real, '_', whole), [](Whole x) { return static_cast<Real>(x); });
  addVector(set, cat("cvt_", whole, '_', real), [](Real x) { return saturated<Whole>(x); });
}

uint32_t twoHalves(uint64_t low, uint64_t high) { return low | high << 16; }
float fromBrainFloat(uint32_t bits) { return fromBits<float>(bits << 16); }

void addFloat8(InstructionSet &set, const std::string &name, DType type) {
  std::array<float, 256> values = valuesOf(type);
  addVector(set, "cvt_f32_" + name, [values](uint32_t x) { return values[x & 0xFF]; });
  addVector(set, "cvt_pk_f32_" + name, [values](uint32_t x) {
    return toBits(values[x & 0xFF]) | toBits(values[x >> 8 & 0xFF]) << 32;
  });
  addVector(
      set, cat("cvt_pk_", name, "_f32"),
      [type](float x, float y) {
        std::array<std::byte, 2> bytes;
        storeValue(type, x, &bytes[0]);
        storeValue(type, y, &bytes[1]);
        return std::bit_cast<uint16_t>(bytes);
      },
      OtherHalf::Kept);
}

/// Their sources are f32 or f16, each as the instruction says.
void addMixedTypes(InstructionSet &set) {
  for (auto [name, part] : {std::pair{"v_fma_mix_f32", Part::Whole},
                            {"v_fma_mixlo_f16", Part::Word0},
                            {"v_fma_mixhi_f16", Part::Word1}})
    set[name].run = [part](Wave &wave, const Instruction &instruction) {
      auto function = [](float x, float y, float z) { return std::fma(x, y, z); };
      VectorStep step(wave, instruction, Signature<decltype(function)>::formats, false, true);
      Lanes values;
      applyToLanes(function, step, false, values);
      step.finish(formatOf<float>, values);
      const Row &old = wave.vectors[instruction.operands[0].index];
      for (int lane = 0; part != Part::Whole && lane < waveLanes; ++lane) {
        uint64_t half = toBits(static_cast<Half>(fromBits<float>(values[lane])));
        values[lane] = part == Part::Word0 ? twoHalves(half, old[lane] >> 16)
                                           : twoHalves(old[lane] & 0xFFFF, half);
      }
      wave.write(instruction.operands[0], values, wave.active());
    };
}

} // namespace

void addFloats(InstructionSet &set, Chip chip) {
  addFloatsOf<Half>(set, "f16");
  addFloatsOf<float>(set, "f32");
  addFloatsOf<double>(set, "f64");
  addMixedTypes(set);
  addConversions<Half, int16_t>(set, "f16", "i16");
  addConversions<Half, uint16_t>(set, "f16", "u16");
  addConversions<float, int32_t>(set, "f32", "i32");
  addConversions<float, uint32_t>(set, "f32", "u32");
  addConversions<double, int32_t>(set, "f64", "i32");
  addConversions<double, uint32_t>(set, "f64", "u32");
  addFloat8(set, "fp8", float8Of(chip, false));
  addFloat8(set, "bf8", float8Of(chip, true));

  auto add = [&](const std::string &name, auto function) { addVector(set, name, function); };
  add("cvt_f32_f16", [](Half x) { return static_cast<float>(x); });
  add("cvt_f16_f32", [](float x) { return static_cast<Half>(x); });
  add("cvt_f32_f64", [](double x) { return static_cast<float>(x); });
  add("cvt_f64_f32", [](float x) { return static_cast<double>(x); });
  add("cvt_f32_bf16", [](uint16_t x) { return fromBrainFloat(x); });
  add("cvt_flr_i32_f32", [](float x) { return saturated<int32_t>(std::floor(x)); });
  add("cvt_rpi_i32_f32", [](float x) { return saturated<int32_t>(std::floor(x + 0.5)); });
  for (int byte = 0; byte < 4; ++byte)
    add(cat("cvt_f32_ubyte", byte),
        [byte](uint32_t x) { return static_cast<float>(x >> 8 * byte & 0xFF); });
  add("pack_b32_f16", [](Half x, Half y) { return twoHalves(toBits(x), toBits(y)); });
  add("cvt_pk_f16_f32",
      [](float x, float y) { return twoHalves(toBits(Half(x)), toBits(Half(y))); });
  add("cvt_pk_bf16_f32",
      [](float x, float y) { return twoHalves(toBrainFloat(x), toBrainFloat(y)); });
  add("cvt_pkrtz_f16_f32", [](float x, float y) {
    return twoHalves(encode(x, Scalar::F16, Rounding::TowardZero),
                     encode(y, Scalar::F16, Rounding::TowardZero));
  });
  add("mul_legacy_f32", [](float x, float y) { return x == 0 || y == 0 ? 0 : x * y; });
  for (const char *name : {"mad_f16", "mac_f16", "madak_f16", "madmk_f16", "mad_legacy_f16"})
    addVector(
        set, name, [](Half x, Half y, Half z) { return Half(Half(x * y) + z); },
        name == std::string_view("mad_f16") ? OtherHalf::Kept : OtherHalf::Cleared);
  for (auto [name, type] : {std::pair{"f16", Scalar::F16}, {"bf16", Scalar::BF16}})
    for (const char *form : {"dot2_f32_", "dot2c_f32_"})
      add(cat(form, name), [type](uint32_t x, uint32_t y, float z) {
        auto product = [&](int at) {
          return sim::decode(x >> at & 0xFFFF, type) * sim::decode(y >> at & 0xFFFF, type);
        };
        return static_cast<float>(product(0) + product(16) + z);
      });
}

} // namespace lh::sim::amd
