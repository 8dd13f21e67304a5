#include "passes/maths/Coefficients.h"
#include "passes/maths/Functions.h"

namespace lh::maths {
namespace {

/// The digits of 2 / pi in words of 32 or 64 bits, after one word of zeros.
uint64_t digitsAt(int word, int width) {
  if (word == 0)
    return 0;
  int bit = (word - 1) * width;
  return twoOverPi[bit / 64] << bit % 64 >> (64 - width);
}

/// Three words of those digits, from a bit of at most `last` on.
SmallVector<Number> digitsFrom(Number bit, int last) {
  int width = bit.width();
  SmallVector<Number> words;
  for (int i = 0; i < 4; ++i) {
    Number word = bit.like(digitsAt(i, width));
    for (int first = 1; first <= last / width; ++first)
      word = select(bit < first * width, word, digitsAt(first + i, width));
    words.push_back(word);
  }
  Number shift = bit & (width - 1);
  for (int i = 0; i < 3; ++i)
    words[i] = (words[i] << shift) | (words[i + 1] >> 1 >> (width - 1 - shift));
  words.pop_back();
  return words;
}

/// quarters * pi / 2 + rest, with |rest| at most pi / 4. Whole turns are left out.
struct Angle {
  Number quarters;
  Pair rest;
};

/// Multiplies by 2 / pi in integers, and only by the digits that matter at this exponent, so that
/// the rest is accurate for every float. This is the method of Payne and Hanek.
Angle reduce(Number size) {
  int width = size.width(), fraction = size.fractionBits(), precision = fraction + 1;
  uint64_t one = uint64_t{1} << fraction;
  Number significand = (size.bits() & (one - 1)) | one;
  int offset = width - 2 - fraction;
  SmallVector<Number> digits =
      digitsFrom((size.bits() >> fraction) + (offset - size.bias()), size.bias() + offset);

  // Two words, with the binary point after the first two bits.
  Number middle = significand * digits[1];
  Number low = middle + unsignedHighProduct(significand, digits[2]);
  Number high = significand * digits[0] + unsignedHighProduct(significand, digits[1]);
  high = select(compare(arith::CmpIPredicate::ult, low, middle), high + 1, high);
  Number quarters = ((high >> (width - 3)) + 1) >> 1;
  high = (high << 2) | (low >> (width - 2));
  low = low << 2;

  // What is left is signed. It is cut in three parts, each of which a float holds exactly.
  int spare = width - precision;
  auto part = [&](Number whole, int exponent) {
    return whole.to<arith::SIToFPOp>(size.element()) * std::ldexp(1.0, exponent);
  };
  Number second = (high << precision >> spare) | (low >> 2 * spare);
  Pair left =
      exactSum(part(high.apply<arith::ShRSIOp>(spare), -precision), part(second, -2 * precision));
  left = exactSum(left.high, left.low + part(low & ((1 << 2 * spare) - 1), -2 * width));
  Pair rest = left * halfPi.like(size);

  Number isLarge = (size > M_PI_4) & (size < INFINITY);
  return {select(isLarge, quarters, 0),
          {select(isLarge, rest.high, select(size < INFINITY, size, NAN)),
           select(isLarge, rest.low, 0)}};
}

Number smallSin(Pair x) {
  Number square = x.high * x.high;
  return x.high + fma(x.high * square, sinTail(square), x.low);
}

Number smallCos(Pair x) {
  Number square = x.high * x.high;
  return 1 + fma(square, cosTail(square), -x.high * x.low);
}

Number sinOf(Number quarters, Pair rest) {
  Number size = select((quarters & 1) == 0, smallSin(rest), smallCos(rest));
  return select((quarters & 2) == 0, size, -size);
}

Number timesSignOf(Number x, Number result) { return select(hasSignBit(x), -result, result); }

/// asin(size) up to 1/2, and beyond that acos(size) / 2.
Number foldedAsin(Number size) {
  Number isLarge = size > 0.5, square = select(isLarge, fma(size, -0.5, 0.5), size * size);
  Number root = select(isLarge, sqrt(square), size);
  return fma(root * square, asinTail(square), root);
}

/// quarters * pi / 2 - x
Number fromQuarters(int quarters, Number x) {
  Pair quarter = halfPi.like(x);
  return quarter.high * quarters - (x - quarter.low * quarters);
}

} // namespace

Number sin(Number x) {
  auto [quarters, rest] = reduce(abs(x));
  return timesSignOf(x, sinOf(quarters, rest));
}

Number cos(Number x) {
  auto [quarters, rest] = reduce(abs(x));
  return sinOf(quarters + 1, rest);
}

Number tan(Number x) {
  auto [quarters, rest] = reduce(abs(x));
  Number sine = smallSin(rest), cosine = smallCos(rest), isEven = (quarters & 1) == 0;
  return timesSignOf(x, select(isEven, sine, -cosine) / select(isEven, cosine, sine));
}

Number asin(Number x) {
  Number size = abs(x), folded = foldedAsin(size);
  return copySign(select(size > 0.5, fromQuarters(1, folded * 2), folded), x);
}

Number acos(Number x) {
  Number size = abs(x), folded = foldedAsin(size), twice = folded * 2;
  return select(size > 0.5, select(x < 0, fromQuarters(2, twice), twice),
                fromQuarters(1, copySign(folded, x)));
}

Number atan2(Number y, Number x) {
  Number across = abs(x), up = abs(y), isSteep = up > across;
  Number ratio = select(isSteep, across, up) / select(isSteep, up, across);
  // Neither two zeros nor two infinities have a quotient.
  ratio = select(up == across, select(up == 0, up, 1), ratio);
  Number square = ratio * ratio, angle = fma(ratio * square, atanTail(square), ratio);
  angle = select(isSteep, fromQuarters(1, angle), angle);
  return copySign(select(hasSignBit(x), fromQuarters(2, angle), angle), y);
}

} // namespace lh::maths
