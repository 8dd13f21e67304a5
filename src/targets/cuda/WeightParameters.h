#pragma once

#include "targets/cuda/Instructions.h"

namespace lh::cuda {

/// The scales and other parameters of a thread's two rows of quantized weights. They come from
/// global memory a K step early, since a warp would otherwise wait for them in every step.
class WeightParameters {
public:
  /// For the thread's upper and its lower row.
  using OfRun = std::array<Values, 2>;

  /// Belongs before the K loop, which starts at `first` and goes in steps of `depth`. No parameter
  /// changes within a `run`. `row` is the thread's upper one.
  WeightParameters(const Instructions &emit, const Quantized &view, Int row, Int first,
                   int64_t depth, int64_t run);

  /// Those of each run of the step at `k`. It asks for the next step's.
  SmallVector<OfRun> take(Int k) const;
  /// Past an edge, those at the edge.
  OfRun load(Int k) const;

private:
  Values loadStep(Int k) const;
  void prefetch(Value matrix, Int k) const;

  const Instructions &emit;
  const Quantized &view;
  int64_t depth, run;
  std::array<Int, 2> rows;
  SmallVector<Variable> coming;
};

} // namespace lh::cuda
