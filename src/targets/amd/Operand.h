#pragma once

#include "targets/amd/Mfma.h"

namespace lh::amd {

/// An operand that is not stored as a matrix, but gathered or computed.
struct View {
  /// The cast that passes/views/Views.h describes.
  Value matrix;
  /// Pointers to the cast's operands.
  SmallVector<Value> sources;
  /// Where the panel starts in it.
  Int row, k;
};

/// What a workgroup reads of a or of b. Its rows are those along m or n.
struct Panel {
  /// Of its first element; null for a view.
  Value pointer;
  /// In bytes, and in 32 bits.
  Int pitch;
  /// The rows and the values of k that there are from its start on. Past them, it reads as zero.
  Int rowsLeft, depthLeft;
  int64_t rows, elementBytes;
  /// Whether neighbours in memory are neighbours along K.
  bool alongK;
  /// Whether the K loop is known to multiply nothing past `depthLeft`.
  bool wholeSteps;
  std::optional<View> view;
};

struct Staging {
  /// Of one row in one K step.
  int64_t stepBytes;
  int64_t threads;
  /// The operand's place in a stage of LDS.
  int64_t offset;
  /// Whether it is loaded into LDS without passing through registers.
  bool isDirect;
};

/// An operand's way from memory through LDS to the waves.
class Operand {
public:
  virtual ~Operand() = default;

  /// What it takes of a stage of LDS.
  virtual int64_t bytes() const { return panel.rows * staging.stepBytes; }
  /// The values that one `fetch` returns, or the direct loads that it starts.
  virtual int64_t loads() const { return rounds(); }

  /// Starts this thread's loads of the step that begins at `k`, which may lie past the end. Direct
  /// ones go to `stage`; of the others, it returns what `fill` must put there.
  virtual SmallVector<Value> fetch(Value stage, Int k) const = 0;
  virtual void fill(Value /*stage*/, ArrayRef<Value> /*fetched*/) const {}
  /// The lane's chunk of a fragment, in one of the squares of a wave whose rows begin at `start`.
  /// `row` is the lane's own within a square.
  virtual Value read(Value stage, Int start, Int row, int64_t square, int64_t fragment) const;
  /// The factors of a step's sums, for the lane's four columns of a square; null if there are none.
  virtual Value scales(Value /*stage*/, Int /*start*/, int64_t /*square*/) const { return nullptr; }

protected:
  /// A unit is what one thread moves in one go.
  Operand(const Emitter &emit, const Panel &panel, const Staging &staging, int64_t unitBytes);

  int64_t depth() const { return staging.stepBytes / panel.elementBytes; }
  int64_t rounds() const { return ceilDiv(units, staging.threads); }
  bool isFull(int64_t round) const { return (round + 1) * staging.threads <= units; }
  /// Of the unit that `thread` takes in that round.
  Int numberIn(int64_t round, Int thread) const;

  // Unless a subclass reads otherwise, each row of LDS holds one K step, with its chunks swizzled
  // so that no two lanes meet in a bank. `skip` are further rows, in whole squares.
  Int swizzleOf(Int row) const;
  Value placeOf(Value stage, Int row, Int byte, int64_t skip = 0) const;

  /// The lanes' chunks land side by side, in the order of their numbers.
  void loadDirectly(Value stage, int64_t round, Value descriptor, Value offset,
                    Value shared = nullptr) const;

  const Emitter &emit;
  Panel panel;
  Staging staging;
  int64_t units;
};

std::unique_ptr<Operand> operandAlongK(const Emitter &emit, const Panel &panel,
                                       const Staging &staging);
std::unique_ptr<Operand> operandAcrossK(const Emitter &emit, const Panel &panel,
                                        const Staging &staging);
/// The panel's view must be one of `Windows`, whose channels are whole chunks.
std::unique_ptr<Operand> operandOfWindows(const Emitter &emit, const Panel &panel,
                                          const Staging &staging);

/// The codes that a thread decodes at once. K and each group must be a multiple of it.
constexpr int64_t codesInUnit = 16;
/// The panel's view must be a `Quantized` one, whose scales do not change within a K step.
std::unique_ptr<Operand> operandOfCodes(const Emitter &emit, const Panel &panel,
                                        const Staging &staging);

} // namespace lh::amd
