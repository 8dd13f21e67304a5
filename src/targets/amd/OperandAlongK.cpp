// An operand whose rows run along K is copied chunk by chunk.

#include "passes/views/Views.h"
#include "targets/amd/Operand.h"

namespace lh::amd {
namespace {

class AlongK : public Operand {
public:
  AlongK(const Emitter &emit, const Panel &panel, const Staging &staging)
      : Operand(emit, panel, staging, chunkBytes) {}

  SmallVector<Value> fetch(Value stage, Int k) const override {
    auto [source, shared] = sourceAt(k);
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

protected:
  /// A descriptor, and the offset in it that all lanes share.
  struct Source {
    Value descriptor, shared;
  };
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

  virtual Source sourceAt(Int k) const {
    // With whole steps, what is fetched past the end is never used, so the last step will do.
    Int start = panel.wholeSteps ? k.min((panel.depthLeft - depth()).value) : k;
    return {emit.descriptor(panel.pointer), start * panel.elementBytes};
  }

  virtual Value offsetOf(const Chunk &chunk, Int k) const {
    Int row = chunk.row + chunk.skip;
    Int own =
        emit.offsetIf(emit.less(row, panel.rowsLeft), row * panel.pitch.value + chunk.byte.value);
    return withinK(own, chunk, k);
  }

  Int withinK(Int offset, const Chunk &chunk, Int k) const {
    if (panel.wholeSteps)
      return offset;
    return emit.offsetIf(emit.less(chunk.byte / panel.elementBytes, panel.depthLeft - k.value),
                         offset);
  }
};

/// A chunk of a convolution's window is some channels of one pixel, so only its address differs
/// from a stored row's. A pixel in the padding is out of reach, and reads as zero.
class Gathered final : public AlongK {
public:
  Gathered(const Emitter &emit, const Panel &panel, const Staging &staging, View view)
      : AlongK(emit, panel, staging), windows(Windows::behind(view.matrix).value()),
        view(std::move(view)), pixelBytes(windows.channels() * panel.elementBytes) {}

private:
  Int firstImage() const { return windows.cornerOf(view.row).front(); }

  /// It starts at the tile's first image, since all images may be more than an offset reaches.
  Source sourceAt(Int) const override {
    int64_t imageBytes = pixelBytes;
    for (const Windows::Axis &axis : windows.axes)
      imageBytes *= axis.size;
    Int skipped = firstImage().as(emit.b.getI64Type()) * imageBytes;
    return {emit.descriptor(emit.advance(view.sources.front(), skipped)), nullptr};
  }

  Value offsetOf(const Chunk &chunk, Int k) const override {
    Int row = chunk.row + chunk.skip, stepStart = view.k + k.value;
    Int column = stepStart + (chunk.byte / panel.elementBytes).value;
    // Where a step lies in one tap, the scalar unit finds that for all lanes.
    Int tap = (windows.channels() % depth() == 0 ? stepStart : column) / windows.channels();
    SmallVector<Int> corner = windows.cornerOf(view.row + row.value);
    SmallVector<Int> offsets = windows.offsetsOf(tap);

    // The pixel is kept in two parts, of which the first is the same in every step.
    Int ofCorner = corner.front() - firstImage().value, ofTap = emit.number(0);
    Value inside = emit.less(row, panel.rowsLeft);
    for (auto [axis, start, offset] : llvm::zip(windows.axes, llvm::drop_begin(corner), offsets)) {
      inside = arith::AndIOp::create(emit.b, inside, (start + offset.value).below(axis.size));
      ofCorner = ofCorner * axis.size + start.value;
      ofTap = ofTap * axis.size + offset.value;
    }
    Int channel = column - (tap * windows.channels()).value;
    Int ofStep = ofTap * pixelBytes + (channel * panel.elementBytes).value;
    return withinK(emit.offsetIf(inside, ofCorner * pixelBytes + ofStep.value), chunk, k);
  }

  Windows windows;
  View view;
  int64_t pixelBytes;
};

} // namespace

std::unique_ptr<Operand> operandAlongK(const Emitter &emit, const Panel &panel,
                                       const Staging &staging) {
  return std::make_unique<AlongK>(emit, panel, staging);
}

std::unique_ptr<Operand> operandOfWindows(const Emitter &emit, const Panel &panel,
                                          const Staging &staging) {
  return std::make_unique<Gathered>(emit, panel, staging, panel.view.value());
}

} // namespace lh::amd
