// The bounds of docs/reference/maths.md. With --success it prints the largest errors that it saw.

#include "Catch.h"
#include "maths/Lowered.h"

#include <bit>
#include <cfloat>

using namespace lh::test;
using lh::cat;
using llvm::APFloat;
using llvm::APInt;

namespace {

using Real = long double;
using Strings = std::vector<std::string>;

const Strings allFloats = {"f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f8E5M2FNUZ",
                           "bf16",     "f16",    "f32",        "f64"};
const Strings integers = {"i8", "i16", "i32", "i64"};
const Strings roundingModes = {"to_nearest_even", "downward", "upward", "toward_zero",
                               "to_nearest_away"};
constexpr auto onHopper = "keep=bf16,exp2,maximumf,minimumf";

size_t samples(const std::string &type) {
  return widthOf(type) > 16 && !lh::environment("LH_EXTENDED").empty() ? 1 << 20 : 1 << 16;
}

struct Function {
  std::string op;
  /// In units in the last place of f32 and f64; 0 is the nearest float.
  double bound;
  Real (*ofOne)(Real);
  Real (*ofTwo)(Real, Real);

  Snippet on(const std::string &type) const {
    return ofOne ? unaryOp(op, type) : binaryOp(op, type);
  }
};

Real maximum(Real x, Real y) {
  if (std::isnan(x) || std::isnan(y))
    return NAN;
  return x > y || (x == y && std::signbit(y)) ? x : y;
}

const std::vector<Function> functions = {
    {"math.exp", 1.5, expl},
    {"math.exp2", 1.5, exp2l},
    {"math.expm1", 2.5, expm1l},
    {"math.sinh", 3, sinhl},
    {"math.cosh", 2, coshl},
    {"math.tanh", 3, tanhl},
    {"math.erf", 1.5, erfl},
    {"math.erfc", 6, erfcl},
    {"math.log", 1.5, logl},
    {"math.log2", 1.5, log2l},
    {"math.log10", 1, log10l},
    {"math.log1p", 1.5, log1pl},
    {"math.asinh", 2.5, asinhl},
    {"math.acosh", 2.5, acoshl},
    {"math.atanh", 2.5, atanhl},
    {"math.cbrt", 1, cbrtl},
    {"math.rsqrt", 1.5, [](Real x) { return 1 / sqrtl(x); }},
    {"math.sin", 1.5, sinl},
    {"math.cos", 1.5, cosl},
    {"math.tan", 3.5, tanl},
    {"math.asin", 3, asinl},
    {"math.acos", 1.5, acosl},
    {"math.atan", 2, atanl},
    {"math.atan2", 2.5, nullptr, atan2l},
    {"math.powf", 1.5, nullptr, powl},
    {"math.sqrt", 0, sqrtl},
    {"math.absf", 0, fabsl},
    {"math.floor", 0, floorl},
    {"math.ceil", 0, ceill},
    {"math.trunc", 0, truncl},
    {"math.round", 0, roundl},
    {"math.roundeven", 0, rintl},
    {"arith.negf", 0, [](Real x) { return -x; }},
    {"arith.addf", 0, nullptr, [](Real x, Real y) { return x + y; }},
    {"arith.subf", 0, nullptr, [](Real x, Real y) { return x - y; }},
    {"arith.mulf", 0, nullptr, [](Real x, Real y) { return x * y; }},
    {"arith.divf", 0, nullptr, [](Real x, Real y) { return x / y; }},
    {"arith.remf", 0, nullptr, fmodl},
    {"arith.maximumf", 0, nullptr, maximum},
    {"arith.minimumf", 0, nullptr, [](Real x, Real y) { return -maximum(-x, -y); }}};

/// Reads a type's values, and measures errors in its last place.
class Scale {
public:
  explicit Scale(const std::string &type) : width(widthOf(type)), isWhole(!isFloat(type)) {
    if (isWhole)
      return;
    const llvm::fltSemantics &format = formatOf(type);
    hasInfinity = APFloat::semanticsHasInf(format);
    least = APFloat::semanticsMinExponent(format);
    most = APFloat::semanticsMaxExponent(format);
    fractionBits = APFloat::semanticsPrecision(format) - 1;
    beyond = ldexpl(1, most + 1);
    for (uint64_t bits = 0; width <= 16 && bits < 1u << width; ++bits)
      values.push_back(floatOf(format, bits).convertToFloat());
  }

