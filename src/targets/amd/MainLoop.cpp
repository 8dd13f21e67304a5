// A K step has a memory phase, in which a wave fills one stage of LDS and reads another, and an
// MFMA phase. With ping-pong a barrier follows each phase, and the second half of the waves passes
// one more barrier first. Each SIMD has a wave of each half, so one multiplies while the other
// moves data, and no interval both reads and fills a stage:
//
//     interval      0        1        2        3
//     first half    read 0   MFMA     read 1   MFMA
//                   fill 1            fill 0
//     second half   -        read 0   MFMA     read 1
//                            fill 1            fill 0

#include "targets/amd/MainLoop.h"

#include "passes/views/Views.h"

#include <mlir/AsmParser/AsmParser.h>

namespace lh::amd {

std::string Pipeline::obstacle(int64_t waves) const {
  if (pingPong && waves % 2 != 0)
    return "ping-pong needs an even number of waves";
  if (directLoads && (stages < 2 + pingPong || stages > 8))
    return "direct loads need 2 to 8 stages, and with ping-pong at least 3";
  if (!directLoads && (stages < 1 + pingPong || stages > 2))
    return "loads through registers need 1 or 2 stages, and with ping-pong 2";
  return "";
}

namespace {

class MainLoop {
public:
  MainLoop(const Emitter &emit, const Product &product, const TileLayout &layout,
           const Pipeline &pipeline, ArrayRef<Value> sums)
      : emit(emit), b(emit.b), product(product), layout(layout), pipeline(pipeline),
        stepBytes(product.depth * product.panels[0].elementBytes), sums(sums) {
    int64_t bytes = 0;
    for (const Panel &panel : product.panels) {
      operands.push_back(stagedAt(panel, bytes));
      bytes += operands.back()->bytes();
      loadsOfStep += operands.back()->loads();
    }
    // Each is a variable of its own. Only so does LLVM see that a read need not wait for the direct
    // loads into the others.
    for (int64_t stage = 0; stage < pipeline.stages; ++stage)
      stages.push_back(addLds(emit, "_stage" + Twine(stage), bytes));
  }

  SmallVector<Value> run() {
    if (pipeline.directLoads)
      withDirectLoads();
    else if (pipeline.stages == 2)
      withTwoStages();
    else
      withOneStage();
    return sums;
  }

private:
  using Fetched = SmallVector<Value>;
  /// For each operand, and each of the wave's squares along it, what one MFMA or more take at once.
  using Fragments = SmallVector<SmallVector<Value>>;

  std::unique_ptr<Operand> stagedAt(const Panel &panel, int64_t offset) const {
    Staging staging{stepBytes, layout.threads(), offset, pipeline.directLoads};
    if (panel.view && Windows::behind(panel.view->matrix))
      return operandOfWindows(emit, panel, staging);
    if (panel.view)
      return operandOfCodes(emit, panel, staging);
    return panel.alongK ? operandAlongK(emit, panel, staging)
                        : operandAcrossK(emit, panel, staging);
  }

  Fetched fetch(Int k, int64_t stepsAhead) const {
    Int at = k + stepsAhead * product.depth;
    Value stage = stages[stepsAhead % pipeline.stages];
    Fetched all;
    for (const auto &operand : operands)
      llvm::append_range(all, operand->fetch(stage, at));
    return all;
  }

  void fill(int64_t stage, ArrayRef<Value> fetched) const {
    for (const auto &operand : operands) {
      operand->fill(stages[stage], fetched.take_front(operand->loads()));
      fetched = fetched.drop_front(operand->loads());
    }
  }

  Fragments read(int64_t stage, int64_t fragment) const {
    Fragments all;
    for (auto [number, operand] : llvm::enumerate(operands))
      all.push_back(readSquares(*operand, stage, number == 0 ? 0 : 1, fragment));
    return all;
  }

  SmallVector<Value> readSquares(const Operand &operand, int64_t stage, size_t side,
                                 int64_t fragment) const {
    Int start = layout.startOfWave(emit, side);
    Int row = side == 0 ? emit.lane() % squareSide : product.mfma.rowOfB(emit.lane());
    SmallVector<Value> squares;
    for (int64_t square = 0; square < layout.squares(side); ++square) {
      Value words = operand.read(stages[stage], start, row, square, fragment);
      if (product.mfma.fragments() == 2)
        words = vector::ShuffleOp::create(
            b, words, operand.read(stages[stage], start, row, square, fragment + 1),
            llvm::to_vector(llvm::seq<int64_t>(8)));
      squares.push_back(words);
    }
    return squares;
  }

  /// For each of the wave's squares along b; empty unless b has scales.
  SmallVector<Value> readScales(int64_t stage) const {
    SmallVector<Value> scales;
    for (int64_t square = 0; square < layout.squares(1); ++square)
      if (Value own = operands[1]->scales(stages[stage], layout.startOfWave(emit, 1), square))
        scales.push_back(own);
    return scales;
  }

  void multiply(ArrayRef<Fragments> step, MutableArrayRef<Value> into) const {
    for (const Fragments &fragments : step)
      for (auto [number, columns] : llvm::enumerate(llvm::drop_begin(fragments)))
        product.mfma.multiply(emit, fragments.front(), columns,
                              into.slice(number * layout.pieces(), layout.pieces()));
  }

