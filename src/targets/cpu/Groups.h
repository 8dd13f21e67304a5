#pragma once

// A word of 32 bits may hold a group: neighbours along K, of a narrow type. One instruction
// multiplies two groups in each lane, and adds all the products to its sum.

#include "targets/cpu/Passes.h"

namespace lh::cpu {

constexpr int64_t wordBits = 32;

/// A row or a column of words, as a matrix with the elements of one word in each row.
Value groupsOf(ImplicitLocOpBuilder &b, Value words, Type element);

/// What `groupsOf` was given.
struct Words {
  /// Of a product's operand, which may be widened. Nothing if it is not made of words.
  static std::optional<Words> behind(Value operand);
  vector::TransferReadOp read;
  Type element;
};

/// On single registers. The elements are bf16, i16 or i8; those of `x` are then unsigned. Null if
/// no instruction takes them.
Value addProductsOfGroups(ImplicitLocOpBuilder &b, Value sums, Value x, Value y, Type element);

/// Whether an intrinsic from there is one of those that this feature of a CPU adds.
bool featureAdds(StringRef feature, StringRef intrinsic);

} // namespace lh::cpu