  static const Scale &of(const std::string &type) {
    static std::map<std::string, Scale> known;
    return known.try_emplace(type, type).first->second;
  }

  Real valueOf(uint64_t bits) const {
    if (isWhole)
      return llvm::SignExtend64(bits, width);
    if (width == 64)
      return std::bit_cast<double>(bits);
    return width == 32 ? std::bit_cast<float>(uint32_t(bits)) : values[bits];
  }

  /// A wrong sign or a wrong NaN is infinitely far.
  Real errorOf(Real got, Real exact) const {
    if (std::isnan(got) || std::isnan(exact)) {
      bool overflows = !hasInfinity && fabsl(exact) > 464;
      return std::isnan(got) && (std::isnan(exact) || overflows) ? 0 : INFINITY;
    }
    if (std::signbit(got) != std::signbit(exact))
      return INFINITY;
    if (got == exact)
      return 0;
    // Infinity stands for all that is beyond the last binade.
    return ldexpl(fabsl(fminl(fabsl(got), beyond) - fminl(fabsl(exact), beyond)),
                  fractionBits - std::clamp(ilogbl(exact), least, most));
  }

private:
  int width, least = 0, most = 0, fractionBits = 0;
  bool isWhole, hasInfinity = false;
  Real beyond = 0;
  std::vector<float> values;
};

void checkBound(const Snippet &snippet, const Words &x, const Words &y, double bound,
                llvm::function_ref<Real(Real, Real)> exact, const std::string &options = "") {
  const Scale &scale = Scale::of(snippet.x), &ofY = Scale::of(snippet.y);
  Words results = runOnHost(snippet, x, y, options);
  Real worst = 0;
  size_t at = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    Real wanted = exact(scale.valueOf(x[i]), ofY.valueOf(y[i]));
    if (Real error = scale.errorOf(scale.valueOf(results[i]), wanted); error > worst) {
      worst = error;
      at = i;
    }
  }
  INFO(cat(snippet.body, " in ", snippet.x, " of ", scale.valueOf(x[at]), ", ", ofY.valueOf(y[at]),
           " gives ", scale.valueOf(results[at])));
  CHECK(double(worst) <= (bound > 0 && widthOf(snippet.x) >= 32 ? bound : 0.501));
}

/// The C library's powl is wrong for an infinite x and y = -2^63.
Real power(Real x, Real y) { return std::isinf(x) ? powl(1 / x, -y) : powl(x, y); }

/// Any NaN will do for another.
void checkSame(const Snippet &snippet, const Words &x, const Words &y, const Words &results,
               const Words &wanted) {
  auto isNaN = [&](uint64_t bits) {
    return isFloat(snippet.result) && floatOf(formatOf(snippet.result), bits).isNaN();
  };
  size_t at = 0;
  while (at + 1 < x.size() &&
         (results[at] == wanted[at] || (isNaN(results[at]) && isNaN(wanted[at]))))
    ++at;
  INFO(cat(snippet.body, " from ", snippet.x, " to ", snippet.result, " of ", std::hex, x[at], ", ",
           y[at], " gives ", results[at], " for ", wanted[at]));
  CHECK((results[at] == wanted[at] || (isNaN(results[at]) && isNaN(wanted[at]))));
}

/// An op that has one right result, on the host and for the first values on the test card.
void checkExact(const Snippet &snippet, Words x, Words y,
                const std::function<uint64_t(uint64_t, uint64_t)> &exact) {
  Words wanted(x.size());
  std::ranges::transform(x, y, wanted.begin(), exact);
  checkSame(snippet, x, y, runOnHost(snippet, x, y), wanted);
  x.resize(std::min<size_t>(x.size(), 256));
  y.resize(x.size());
  checkSame(snippet, x, y, runOnTestCard(snippet, x, y, onHopper), wanted);
}

