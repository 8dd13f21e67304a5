// The PTX that NVVM has no op for. Its wgmma takes A only from shared memory, and the weights of a
// softmax, like decoded ones, are in registers.
#pragma once

#include "passes/Control.h"
#include "targets/cuda/Kernels.h"

namespace lh::cuda {

/// A lane has two rows of a wgmma's sums. Its register `4 j + 2 h + i` is the element in row
/// `lane / 4 + 8 h` of the warp's 16, and in column `8 j + 2 (lane % 4) + i`.
inline size_t rowOfRegister(size_t number) { return number / 2 % 2; }
inline int64_t columnOfRegister(size_t number) { return int64_t(number / 4 * 8 + number % 2); }

/// Of one wgmma along K, and of one row of shared memory, in elements of 16 bits.
constexpr int64_t wgmmaDepth = 16, panelColumns = rowBytes / 2;

class Instructions : public Emitter {
public:
  /// `element` is f16 or bf16.
  Instructions(ImplicitLocOpBuilder &b, Type element)
      : Emitter(b), type(element.isBF16() ? "bf16" : "f16") {}

  /// For the matrices that start `steps` bytes after `offset` in shared memory.
  Values descriptors(Int offset, int64_t panelDistance, ArrayRef<int64_t> steps) const;
  /// Starts `sums += a b` for 64 x `columns` x 16. No sums stand for zeros. `a` is one descriptor,
  /// or four registers.
  Values multiply(int64_t columns, ValueRange sums, ValueRange a, Value right,
                  bool rightIsTransposed) const;
  /// `sums + a b` for 16 x 8 x 16, from four, four and two registers of each lane.
  Values multiplyInWarp(ValueRange sums, ValueRange a, ValueRange right) const;
  /// Waits until at most `running` groups of products are left, and returns the finished sums.
  Values await(ValueRange sums, int64_t running) const;
  /// No instruction: LLVM must compute the values before this point, and use them only after it.
  Values pin(ValueRange values) const;

  /// The same number, through a shuffle. ptxas must then keep it in a register, and cannot compute
  /// it again wherever it is used.
  Int kept(Int value) const { return number(shuffle(value, lane())); }

  /// Rounds each two neighbours into one register. Four of those are an A of a wgmma.
  Values roundPairs(ValueRange values) const;
  Value exp2(Value x) const;
  Value exchange(Value value, int64_t laneDistance) const;
  Value anyInWarp(Value condition) const;

  void prefetchTensorMap(Value map) const;
  /// Starts to copy 16 bytes to shared memory: the first `bytes` from `source`, and then zeros.
  void copyAsync(Int offset, Value source, Value bytes) const;
  void awaitCopies() const;
  /// Makes this thread's writes to shared memory visible to wgmma.
  void fenceForProducts() const;
  void syncWarp() const;
  void waitAt(Int barrier, int64_t threads) const;
  void arriveAt(Int barrier, int64_t threads) const;

private:
  Value assembly(const std::string &text, const std::string &constraints, Type result,
                 ValueRange operands, bool hasEffects = true) const;
  Values withSums(const std::string &text, size_t count, ValueRange sums, ValueRange inputs) const;

  std::string type;
};

} // namespace lh::cuda
