// How a compiled reference and the program that runs it talk. Bundles hold such code, so nothing
// here may change its meaning.
//
// The entry takes 64-bit words: the address of the host's function, and then for each input two
// pointers, an offset, its sizes and its strides. The code calls `word host(Request, word)`.
#pragma once

#include "workload/DType.h"

#include <array>
#include <cstdint>

namespace lh::bundle {

constexpr auto referenceEntry = "lh_bounded_reference";

/// An element of anything that the reference computes. A right kernel has a number near `value`,
/// with an error of at most that variance, which it may then have rounded to the element's type.
/// A variance that is not finite says that it could have anything. An integer's `value` holds the
/// bits of an i64.
struct Estimate {
  double value, variance;
};

/// How many standard deviations a right kernel may be off. A normal error passes seven once in
/// 4e11 elements.
constexpr double allowedDeviations = 7;
/// What an error that is too small to be squared counts as.
constexpr double leastVariance = 0x1p-1020;

/// A view is pushed as its address, its type's place in `viewTypes`, whether it holds `Estimate`s,
/// and a stride for each of the request's sizes, in elements.
enum class Request : int64_t {
  /// Adds its word to those that a later request takes.
  Push,
  /// Takes a number of bytes, and returns zeroed memory.
  Allocate,
  Free,
  /// Takes the address of a message, and does not return.
  Fail,
  /// The way through the program, or the place of a store, has hung on a call that was too close.
  Doubt,
  /// After the rank, the sizes, and the views of the sums and of one or two factors: adds the terms
  /// to the sums. Its word holds `SumFlags`, and above them the products' place in `viewTypes`.
  Sum,
  /// After the rank, the sizes and a view: that is the output with this number.
  Result,
  /// After one word: calls the function at this address as f(share, shares, that word), for each
  /// share, on any threads. These may only ask for `Fail` and `Doubt`.
  Share,
  /// The program chooses between numbers by their size, so some that it computes reach no output.
  Choose,
};

enum SumFlags : int64_t { TwoFactors = 1, SharedErrors = 2, ProductTypeUnit = 256 };

constexpr std::array viewTypes = {
    DType::F64, DType::F32, DType::F16, DType::BF16, DType::F8E4M3,     DType::F8E5M2,    DType::I1,
    DType::I8,  DType::I16, DType::I32, DType::I64,  DType::F8E4M3FNUZ, DType::F8E5M2FNUZ};

} // namespace lh::bundle