std::vector<Snippet> floatCasts(const std::string &from, const std::string &to) {
  if (widthOf(from) < widthOf(to))
    return {castOp("extf", from, to)};
  std::vector<Snippet> casts;
  if (widthOf(from) > widthOf(to))
    for (const std::string &mode : roundingModes)
      casts.push_back(castOp("truncf", from, to, mode));
  return casts;
}

struct IntegerOp {
  Snippet (*form)(const std::string &, const std::string &);
  std::string op;
  APInt (*exact)(const APInt &, const APInt &);
};

Snippet secondResult(const std::string &op, const std::string &type) {
  return {cat("%low, %r = ", op, " %x, %y : $X"), type, type, type};
}

Snippet carry(const std::string &op, const std::string &type) {
  return {cat("%sum, %r = ", op, " %x, %y : $X, $R"), type, type, "i1"};
}

APInt countIn(const APInt &x, unsigned count) { return {x.getBitWidth(), count}; }

APInt integerPower(const APInt &x, const APInt &y) {
  if (y.isNegative() && !x.abs().isOne())
    return countIn(x, 0);
  APInt result = countIn(x, 1);
  for (int bit = y.getBitWidth() - 1; bit >= 0; --bit)
    result *= y[bit] ? result * x : result;
  return result;
}

using Whole = const APInt &;
const std::vector<IntegerOp> integerOps = {
    {unaryOp, "math.absi", [](Whole x, Whole) { return x.abs(); }},
    {unaryOp, "math.ctpop", [](Whole x, Whole) { return countIn(x, x.popcount()); }},
    {unaryOp, "math.ctlz", [](Whole x, Whole) { return countIn(x, x.countl_zero()); }},
    {unaryOp, "math.cttz", [](Whole x, Whole) { return countIn(x, x.countr_zero()); }},
    {binaryOp, "math.ipowi", integerPower},
    {binaryOp, "arith.ceildivsi",
     [](Whole x, Whole y) { return llvm::APIntOps::RoundingSDiv(x, y, APInt::Rounding::UP); }},
    {binaryOp, "arith.floordivsi",
     [](Whole x, Whole y) { return llvm::APIntOps::RoundingSDiv(x, y, APInt::Rounding::DOWN); }},
    {binaryOp, "arith.ceildivui",
     [](Whole x, Whole y) { return llvm::APIntOps::RoundingUDiv(x, y, APInt::Rounding::UP); }},
    {binaryOp, "arith.remsi", [](Whole x, Whole y) { return x.srem(y); }},
    {binaryOp, "arith.maxui", [](Whole x, Whole y) { return llvm::APIntOps::umax(x, y); }},
    {binaryOp, "arith.minsi", [](Whole x, Whole y) { return llvm::APIntOps::smin(x, y); }},
    {secondResult, "arith.mului_extended", llvm::APIntOps::mulhu},
    {secondResult, "arith.mulsi_extended", llvm::APIntOps::mulhs},
    {carry, "arith.addui_extended", [](Whole x, Whole y) { return APInt(1, (x + y).ult(x)); }}};

const std::map<std::string, bool (APFloat::*)() const> classes = {
    {"math.isnan", &APFloat::isNaN},
    {"math.isinf", &APFloat::isInfinity},
    {"math.isfinite", &APFloat::isFinite},
    {"math.isnormal", &APFloat::isNormal}};

Snippet classOf(const std::string &op, const std::string &type) {
  return {cat("%r = ", op, " %x : $X"), type, type, "i1"};
}

Snippet integerExponent(const std::string &type, const std::string &exponent) {
  return {"%r = math.fpowi %x, %y : $X, $Y", type, exponent, type};
}

/// The ops that have no test of their own.
Snippet others(const std::string &type) {
  return {R"(%sine, %cosine = math.sincos %x : $X
             %0 = math.copysign %sine, %y : $X
             %1 = math.fma %0, %cosine, %y : $X
             %2 = arith.maxnumf %1, %y : $X
             %3 = arith.minnumf %x, %y : $X
             %one = arith.constant ONE : $X
             %4 = math.clampf %2 to [%3, %one] : $X
             %5 = arith.cmpf ult, %x, %one : $X
             %r = arith.select %5, %4, %one : $B, $X)",
          type, type, type};
}

} // namespace

