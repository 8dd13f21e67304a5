#include "targets/amd/Operand.h"

namespace lh::amd {

Operand::Operand(const Emitter &emit, const Panel &panel, const Staging &staging, int64_t unitBytes)
    : emit(emit), panel(panel), staging(staging), units(Operand::bytes() / unitBytes) {}

/// Threads that are left over in the last round repeat the first units, which saves a branch.
Int Operand::numberIn(int64_t round, Int thread) const {
  Int number = thread + round * staging.threads;
  return isFull(round) ? number : number % units;
}

/// The bits of an address that a row flips. They repeat every 16 rows, so that the squares of a
/// wave differ by constants. support/LdsBanks.h has the groups of lanes that they keep apart.
Int Operand::swizzleOf(Int row) const {
  auto bits = [](Int value, int64_t mask) { return value.with<arith::AndIOp>(mask); };
  Int chunks = bits(row ^ (row / 4).value, 2);
  if (staging.stepBytes == 64 && !panel.alongK)
    chunks = chunks ^ bits(row, 4).value;
  else if (staging.stepBytes == 128)
    chunks = chunks ^ bits(row ^ (row * 4).value, 4).value;
  else if (staging.stepBytes == 256)
    chunks = bits(row * 2, 14) ^ bits(row / 2, 6).value;
  return chunks * chunkBytes;
}

Value Operand::placeOf(Value stage, Int row, Int byte, int64_t skip) const {
  Int own = (row * staging.stepBytes + byte.value) ^ swizzleOf(row).value;
  return emit.advance(emit.advance(stage, own),
                      emit.number(staging.offset + skip * staging.stepBytes));
}

Value Operand::read(Value stage, Int start, Int row, int64_t square, int64_t fragment) const {
  Int byte = emit.lane() / squareSide * chunkBytes + fragment * fragmentBytes;
  return LLVM::LoadOp::create(emit.b, emit.bitsType(chunkBytes),
                              placeOf(stage, start + row.value, byte, square * squareSide),
                              chunkBytes);
}

void Operand::loadDirectly(Value stage, int64_t round, Value descriptor, Value offset,
                           Value shared) const {
  Int first = numberIn(round, emit.wave() * waveLanes);
  Value zero = emit.number(0);
  ROCDL::RawPtrBufferLoadLdsOp::create(emit.b, descriptor,
                                       emit.advance(stage, first * chunkBytes + staging.offset),
                                       emit.number(chunkBytes), offset, shared ? shared : zero,
                                       zero, zero, nullptr, nullptr, nullptr);
}

} // namespace lh::amd
