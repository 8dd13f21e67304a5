#include "exec/Rivals.h"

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

std::string Rivals::open(const std::string &name, const std::string &command) {
  const std::string &target = device.info().target;
  Rival rival{name};
  if (!command.empty() || vendors::runsApart(name, target))
    rival.apart = std::make_unique<Contestant>(name, command, target, device.info().uuid);
  std::string version = rival.apart ? rival.apart->start(1) : device.openBaseline(name);
  rivals.push_back(std::move(rival));
  return version;
}

void Rivals::prepareHere(Rival &rival, const Task &task, const Problem &problem, TimingBench &bench,
                         const MeasureOptions &options) {
  Candidates offered;
  try {
    offered = device.baseline(rival.name, task.workload);
  } catch (const Unsupported &unsupported) {
    throw Contestant::Refusal(unsupported.what());
  }
  std::vector<bundle::Buffer> buffers;
  for (const TensorSpec &tensor : task.tensors)
    buffers.push_back({tensor, bundle::Buffer::Role::Input});
  buffers.back().role = bundle::Buffer::Role::Output;
  std::vector<Entrant> candidates;
  std::vector<Sampler> samplers;
  candidates.reserve(offered.size());
  samplers.reserve(offered.size());
  for (std::unique_ptr<Executable> &candidate : offered)
    samplers.push_back(
        bench.samplerFor(candidates.emplace_back(Entrant{buffers, std::move(candidate)})));
  MeasureOptions heat = options;
  heat.maxSamples = heat.minSamples = std::min<int64_t>(options.minSamples, 30);
  std::vector<Timing> timings = race(samplers, heat);
  auto fastest = std::ranges::min_element(
      timings, {}, [](const Timing &timing) { return timing.summary.median; });
  rival.entrant = std::move(candidates[fastest - timings.begin()]);
  Tensors outputs;
  CheckResult result = runChecked(device, rival.entrant, problem, outputs);
  rival.reason = result.failure;
  rival.check = toJson(result);
}

void Rivals::prepareApart(Rival &rival, const Task &task, const Problem &problem,
                          const Tensors &timingInputs, uint64_t copies) const {
  auto inOrder = [&](const Tensors &all) {
    Tensors own;
    for (const TensorSpec &input : std::span(task.tensors).first(task.tensors.size() - 1))
      own.push_back(tensorNamed(all, input.name));
    return own;
  };
  rival.apart->start(threads);
  Tensor output(problem.workload.outputs().front());
  rival.apart->compute(task.workload, inOrder(problem.inputs), output);
  CheckResult result = check(output, problem.references.front());
  rival.reason = result.failure;
  rival.check = toJson(result);
  rival.apart->loadForTiming(task.workload, inOrder(timingInputs), copies);
}

void Rivals::enter(const Problem &problem, const Tensors &timingInputs, TimingBench &bench,
                   const MeasureOptions &options, int64_t wanted, std::vector<Sampler> &samplers) {
  bool prepared = std::exchange(threads, wanted) == wanted;
  std::optional<Task> task = taskOf(problem.workload);
  for (Rival &rival : rivals) {
    try {
      if (!prepared) {
        rival = {rival.name, std::move(rival.apart)};
        if (!task)
          throw Contestant::Refusal("a baseline takes a workload with one result");
        if (rival.apart) {
          rival.apart->timeoutSeconds = options.timeoutSeconds / 2;
          prepareApart(rival, *task, problem, timingInputs, bench.copyCount());
        } else {
          prepareHere(rival, *task, problem, bench, options);
        }
        rival.timed = true;
      }
    } catch (const Contestant::Refusal &refusal) {
      rival.reason = refusal.what();
    }
    if (rival.timed)
      samplers.push_back(!rival.apart ? bench.samplerFor(rival.entrant)
                                      : withLeadIn([&](size_t leadIn, size_t calls) {
                                          sampling = &rival;
                                          return rival.apart->time(leadIn, calls);
                                        }));
  }
}

void Rivals::disqualify(const Contestant::Refusal &refusal) {
  sampling->timed = false;
  sampling->reason = refusal.what();
}

Json Rivals::report(std::span<const Timing> timings, double ownMs) const {
  Json entries = Json::array();
  for (size_t next = 0; const Rival &rival : rivals) {
    double ms = rival.timed ? timings[next++].summary.median : 0;
    // A wrong result has a time, but is nothing to be compared with.
    entries.push_back({{"name", rival.name},
                       {"time_ms", rival.timed ? Json(ms) : Json()},
                       {"speedup", rival.timed && rival.reason.empty() ? Json(ms / ownMs) : Json()},
                       {"check", rival.check},
                       {"reason", rival.reason.empty() ? Json() : Json(rival.reason)}});
  }
  return entries;
}

} // namespace lh
