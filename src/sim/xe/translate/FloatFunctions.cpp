// The float functions of OpenCL.std. They are computed in double precision or more and rounded
// once, so a card's answers differ by the errors that OpenCL allows it.

#include "sim/xe/translate/Translator.h"

#include <cmath>
#include <numbers>
#include <spirv/unified1/OpenCL.std.h>

namespace lh::sim::xe {
namespace {

using Real = double (*)(double, double, double);
constexpr long double longPi = std::numbers::pi_v<long double>;

/// The argument is reduced first, which is exact.
long double sinPi(long double x) {
  long double half = std::remainder(x, 2.0L);
  if (half == std::trunc(half))
    return std::copysign(0.0L, x);
  return std::sin(longPi * (std::abs(half) > 0.5L ? std::copysign(1.0L, half) - half : half));
}
long double cosPi(long double x) { return sinPi(0.5L - std::abs(std::remainder(x, 2.0L))) + 0.0L; }

double rootN(double x, double n) {
  bool isOdd = std::fmod(n, 2) != 0;
  if (n == 0 || (x < 0 && !isOdd))
    return NAN;
  auto root = double(std::pow(std::abs(static_cast<long double>(x)), 1.0L / n));
  return isOdd ? std::copysign(root, x) : root;
}

double powR(double x, double y) {
  bool undefined = x < 0 || std::isunordered(x, y) || (y == 0 && (x == 0 || std::isinf(x))) ||
                   (x == 1 && std::isinf(y));
  return undefined ? NAN : std::pow(std::abs(x), y);
}

double byMagnitude(double x, double y, bool larger) {
  if (std::abs(x) == std::abs(y) || std::isunordered(x, y))
    return larger ? std::fmax(x, y) : std::fmin(x, y);
  return (std::abs(x) > std::abs(y)) == larger ? x : y;
}

double logGamma(double x, bool wantsSign) {
  int sign = 0;
  double value = lgamma_r(x, &sign);
  bool isPole = x <= 0 && x == std::trunc(x);
  if (!wantsSign)
    return value;
  return isPole ? 0 : sign;
}

double exponentOf(double x) {
  int exponent = 0;
  std::frexp(x, &exponent);
  return std::isfinite(x) ? exponent : 0;
}

/// Its sign and low seven bits, which is more than the C library promises.
double quotientBits(double x, double y) {
  long double rest = std::fmod(static_cast<long double>(x), 128.0L * y);
  long double quotient = std::rint((rest - std::remainder(x, y)) / y);
  return std::isfinite(quotient) ? double(std::fmod(quotient, 128.0L)) : 0;
}

#define REAL(expression)                                                                           \
  []([[maybe_unused]] double x, [[maybe_unused]] double y, [[maybe_unused]] double z) {            \
    return double(expression);                                                                     \
  }

struct RealFunction {
  /// With its native and half variants, which a card computes less exactly.
  std::vector<uint32_t> numbers;
  Real result;
  /// What it stores through its last operand.
  Real stored = nullptr;
};

std::vector<RealFunction> realFunctions() {
  using namespace OpenCLLIB;
  return {{{Acos}, REAL(std::acos(x))},
          {{Acosh}, REAL(std::acosh(x))},
          {{Acospi}, REAL(std::acos(1.0L * x) / longPi)},
          {{Asin}, REAL(std::asin(x))},
          {{Asinh}, REAL(std::asinh(x))},
          {{Asinpi}, REAL(std::asin(1.0L * x) / longPi)},
          {{Atan}, REAL(std::atan(x))},
          {{Atan2}, REAL(std::atan2(x, y))},
          {{Atanh}, REAL(std::atanh(x))},
          {{Atanpi}, REAL(std::atan(1.0L * x) / longPi)},
          {{Atan2pi}, REAL(std::atan2(1.0L * x, 1.0L * y) / longPi)},
          {{Cbrt}, REAL(std::cbrt(x))},
          {{Ceil}, REAL(std::ceil(x))},
          {{Copysign}, REAL(std::copysign(x, y))},
          {{Cos, Half_cos, Native_cos}, REAL(std::cos(x))},
          {{Cosh}, REAL(std::cosh(x))},
          {{Cospi}, REAL(cosPi(x))},
          {{Erfc}, REAL(std::erfc(x))},
          {{Erf}, REAL(std::erf(x))},
          {{Exp, Half_exp, Native_exp}, REAL(std::exp(x))},
          {{Exp2, Half_exp2, Native_exp2}, REAL(std::exp2(x))},
          {{Exp10, Half_exp10, Native_exp10}, REAL(std::pow(10.0, x))},
          {{Expm1}, REAL(std::expm1(x))},
          {{Fabs}, REAL(std::abs(x))},
          {{Fdim}, REAL(std::fdim(x, y))},
          {{Floor}, REAL(std::floor(x))},
          {{Fmod}, REAL(std::fmod(x, y))},
          {{Frexp}, REAL(std::ldexp(x, -int(exponentOf(x)))), REAL(exponentOf(x))},
          {{Hypot}, REAL(std::hypot(x, y))},
          {{Ilogb}, REAL(std::isnan(x) ? INT32_MAX : std::ilogb(x))},
          {{Ldexp}, REAL(std::ldexp(x, int(y)))},
          {{Lgamma}, REAL(logGamma(x, false))},
          {{Lgamma_r}, REAL(logGamma(x, false)), REAL(logGamma(x, true))},
          {{Log, Half_log, Native_log}, REAL(std::log(x))},
          {{Log2, Half_log2, Native_log2}, REAL(std::log2(x))},
          {{Log10, Half_log10, Native_log10}, REAL(std::log10(x))},
          {{Log1p}, REAL(std::log1p(x))},
          {{Logb}, REAL(std::logb(x))},
          {{Maxmag}, REAL(byMagnitude(x, y, true))},
          {{Minmag}, REAL(byMagnitude(x, y, false))},
          {{Modf}, REAL(std::modf(x, &y)), REAL(std::trunc(x))},
          {{Nan}, REAL(NAN)},
          {{Pow, Pown}, REAL(std::pow(x, y))},
          {{Powr, Half_powr, Native_powr}, REAL(powR(x, y))},
          {{Remainder}, REAL(std::remainder(x, y))},
          {{Remquo}, REAL(std::remainder(x, y)), REAL(quotientBits(x, y))},
          {{Rint}, REAL(std::rint(x))},
          {{Rootn}, REAL(rootN(x, y))},
          {{Round}, REAL(std::round(x))},
          {{Rsqrt, Half_rsqrt, Native_rsqrt}, REAL(1 / std::sqrt(x))},
          {{Sin, Half_sin, Native_sin}, REAL(std::sin(x))},
          {{Sincos}, REAL(std::sin(x)), REAL(std::cos(x))},
          {{Sinh}, REAL(std::sinh(x))},
          {{Sinpi}, REAL(sinPi(x))},
          {{Sqrt, Half_sqrt, Native_sqrt}, REAL(std::sqrt(x))},
          {{Tan, Half_tan, Native_tan}, REAL(std::tan(x))},
          {{Tanh}, REAL(std::tanh(x))},
          {{Tanpi}, REAL(sinPi(x) / cosPi(x))},
          {{Tgamma}, REAL(std::tgamma(x))},
          {{Trunc}, REAL(std::trunc(x))},
          {{Half_divide, Native_divide}, REAL(x / y)},
          {{Half_recip, Native_recip}, REAL(1 / x)},
          {{FClamp}, REAL(std::fmin(std::fmax(x, y), z))},
          {{Degrees}, REAL(x * 180.0L / longPi)},
          {{Radians}, REAL(x * longPi / 180)},
          {{Mix}, REAL(x + (y - x) * z)},
          {{OpenCLLIB::Step}, REAL(y < x ? 0 : 1)},
          {{Smoothstep},
           [](double low, double high, double x) {
             double t = std::fmin(std::fmax((x - low) / (high - low), 0), 1);
             return t * t * (3 - 2 * t);
           }},
          {{Sign}, REAL(std::isnan(x) ? 0 : std::copysign(x != 0, x))}};
}

Row applyReal(Builder &builder, Real function, Scalar result, const Rows &in) {
  auto onBits = [=, first = in.at(0).type, second = in[in.size() > 1].type,
                 count = in.size()](uint64_t x, uint64_t y, uint64_t z) {
    return encode(function(decode(x, first), count > 1 ? decode(y, second) : 0,
                           count > 2 ? decode(z, first) : 0),
                  result);
  };
  return builder.scalarwise(onBits, result, in);
}

Handler realHandler(Real function) {
  return perScalar([function](Builder &builder, const Operation &operation, const Rows &in) {
    return applyReal(builder, function, operation.type().scalar, in);
  });
}

/// For a function with a second result, which goes where its last operand points.
Handler storingHandler(Handler first, Real stored) {
  return [=, first = std::move(first)](Builder &builder, Operation operation) {
    Value pointer = operation.operand(operation.words.size() - 1);
    operation.words = operation.words.first(operation.words.size() - 1);
    const Type &type = pointer.type->pointee();
    Rows second = perScalar([&](Builder &, const Operation &, const Rows &in) {
      return applyReal(builder, stored, type.scalar, in);
    })(builder, operation);
    store(builder, pointer, type.leaves(), second, 1);
    return first(builder, operation);
  };
}

Row fractionOf(Builder &builder, const Operation &, const Rows &in) {
  auto function = [type = in.at(0).type](uint64_t bits, uint64_t, uint64_t) {
    double x = decode(bits, type), belowOne = decode(encode(1.0, type) - 1, type);
    if (std::isnan(x) || x == 0)
      return bits;
    return encode(std::isinf(x) ? std::copysign(0, x) : std::min(x - std::floor(x), belowOne),
                  type);
  };
  return builder.scalarwise(function, in[0].type, in);
}

Row nextAfter(Builder &builder, const Operation &, const Rows &in) {
  auto function = [type = in.at(0).type](uint64_t from, uint64_t toward, uint64_t) {
    double x = decode(from, type), y = decode(toward, type);
    if (std::isunordered(x, y) || x == y)
      return std::isnan(x) ? from : toward;
    if (x == 0)
      return encode(std::copysign(0, y), type) + 1;
    return (x < y) == (x > 0) ? from + 1 : from - 1;
  };
  return builder.scalarwise(function, in[0].type, in);
}

/// In double precision, and without overflow on the way.
Row lengthOf(Builder &builder, const Rows &rows) {
  Row length = builder.constant(Scalar::F64, 0);
  for (Row row : rows)
    length = applyReal(builder, REAL(std::hypot(x, y)), Scalar::F64, {length, row});
  return length;
}

void addGeometry(Handlers &handlers) {
  using namespace OpenCLLIB;
  handlers.add({extendedOp(Length), extendedOp(Fast_length), extendedOp(Distance),
                extendedOp(Fast_distance)},
               [](Builder &builder, const Operation &operation) {
                 Rows rows = operation.operand(0).rows;
                 for (size_t i = 0; operation.words.size() > 1 && i < rows.size(); ++i)
                   rows[i] = applyReal(builder, REAL(x - y), Scalar::F64,
                                       {rows[i], operation.operand(1).rows.at(i)});
                 return Rows{convert(builder, lengthOf(builder, rows), operation.type().scalar)};
               });
  handlers.add({extendedOp(Normalize), extendedOp(Fast_normalize)},
               [](Builder &builder, const Operation &operation) {
                 Rows rows = operation.operand(0).rows;
                 Row length = lengthOf(builder, rows);
                 for (Row &row : rows)
                   row = applyReal(builder, REAL(y == 0 ? x : x / y), row.type, {row, length});
                 return rows;
               });
  handlers.add({extendedOp(Cross)}, [](Builder &builder, const Operation &operation) {
    Rows x = operation.operand(0).rows, y = operation.operand(1).rows;
    Scalar type = operation.type().scalar;
    Rows rows(x.size(), builder.constant(type, 0));
    auto product = [&](size_t i, size_t j) {
      return compute(builder, Op::OpFMul, type, {x.at(i % 3), y.at(j % 3)});
    };
    for (size_t i = 0; i < 3; ++i)
      rows.at(i) =
          compute(builder, Op::OpFSub, type, {product(i + 1, i + 2), product(i + 2, i + 1)});
    return rows;
  });
}

} // namespace

void addFloatFunctions(Handlers &handlers) {
  using namespace OpenCLLIB;
  for (const RealFunction &function : realFunctions())
    for (uint32_t number : function.numbers) {
      Handler handler = realHandler(function.result);
      handlers.add({extendedOp(number)},
                   function.stored ? storingHandler(handler, function.stored) : handler);
    }
  handlers.add({extendedOp(Fract)}, storingHandler(perScalar(fractionOf), REAL(std::floor(x))));
  handlers.add({extendedOp(Nextafter)}, perScalar(nextAfter));
  handlers.add({Op::OpFRem}, realHandler(REAL(std::fmod(x, y))));
  handlers.add({Op::OpFMod}, realHandler([](double x, double y, double) {
                 double rest = std::fmod(x, y);
                 return rest != 0 && (rest < 0) != (y < 0) ? rest + y : std::copysign(rest, y);
               }));
  addGeometry(handlers);

  // These are common enough to have routines.
  auto withRoutine = [](uint32_t number) {
    return perScalar([number](Builder &builder, const Operation &, const Rows &in) {
      // Through 32 bits, a fused product of 16-bit floats would be rounded twice.
      if (number == Fma && in.at(0).bytes() == 2)
        return applyReal(builder, REAL(std::fma(x, y, z)), in[0].type, in);
      return compute(builder, extendedOp(number), in.at(0).type, in);
    });
  };
  handlers.add({extendedOp(Fmax), extendedOp(FMax_common)}, withRoutine(Fmax));
  handlers.add({extendedOp(Fmin), extendedOp(FMin_common)}, withRoutine(Fmin));
  handlers.add({extendedOp(Fma), extendedOp(Mad)}, withRoutine(Fma));
}

#undef REAL

} // namespace lh::sim::xe
