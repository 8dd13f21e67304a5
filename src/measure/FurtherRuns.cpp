#include "measure/FurtherRuns.h"

#include "bundle/ReferenceCalls.h"
#include "measure/CompiledReference.h"
#include "measure/VariedInputs.h"
#include "support/Error.h"
#include "support/Text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace lh {

/// With the first.
static int mostRuns() {
  std::string text = environment("LH_CHECK_RUNS", "65");
  int runs = 0;
  const char *end = text.data() + text.size();
  if (std::from_chars(text.data(), end, runs).ptr != end || runs < 1)
    throw Error(ExitCode::BadInput,
                cat("LH_CHECK_RUNS is '", text, "'; set it to a whole number of at least 1"));
  return runs;
}

static int64_t furtherRunsFor(const Problem &first) {
  constexpr double tight = 0x1p-8, widest = 0x1p-3;
  double tolerance = 0;
  for (const Reference &reference : first.references)
    tolerance =
        std::max({tolerance, typicalToleranceOf(reference), reference.afterChoice ? tight : 0});
  if (tolerance < tight)
    return 0;
  // In flops of the reference. At the widest that is some seconds, and 128 MiB of tensors.
  double budget = std::min(tolerance, widest) * 0x1p37;
  double work = first.workload.flops() + 128 * first.workload.bytes();
  return static_cast<int64_t>(std::min(budget / work, mostRuns() - 1.0));
}

/// These inputs are extreme on purpose. Where that leads out of the range of f32, right kernels
/// differ: some flush tiny numbers to 0, and some overflow at another step.
static void leaveExtremesUndecided(Reference &reference) {
  for (int64_t i = 0, count = reference.expected.spec.elements(); i < count; ++i)
    if (double size = std::abs(reference.expected.get(i));
        !std::isfinite(size) || (size > 0 && size < 0x1p-90))
      reference.undecided[i] = 1;
}

std::vector<Problem> furtherProblems(const Problem &first, const bundle::Program &program) {
  std::vector<Problem> problems;
  // The other references take the inputs to be the usual ones.
  if (!program.reference || program.reference->entry != bundle::referenceEntry)
    return problems;
  for (int64_t run = 0, runs = furtherRunsFor(first); run < runs; ++run) {
    Problem problem{first.workload, variedInputs(first.workload, run)};
    try {
      problem.references = runReference(problem.workload, problem.inputs, program);
    } catch (const RefusedInputs &) {
      continue; // the payload asserts something that only the usual inputs have
    }
    std::ranges::for_each(problem.references, leaveExtremesUndecided);
    problems.push_back(std::move(problem));
  }
  return problems;
}

Verdict checkAll(const Problem &first, const std::vector<Problem> &further, const CheckedRun &run) {
  Verdict verdict{.problem = &first};
  verdict.result = run(first, verdict.outputs);
  for (const Problem &problem : further) {
    if (!verdict.result.failure.empty())
      break;
    int64_t runs = ++verdict.result.runs;
    Tensors outputs;
    CheckResult result = run(problem, outputs);
    if (result.failure.empty())
      continue;
    result.failure = cat("in run ", runs, " of the check, ", result.failure);
    result.runs = runs;
    verdict = {std::move(result), &problem, std::move(outputs)};
  }
  return verdict;
}

} // namespace lh
