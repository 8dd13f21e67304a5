#include "maths/Lowered.h"

#include <random>

namespace lh::test {

using llvm::APFloat;

bool isFloat(const std::string &type) { return type[0] != 'i'; }

const llvm::fltSemantics &formatOf(const std::string &type) {
  static const std::map<std::string, const llvm::fltSemantics *> formats = {
      {"f8E4M3FN", &APFloat::Float8E4M3FN()},
      {"f8E5M2", &APFloat::Float8E5M2()},
      {"f8E4M3FNUZ", &APFloat::Float8E4M3FNUZ()},
      {"f8E5M2FNUZ", &APFloat::Float8E5M2FNUZ()},
      {"bf16", &APFloat::BFloat()},
      {"f16", &APFloat::IEEEhalf()},
      {"f32", &APFloat::IEEEsingle()},
      {"f64", &APFloat::IEEEdouble()}};
  return *formats.at(type);
}

int widthOf(const std::string &type) {
  return isFloat(type) ? APFloat::getSizeInBits(formatOf(type)) : std::stoi(type.substr(1));
}

APFloat floatOf(const llvm::fltSemantics &format, uint64_t bits) {
  return {format, llvm::APInt(APFloat::getSizeInBits(format), bits)};
}

uint64_t bitsOf(const llvm::fltSemantics &format, double value) {
  APFloat number(value);
  bool inexact = false;
  number.convert(format, APFloat::rmNearestTiesToEven, &inexact);
  return number.bitcastToAPInt().getZExtValue();
}

Words specialValues(const std::string &type) {
  uint64_t sign = uint64_t{1} << (widthOf(type) - 1), all = sign | (sign - 1);
  if (!isFloat(type))
    return {0, 1, 2, 3, 7, all, all - 1, all - 2, sign, sign - 1, sign + 1};
  const llvm::fltSemantics &format = formatOf(type);
  std::vector<double> sizes = {0, 0.5, 1, 2, 3, 5, 10, 89, 95, 448, 464, 1000, 2047, 1e4, 65520,
                               1e8, 1e-40, M_PI_2, M_PI, INFINITY, NAN,
                               // The last finite results of exp and cosh.
                               88.72283, 89.41598, 709.78271289338, 710.47586007394,
                               // The floats that are nearest to a multiple of pi / 2.
                               0x1.f37c8ap95, 0x1.6ac5b262ca1ffp849};
  Words values = {1, APFloat::getSmallestNormalized(format).bitcastToAPInt().getZExtValue(),
                  APFloat::getLargest(format).bitcastToAPInt().getZExtValue(),
                  bitsOf(format, 1) - 1, bitsOf(format, 1) + 1};
  for (double size : sizes)
    values.push_back(bitsOf(format, size));
  for (uint64_t value : Words(values))
    values.push_back(value ^ sign);
  return values;
}

Words sweep(const std::string &type, size_t count, uint64_t seed) {
  int width = widthOf(type);
  std::mt19937_64 random(seed);
  if (width < 32 && count >= size_t{1} << width) {
    Words values(size_t{1} << width);
    std::iota(values.begin(), values.end(), 0);
    std::ranges::shuffle(values, random);
    return values;
  }
  auto any = [&] { return random() >> (64 - width); };
  auto ordinary = [&]() -> uint64_t {
    int64_t whole = random();
    if (!isFloat(type))
      return uint64_t(whole >> random() % 64) << (64 - width) >> (64 - width);
    return bitsOf(formatOf(type), std::ldexp(whole, int(random() % 15) - 67));
  };
  auto nearTie = [&](uint64_t value) {
    int cleared = random() % width;
    return ((value >> cleared << cleared) + random() % 3 - 1) << (64 - width) >> (64 - width);
  };
  Words values = specialValues(type);
  while (values.size() < count)
    values.insert(values.end(),
                  {any(), ordinary(), ordinary(), nearTie(any()), nearTie(ordinary())});
  values.resize(count);
  return values;
}

std::pair<Words, Words> pairSweep(const std::string &x, const std::string &y, size_t count) {
  Words left, right;
  for (uint64_t first : specialValues(x))
    for (uint64_t second : specialValues(y)) {
      left.push_back(first);
      right.push_back(second);
    }
  Words firsts = sweep(x, count, 1), seconds = sweep(y, count, 2);
  std::ranges::shuffle(seconds, std::mt19937_64(count));
  for (size_t i = 0; i < count; ++i) {
    left.push_back(firsts[i % firsts.size()]);
    right.push_back(seconds[(i + i / firsts.size()) % seconds.size()]);
  }
  return {left, right};
}

} // namespace lh::test