TEST_CASE("functions keep their bounds") {
  for (const char *type : {"bf16", "f16", "f32", "f64"}) {
    auto [x, y] = pairSweep(type, type, samples(type));
    for (const Function &function : functions)
      checkBound(function.on(type), x, y, function.bound, [&](Real a, Real b) {
        return function.ofOne ? function.ofOne(a) : function.ofTwo(a, b);
      });
  }
}

TEST_CASE("8-bit floats compute in f32") {
  for (const char *type : {"f8E4M3FN", "f8E5M2"}) {
    auto [x, y] = pairSweep(type, type, 1 << 16);
    checkBound(binaryOp("arith.divf", type), x, y, 0, std::divides());
    checkBound(unaryOp("math.exp", type), x, y, 0, [](Real a, Real) { return expl(a); });
  }
}

TEST_CASE("exp keeps its bound where it goes by the hardware's exp2") {
  Words x = sweep("f32", samples("f32"));
  checkBound(
      unaryOp("math.exp", "f32"), x, x, 2.5, [](Real a, Real) { return expl(a); }, "keep=exp2");
}

TEST_CASE("the logarithm of one plus an exponential keeps its bound, and overflows with it") {
  Snippet softplus = {"%power = math.exp %x : $X\n%r = math.log1p %power : $X", "f32", "f32",
                      "f32"};
  Words x = sweep("f32", samples("f32"));
  // On both sides of the overflow.
  x.end()[-2] = bitsOf(formatOf("f32"), 0x1.62e42ep6);
  x.end()[-1] = bitsOf(formatOf("f32"), 0x1.62e430p6);
  for (const char *options : {"", "keep=exp2"})
    checkBound(
        softplus, x, x, 3,
        [](Real a, Real) { return expl(a) > FLT_MAX ? HUGE_VALL : log1pl(expl(a)); }, options);
}

TEST_CASE("powers keep their bound where the exponent is an integer, is constant, or is large") {
  for (const char *type : {"f32", "f64"}) {
    for (const char *exponent : {"i8", "i32", "i64"}) {
      auto [x, y] = pairSweep(type, exponent, samples(type) / 4);
      checkBound(integerExponent(type, exponent), x, y, 1.5, power);
    }
    Words x = sweep(type, samples(type) / 4), y;
    for (int exponent : {-1, 2, 3, 5})
      checkBound(
          {cat("%n = arith.constant dense<", exponent, ".0> : $X\n", "%r = math.powf %x, %n : $X"),
           type, type, type},
          x, x, 1.5, [=](Real a, Real) { return powl(a, exponent); });
    // Results near the end of the range, where an error of the logarithm counts most.
    const llvm::fltSemantics &format = formatOf(type);
    for (uint64_t base : x)
      y.push_back(bitsOf(format, (APFloat::semanticsMaxExponent(format) - 0.3) /
                                     log2l(Scale::of(type).valueOf(base))));
    checkBound(binaryOp("math.powf", type), x, y, 1.5, power);
  }
}

TEST_CASE("a cast between floats rounds once, in its mode") {
  const APFloat::roundingMode modes[] = {APFloat::rmNearestTiesToEven, APFloat::rmTowardNegative,
                                         APFloat::rmTowardPositive, APFloat::rmTowardZero,
                                         APFloat::rmNearestTiesToAway};
  for (const std::string &from : allFloats) {
    Words x = sweep(from, widthOf(from) > 16 ? samples(from) / 8 : 1 << 16);
    for (const std::string &to : allFloats) {
      const llvm::fltSemantics &source = formatOf(from), &target = formatOf(to);
      const APFloat::roundingMode *mode = modes;
      for (const Snippet &cast : floatCasts(from, to))
        checkExact(cast, x, x, [&, mode = *mode++](uint64_t bits, uint64_t) {
          APFloat number = floatOf(source, bits);
          bool inexact = false;
          number.convert(target, mode, &inexact);
          return number.bitcastToAPInt().getZExtValue();
        });
    }
  }
}

