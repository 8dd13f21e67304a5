// Four codes lie in the low half of a word whose upper half is all ones. One mask then leaves a
// code, and above it the exponent at which its last place is 1. Subtracting that power of two is
// exact.

#include "targets/cpu/NibbleWords.h"

#include "passes/maths/Number.h"

namespace lh::cpu {

using maths::Number;

NibbleWords::NibbleWords(const Loader &loader, const Quantized &view) : loader(loader), view(view) {
  ImplicitLocOpBuilder &b = loader.b;
  // LLVM would fold a constant into each mask, which makes two instructions of one.
  auto hidden = LLVM::InlineAsmOp::create(b, b.getI32Type(), intConstant(b, -(1 << 16)), "", "=r,0",
                                          /*has_side_effects=*/false, /*is_align_stack=*/false,
                                          LLVM::TailCallKind::None, nullptr, nullptr);
  upperHalves = vector::BroadcastOp::create(b, VectorType::get(loader.lanes, b.getI32Type()),
                                            hidden.getRes());
}

NibbleWords::Registers NibbleWords::numbers(Int row, Int k) const {
  ImplicitLocOpBuilder &b = loader.b;
  Value bytes = loader.row(view.codes, {row, k / 2}, loader.lanes * registers / 2);
  Number words = Number(b, vector::BitCastOp::create(b, upperHalves.getType(), bytes)) ^
                 view.flip() * 0x11111111;
  Number halves[] = {words | Number(b, upperHalves), (words >> 16) | Number(b, upperHalves)};
  Registers all;
  for (int i = 0; i < registers; ++i) {
    int place = i % 4 * 4;
    float power = std::ldexp(1.0f, 23 - place);
    Number biased = halves[i / 4] & (llvm::bit_cast<uint32_t>(power) | 15 << place);
    all[i] = (biased.asFloat(b.getF32Type()) - (power + float(view.zero))).get();
  }
  return all;
}

/// Three times, the even elements go before the odd ones.
NibbleWords::Registers NibbleWords::reordered(Registers values) const {
  for (int round = 0; round < 3; ++round) {
    Registers before = values;
    for (int64_t i = 0; i < registers; ++i) {
      int64_t pair = i % (registers / 2), odd = i / (registers / 2);
      values[i] =
          vector::ShuffleOp::create(loader.b, before[2 * pair], before[2 * pair + 1],
                                    llvm::map_to_vector(llvm::seq(loader.lanes), [&](int64_t lane) {
                                      return 2 * lane + odd;
                                    }));
    }
  }
  return values;
}

} // namespace lh::cpu
