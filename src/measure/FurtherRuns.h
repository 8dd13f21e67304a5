// Where a program rounds to a narrow type on its way, the tolerance can be more than one term of a
// sum is worth. A ReLU or a maximum can hide a whole column. Such a program is checked again, on
// inputs that make other terms stand out each time.
#pragma once

#include "measure/Check.h"

namespace lh {

/// None if `first` has a tight tolerance and hides nothing. The wider the tolerance, the more work
/// they may take. Throws `Error` if LH_CHECK_RUNS is no count.
std::vector<Problem> furtherProblems(const Problem &first, const bundle::Program &program);

struct Verdict {
  CheckResult result;
  /// The one that has failed, or else the first; and what the kernel gave for it.
  const Problem *problem;
  Tensors outputs;
};

/// Runs a kernel on a problem, and leaves its outputs in the tensors.
using CheckedRun = std::function<CheckResult(const Problem &, Tensors &)>;

/// Runs them in turn, until one fails.
Verdict checkAll(const Problem &first, const std::vector<Problem> &further, const CheckedRun &run);

} // namespace lh
