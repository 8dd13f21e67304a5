// Two neighbouring rows of a would meet in the same banks. So the 8 columns of an mma take the rows
// 0, 4, 1, 5 and so on, and the sums are put in order once, after the K loop.

#include "targets/cuda/WarpProducts.h"

namespace lh::cuda {

constexpr int64_t blockRows = 8, blockSums = 4;

WarpProducts::WarpProducts(const Instructions &emit, int64_t rows) : emit(emit), rows(rows) {
  Int lane = emit.lane(), row = lane / 4 % 2 * 4 + (lane / 8).value;
  first = emit.kept(row * rowBytes + ((lane % 4 ^ row.value) * unitBytes).value);
}

Values WarpProducts::multiply(Values sums, const Weights &weights, Int tile, int64_t k) const {
  ImplicitLocOpBuilder &b = emit.b;
  if (sums.empty())
    sums.assign(rows / blockRows * blockSums, zeroOf(b, b.getF32Type()));
  Int own = (tile + first.value) ^ (k % panelColumns * 2);
  for (int64_t block = 0; block < rows / blockRows; ++block) {
    Value pairs = LLVM::LoadOp::create(
        b, VectorType::get(4, b.getI32Type()),
        emit.shared(own + (k / panelColumns * rows + block * blockRows) * rowBytes), unitBytes);
    auto pair = [&](int64_t i) -> Value {
      return LLVM::ExtractElementOp::create(b, pairs, emit.number(i));
    };
    auto ofBlock = MutableArrayRef(sums).slice(block * blockSums, blockSums);
    for (int64_t i : {0, 2})
      llvm::copy(emit.multiplyInWarp(
                     ofBlock, {weights[0][i], weights[1][i], weights[0][i + 1], weights[1][i + 1]},
                     {pair(i), pair(i + 1)}),
                 ofBlock.begin());
  }
  return sums;
}

/// Lane q of a quad has the rows q and q + 4, and needs 2q and 2q + 1.
Values WarpProducts::inOrder(ValueRange sums) const {
  Int lane = emit.lane(), source = lane / 4 * 4 + (lane % 2 * 2).value;
  Value takesLow = (lane % 4).below(2);
  Values ordered;
  for (size_t i = 0; i < sums.size(); i += 2)
    for (int64_t next : {0, 1})
      ordered.push_back(arith::SelectOp::create(emit.b, takesLow,
                                                emit.shuffle(sums[i], source + next),
                                                emit.shuffle(sums[i + 1], source + next)));
  return ordered;
}

} // namespace lh::cuda
