// Each split has summed its own keys under its own peak. This brings them under one.

#include "passes/attention/Kernel.h"
#include "passes/loops/Steps.h"

#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::attention {

/// A device hides the latency of the loads only if they are issued together.
static Values overSplits(Kernel &kernel, ValueRange initial,
                         function_ref<Values(Int, ValueRange)> body) {
  constexpr int64_t together = 32;
  int64_t splits = kernel.function.tiling.splits, whole = splits / together * together;
  auto unrolled = [&](Int first, int64_t count, Values carried) {
    for (int64_t i = 0; i < count; ++i)
      carried = body(first + i, carried);
    return carried;
  };
  Values carried = emitFor(kernel.index(0), kernel.index(whole), together, initial,
                           [&](Int first, ValueRange x) { return unrolled(first, together, x); });
  return unrolled(kernel.index(whole), splits - whole, carried);
}

gpu::GPUFuncOp addJoiningKernel(const Function &function, int64_t subgroup) {
  if (function.tiling.splits == 1)
    return nullptr;
  ImplicitLocOpBuilder host = function.atEnd();
  Kernel kernel(function, "_join", function.batch(host) * function.queryCount(host).value,
                subgroup > 0 ? roundUp(function.valueSize, subgroup) : 1);
  ImplicitLocOpBuilder &b = kernel.b;
  Int number = kernel.group(), firstPart = number * function.tiling.splits;
  Value count = kernel.queryCount();
  Int out = kernel.offsetOf(function.out, kernel.query(number / count, number % count));
  auto weight = [&](Int split, int which) {
    return Number(b, kernel.load(function.partialWeights, (firstPart + split.value) * 2 + which));
  };

  auto join = [&](Int column) {
    Values peaks = overSplits(kernel, kernel.lowestPeak().get(), [&](Int split, ValueRange soFar) {
      return Values{atLeast(weight(split, 0), Number(b, soFar[0])).get()};
    });
    Number peak(b, peaks[0]);
    Value zero = kernel.real(0).get();
    Values sums = overSplits(kernel, {zero, zero}, [&](Int split, ValueRange soFar) {
      Number factor = kernel.gap(weight(split, 0), peak).apply<math::Exp2Op>();
      Number sum(b, kernel.load(function.partialSums,
                                (firstPart + split.value) * function.valueSize + column.value));
      return Values{fma(sum, factor, Number(b, soFar[0])).get(),
                    fma(weight(split, 1), factor, Number(b, soFar[1])).get()};
    });
    kernel.store((Number(b, sums[0]) * kernel.inverseOf({b, sums[1]})).get(), function.out.buffer,
                 out + column.value);
  };
  Int columns = kernel.index(function.valueSize);
  constexpr int64_t width = 32;
  if (subgroup > 0)
    emitIf(b, kernel.item().below(columns.value), [&] { join(kernel.item()); });
  else
    (void)loops::vectorize(emitFor(kernel.index(0), columns, 1, join), {width});
  return kernel.op;
}

} // namespace lh::attention