  /// The step has sums of its own, which are scaled as they are added.
  void multiplyAndScale(ArrayRef<Fragments> step, ArrayRef<Value> scales) {
    SmallVector<Value> own(sums.size(), zeroOf(b, sums.front().getType()));
    multiply(step, own);
    for (auto [piece, sum] : llvm::enumerate(sums))
      sum = vector::FMAOp::create(b, own[piece], scales[piece % scales.size()], sum);
  }

  /// After it, the stage that is read next is whole, and the one that was read last is free.
  void synchronise() const {
    emit.pin();
    if (pipeline.directLoads) {
      constexpr int64_t mostCounted = 63;
      int64_t later = (pipeline.stages - 2) * loadsOfStep;
      amdgpu::MemoryCounterWaitOp::create(b, b.getI32IntegerAttr(std::min(later, mostCounted)),
                                          nullptr, b.getI32IntegerAttr(0), nullptr, nullptr);
      ROCDL::SBarrierOp::create(b);
    } else {
      amdgpu::LDSBarrierOp::create(b);
    }
    emit.pin();
  }

  void barrierForHalf(int64_t half) const {
    Int own = emit.wave() / (layout.threads() / waveLanes / 2);
    emitIf(b, (own ^ half).below(1), [&] { ROCDL::SBarrierOp::create(b); });
  }

  /// `refill` is the part of the memory phase that serves later steps.
  void step(int64_t stage, function_ref<void()> refill) {
    if (!pipeline.pingPong)
      synchronise();
    refill();
    emit.pin();
    int64_t together = product.mfma.fragments();
    SmallVector<Fragments, 4> waiting;
    for (int64_t first = 0; first < stepBytes / fragmentBytes; first += together)
      waiting.push_back(read(stage, first));
    SmallVector<Value> scales = readScales(stage);
    if (pipeline.pingPong) {
      synchronise();
      setPriority(1);
    }
    if (scales.empty())
      multiply(waiting, sums);
    else
      multiplyAndScale(waiting, scales);
    if (pipeline.pingPong) {
      setPriority(0);
      ROCDL::SBarrierOp::create(b);
      emit.pin();
    }
  }

  void setPriority(uint16_t priority) const {
    emit.pin();
    ROCDL::SetPrioOp::create(b, priority);
    emit.pin();
  }

  /// `trip` takes the first k of a trip, and may change `sums` and `carried`.
  void loop(Fetched &carried, function_ref<void(Int)> trip) {
    if (pipeline.pingPong) {
      synchronise();
      barrierForHalf(1);
    }
    auto state = [&] { return llvm::to_vector(llvm::concat<Value>(sums, carried)); };
    auto take = [&](ValueRange values) {
      carried = values.drop_front(sums.size());
      sums = values.take_front(sums.size());
    };
    auto steps = scf::ForOp::create(b, emit.number(0), product.length,
                                    emit.number(pipeline.stages * product.depth), state());
    // LLVM would unroll a short loop whole, which only fills the instruction cache.
    steps->setAttr(
        "loop_annotation",
        parseAttribute("#llvm.loop_annotation<unroll = <disable = true>>", b.getContext()));
    b.setInsertionPointToStart(steps.getBody());
    take(steps.getRegionIterArgs());
    trip(emit.number(steps.getInductionVar()));
    scf::YieldOp::create(b, state());
    b.setInsertionPointAfter(steps);
    take(steps.getResults());
    if (pipeline.pingPong)
      barrierForHalf(0);
  }

  void withOneStage() {
    Fetched next = fetch(emit.number(0), 0);
    loop(next, [&](Int k) {
      step(0, [&] {
        fill(0, next);
        next = fetch(k, 1);
        synchronise();
      });
    });
  }

  void withTwoStages() {
    Fetched even = fetch(emit.number(0), 0), odd = fetch(emit.number(0), 1);
    fill(0, even);
    // Both halves of a cache line are asked for together.
    bool inPairs = stepBytes < 128;
    loop(odd, [&](Int k) {
      step(0, [&] {
        fill(1, odd);
        even = fetch(k, 2);
        if (inPairs)
          odd = fetch(k, 3);
      });
      step(1, [&] {
        fill(0, even);
        if (!inPairs)
          odd = fetch(k, 3);
      });
    });
  }

  void withDirectLoads() {
    int64_t ahead = pipeline.stages - 1;
    for (int64_t stage = 0; stage < ahead; ++stage) {
      fetch(emit.number(0), stage);
      emit.pin(); // the waits count on this order
    }
    Fetched nothing;
    loop(nothing, [&](Int k) {
      for (int64_t stage = 0; stage < pipeline.stages; ++stage)
        step(stage, [&] { fetch(k, stage + ahead); });
    });
    // The next workgroup gets this LDS, so no load may be left on its way there.
    amdgpu::MemoryCounterWaitOp::create(b, b.getI32IntegerAttr(0), nullptr, nullptr, nullptr,
                                        nullptr);
  }

  const Emitter &emit;
  ImplicitLocOpBuilder &b;
  const Product &product;
  const TileLayout &layout;
  const Pipeline &pipeline;
  int64_t stepBytes, loadsOfStep = 0;
  SmallVector<std::unique_ptr<Operand>> operands;
  SmallVector<Value> stages, sums;
};

} // namespace

SmallVector<Value> emitMainLoop(const Emitter &emit, const Product &product,
                                const TileLayout &layout, const Pipeline &pipeline,
                                ArrayRef<Value> sums) {
  return MainLoop(emit, product, layout, pipeline, sums).run();
}

} // namespace lh::amd
