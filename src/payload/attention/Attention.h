// Attention: a product, elementwise work on its scores, a softmax along the keys, and a product
// with the values.
#pragma once

#include "payload/attention/Terms.h"
#include "payload/kernels/KernelFunction.h"

namespace lh::payload {

/// What one stand-in computes. Its loops are the outer ones, then that of the keys, and last the
/// columns of a head.
struct Attention {
  /// The stand-in's operands. Those of the score's own tensors follow.
  enum Operand { Out, Queries, Keys, Values, FirstOfScore };

  int keyLoop() const { return static_cast<int>(sizes.size()) - 1; }
  int columnLoop() const { return static_cast<int>(sizes.size()); }

  /// Of the outer loops and the keys.
  SmallVector<Shapes::Size> sizes;
  int64_t headSize, valueSize;
  /// For each operand, without its dimensions of one element.
  SmallVector<Position> positions;

  /// Yields a score. It takes the product, an index for each of `sizes`, and then `arguments`.
  std::shared_ptr<Block> score;
  /// A dynamic size; or where that is null, an element of the score's next tensor.
  SmallVector<Shapes::Size> arguments;
  bool zeroIfHidden;
};

/// Whether it is worth looking: the function has a maximum, an exponential and two products.
bool mayHaveAttention(func::FuncOp function);

/// Puts a stand-in in the place of each attention, which the later rewrites leave alone.
std::vector<Attention> findAttention(func::FuncOp function, Shapes &shapes);

/// `group` is a stand-in, and `found` what `findAttention` gave.
Kernel buildAttention(const Group &group, ArrayRef<Attention> found, Shapes &shapes,
                      BufferNames bufferOf);

/// On a stand-in: its place in that list.
constexpr StringLiteral attentionNumber = "attention";

} // namespace lh::payload
