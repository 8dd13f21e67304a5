#pragma once

#include "targets/cpu/Passes.h"

namespace lh::cpu {

/// An AMX register has so many rows, of so many words.
constexpr int64_t amxSide = 16;

/// Replaces the K loop of a product whose operands are packed as words: a by rows, and b in panels.
/// The loop must count words from 0, and the register tile be 1 or 2 AMX registers each way.
void multiplyByAmx(Nest nest, vector::TransferReadOp wordsOfA, vector::TransferReadOp wordsOfB);

} // namespace lh::cpu