TEST_CASE("a cast from an integer rounds once, and one to an integer cuts") {
  for (const std::string &whole : integers)
    for (const std::string &real : allFloats)
      for (bool isSigned : {true, false}) {
        const llvm::fltSemantics &format = formatOf(real);
        unsigned width = widthOf(whole);
        Words x = sweep(whole, 1 << 13);
        checkExact(castOp(isSigned ? "sitofp" : "uitofp", whole, real), x, x,
                   [&](uint64_t bits, uint64_t) {
                     APFloat number(format);
                     number.convertFromAPInt({width, bits}, isSigned, APFloat::rmNearestTiesToEven);
                     return number.bitcastToAPInt().getZExtValue();
                   });
        auto cut = [&](uint64_t bits) -> std::optional<uint64_t> {
          llvm::APSInt number(width, !isSigned);
          bool exact = false;
          if (floatOf(format, bits).convertToInteger(number, APFloat::rmTowardZero, &exact) ==
              APFloat::opInvalidOp)
            return std::nullopt;
          return number.getZExtValue();
        };
        x = sweep(real, 1 << 10);
        std::erase_if(x, [&](uint64_t bits) { return !cut(bits); });
        checkExact(castOp(isSigned ? "fptosi" : "fptoui", real, whole), x, x,
                   [&](uint64_t bits, uint64_t) { return *cut(bits); });
      }
}

TEST_CASE("integer ops are exact") {
  for (const IntegerOp &op : integerOps)
    for (const std::string &type : integers) {
      unsigned width = widthOf(type);
      auto [x, y] = pairSweep(type, type, 1 << 10);
      for (size_t i = 0; i < x.size(); ++i)
        if (APInt divisor(width, y[i]);
            divisor.isZero() || (divisor.isAllOnes() && APInt(width, x[i]).isMinSignedValue()))
          y[i] = 1;
      checkExact(op.form(op.op, type), x, y, [&](uint64_t a, uint64_t b) {
        return op.exact({width, a}, {width, b}).getZExtValue();
      });
    }
}

TEST_CASE("a float's class is that in its own type") {
  for (const auto &[op, holds] : classes)
    for (const std::string &type : allFloats) {
      Words x = sweep(type, 1 << 10);
      checkExact(classOf(op, type), x, x, [&, holds = holds](uint64_t bits, uint64_t) {
        return (floatOf(formatOf(type), bits).*holds)();
      });
    }
}

TEST_CASE("PTX gives the same bits as the host") {
  for (const char *type : {"bf16", "f16", "f32", "f64"}) {
    auto [x, y] = pairSweep(type, type, 1 << 10);
    for (const Function &function : functions) {
      Snippet snippet = function.on(type);
      Words first = x, second = y;
      if (function.ofOne)
        first = second = sweep(type, 1 << 9);
      checkSame(snippet, first, second,
                runOnTestCard(snippet, first, second, "keep=bf16,maximumf,minimumf"),
                runOnHost(snippet, first, second));
    }
  }
}

TEST_CASE("every op becomes valid SPIR-V") {
  int lanes = GENERATE(1, 8);
  std::vector<Snippet> snippets;
  for (const std::string &type : allFloats) {
    if (type == "f32" || (lanes == 1 && type == "f64"))
      for (const Function &function : functions)
        snippets.push_back(function.on(type));
    for (const std::string &to : allFloats)
      std::ranges::copy(floatCasts(type, to), std::back_inserter(snippets));
    Snippet rest = others(type);
    rest.body = lh::replaceAll(rest.body, "ONE", lanes == 1 ? "1.0" : "dense<1.0>");
    snippets.insert(snippets.end(), {rest, integerExponent(type, "i32"),
                                     castOp("sitofp", "i64", type), castOp("fptoui", type, "i8")});
    for (const auto &[op, holds] : classes)
      snippets.push_back(classOf(op, type));
  }
  for (const IntegerOp &op : integerOps)
    for (const char *type : {"i8", "i64"})
      snippets.push_back(op.form(op.op, type));
  std::string problem = spirvProblem(snippets, lanes);
  INFO(problem);
  CHECK(problem.empty());
}
