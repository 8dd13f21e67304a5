// An operand whose rows run along K is copied chunk by chunk.

#include "targets/amd/Operand.h"

namespace lh::amd {
namespace {

class AlongK final : public Operand {
public:
  AlongK(const Emitter &emit, const Panel &panel, const Staging &staging)
      : Operand(emit, panel, staging, chunkBytes) {}

  SmallVector<Value> fetch(Value stage, Int k) const override {
    Value source = emit.descriptor(panel.pointer);
    // With whole steps, what is fetched past the end is never used, so the last step will do.
    Int start = panel.wholeSteps ? k.min((panel.depthLeft - depth()).value) : k;
    Value shared = start * panel.elementBytes;
    SmallVector<Value> chunks;
    for (int64_t round = 0; round < rounds(); ++round) {
      Value offset = offsetOf(chunkIn(round), k);
      if (staging.isDirect)
        loadDirectly(stage, round, source, offset, shared);
      else
        chunks.push_back(emit.load(emit.bitsType(chunkBytes), source, offset, shared));
    }
    return chunks;
  }

  void fill(Value stage, ArrayRef<Value> fetched) const override {
    for (auto [round, words] : llvm::enumerate(fetched)) {
      Chunk chunk = chunkIn(round);
      LLVM::StoreOp::create(emit.b, words, placeOf(stage, chunk.row, chunk.byte, chunk.skip),
                            chunkBytes);
    }
  }

private:
  struct Chunk {
    Int row, byte;
    /// Whole squares of further rows. They leave the swizzle as it is, and so take no register.
    int64_t skip;
  };

  Chunk chunkIn(int64_t round) const {
    int64_t chunks = staging.stepBytes / chunkBytes;
    bool isRegular = staging.threads % (chunks * squareSide) == 0 && isFull(round);
    Int number = isRegular ? emit.thread() : numberIn(round, emit.thread());
    Int row = number / chunks, byte = number % chunks * chunkBytes;
    // A direct load cannot choose where it lands, so the swizzle is in what it asks for.
    return {row, staging.isDirect ? byte ^ swizzleOf(row).value : byte,
            isRegular ? round * staging.threads / chunks : 0};
  }

  Value offsetOf(const Chunk &chunk, Int k) const {
    Int row = chunk.row + chunk.skip;
    Int own =
        emit.offsetIf(emit.less(row, panel.rowsLeft), row * panel.pitch.value + chunk.byte.value);
    if (panel.wholeSteps)
      return own;
    return emit.offsetIf(emit.less(chunk.byte / panel.elementBytes, panel.depthLeft - k.value),
                         own);
  }
};

} // namespace

std::unique_ptr<Operand> operandAlongK(const Emitter &emit, const Panel &panel,
                                       const Staging &staging) {
  return std::make_unique<AlongK>(emit, panel, staging);
}

} // namespace lh::amd
