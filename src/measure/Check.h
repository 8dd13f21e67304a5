#pragma once

#include "bundle/Bundle.h"
#include "measure/Reference.h"

namespace lh {

/// Inputs, and what they must give.
struct Problem {
  /// With made-up inputs for which a wrong kernel cannot pass. Of `program`, only the reference is
  /// used. Both throw `Error` if the payload does not take the inputs, and std::bad_alloc if the
  /// host lacks the memory.
  static Problem generated(const Workload &workload, const bundle::Program &program = {});
  static Problem loaded(const Workload &workload, const fs::path &folder,
                        const bundle::Program &program = {});

  Workload workload;
  Tensors inputs;
  References references;
};

struct CheckResult {
  /// Empty if the check passed.
  std::string failure;
  /// Over the elements that are numbers.
  double maxAbsDiff = 0;
  int64_t mismatches = 0;
  /// Whether no element had any tolerance.
  bool exact = true;
  /// The elements for which any value passes.
  int64_t undecided = 0;
  /// Why passing proves little with this data; empty if it proves much.
  std::string weak;
  /// On how many sets of inputs the kernel has run. The rest is of the failed one, or of the first.
  int64_t runs = 1;
};

Json toJson(const CheckResult &result);

/// What outputs and scratch hold before a checked run: NaN, or an unlikely integer.
std::byte poisonFor(DType type);

CheckResult check(const Tensor &output, const Reference &reference);
CheckResult check(const Tensors &outputs, const References &references);

} // namespace lh
