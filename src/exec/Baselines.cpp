#include "exec/Baselines.h"

#include "runtime/vendors/Vendor.h"

#include <algorithm>
#include <cmath>

namespace lh {

Sampler withLeadIn(LedSampler sampler) {
  return [sampler = std::move(sampler), eachMs = 0.0](size_t calls) mutable {
    constexpr double leadInMs = 1, longMs = 20;
    size_t leadIn = eachMs == 0 || eachMs > longMs
                        ? 0
                        : std::min<size_t>(std::ceil(leadInMs / eachMs), Executable::maxCalls);
    double total = sampler(leadIn, calls);
    eachMs = total / static_cast<double>(calls);
    return total;
  };
}

std::string Baselines::open(const std::string &name, const std::string &command) {
  const std::string &target = device.info().target;
  Baseline baseline{name};
  if (!command.empty() || vendors::runsApart(name, target))
    baseline.process = std::make_unique<BaselineProcess>(name, command, target, device.info().uuid);
  std::string version = baseline.process ? baseline.process->start(1) : device.openBaseline(name);
  baselines.push_back(std::move(baseline));
  return version;
}

void Baselines::prepareHere(Baseline &baseline, const Task &task, const Problem &problem,
                            TimingBench &bench, const MeasureOptions &options) {
  Candidates offered;
  try {
    offered = device.baseline(baseline.name, task.workload);
  } catch (const Unsupported &unsupported) {
    throw BaselineProcess::Refusal(unsupported.what());
  }
  std::vector<bundle::Buffer> buffers;
  buffers.reserve(task.tensors.size());
  for (const TensorSpec &tensor : task.tensors)
    buffers.push_back({tensor, bundle::Buffer::Role::Input});
  buffers.back().role = bundle::Buffer::Role::Output;
  std::vector<LoadedProgram> candidates;
  std::vector<Sampler> samplers;
  candidates.reserve(offered.size());
  samplers.reserve(offered.size());
  for (std::unique_ptr<Executable> &candidate : offered)
    samplers.push_back(
        bench.samplerFor(candidates.emplace_back(LoadedProgram{buffers, std::move(candidate)})));
  MeasureOptions brief = options;
  brief.maxSamples = brief.minSamples = std::min<int64_t>(options.minSamples, 30);
  std::vector<Timing> timings = timeInterleaved(samplers, brief);
  auto fastest = std::ranges::min_element(
      timings, {}, [](const Timing &timing) { return timing.summary.median; });
  baseline.loaded = std::move(candidates[fastest - timings.begin()]);
  Tensors outputs;
  CheckResult result = runChecked(device, baseline.loaded, problem, outputs);
  baseline.reason = result.failure;
  baseline.check = toJson(result);
}

void Baselines::prepareInItsProcess(Baseline &baseline, const Task &task, const Problem &problem,
                                    const Tensors &timingInputs, uint64_t copies) const {
  auto inOrder = [&](const Tensors &all) {
    Tensors own;
    for (const TensorSpec &input : std::span(task.tensors).first(task.tensors.size() - 1))
      own.push_back(tensorNamed(all, input.name));
    return own;
  };
  baseline.process->start(threads);
  Tensor output(problem.workload.outputs().front());
  baseline.process->compute(task.workload, inOrder(problem.inputs), output);
  CheckResult result = check(output, problem.references.front());
  baseline.reason = result.failure;
  baseline.check = toJson(result);
  baseline.process->loadForTiming(task.workload, inOrder(timingInputs), copies);
}

void Baselines::enter(const Problem &problem, const Tensors &timingInputs, TimingBench &bench,
                      const MeasureOptions &options, int64_t wanted,
                      std::vector<Sampler> &samplers) {
  bool prepared = std::exchange(threads, wanted) == wanted;
  std::optional<Task> task = taskOf(problem.workload);
  for (Baseline &baseline : baselines) {
    try {
      if (!prepared) {
        baseline = {baseline.name, std::move(baseline.process)};
        if (!task)
          throw BaselineProcess::Refusal("a baseline takes a workload with one result");
        if (baseline.process) {
          baseline.process->timeoutSeconds = options.timeoutSeconds / 2;
          prepareInItsProcess(baseline, *task, problem, timingInputs, bench.copyCount());
        } else {
          prepareHere(baseline, *task, problem, bench, options);
        }
        baseline.timed = true;
      }
    } catch (const BaselineProcess::Refusal &refusal) {
      baseline.reason = refusal.what();
    }
    if (baseline.timed)
      samplers.push_back(!baseline.process ? bench.samplerFor(baseline.loaded)
                                           : withLeadIn([&](size_t leadIn, size_t calls) {
                                               sampling = &baseline;
                                               return baseline.process->time(leadIn, calls);
                                             }));
  }
}

void Baselines::disqualify(const BaselineProcess::Refusal &refusal) {
  sampling->timed = false;
  sampling->reason = refusal.what();
}

Json Baselines::report(std::span<const Timing> timings, double ownMs) const {
  Json entries = Json::array();
  for (size_t next = 0; const Baseline &baseline : baselines) {
    double ms = baseline.timed ? timings[next++].summary.median : 0;
    // A wrong result has a time, but is nothing to be compared with.
    entries.push_back(
        {{"name", baseline.name},
         {"time_ms", baseline.timed ? Json(ms) : Json()},
         {"speedup", baseline.timed && baseline.reason.empty() ? Json(ms / ownMs) : Json()},
         {"check", baseline.check},
         {"reason", textOrNull(baseline.reason)}});
  }
  return entries;
}

} // namespace lh
