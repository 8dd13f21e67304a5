#pragma once

#include "exec/BaselineProcess.h"
#include "measure/Bench.h"
#include "workload/Task.h"

#include <list>

namespace lh {

/// Runs `leadIn` calls that do not count, and then a sample.
using LedSampler = std::function<double(size_t leadIn, size_t calls)>;

/// Starts each sample of a short kernel with calls that bring back its threads and its cache,
/// which the baselines before it have taken.
Sampler withLeadIn(LedSampler sampler);

/// The libraries and users' commands that are timed in turns with our kernels.
class Baselines {
public:
  explicit Baselines(Device &device) : device(device) {}

  /// Returns the version. `command` is empty for a library. Throws `Error` if it is missing.
  std::string open(const std::string &name, const std::string &command);
  /// Before the next problem.
  void forget() { threads = 0; }

  /// Checks each, unless that is done, and adds a sampler for each that has a time to give.
  void enter(const Problem &problem, const Tensors &timingInputs, TimingBench &bench,
             const MeasureOptions &options, int64_t threads, std::vector<Sampler> &samplers);
  /// Takes out the one that has thrown `refusal` while it was timed.
  void disqualify(const BaselineProcess::Refusal &refusal);
  /// The `baselines` of a record, from the timings of those samplers.
  Json report(std::span<const Timing> timings, double ownMs) const;

private:
  struct Baseline {
    std::string name;
    /// Null for one that runs in this process.
    std::unique_ptr<BaselineProcess> process;
    LoadedProgram loaded;
    bool timed = false;
    std::string reason;
    Json check;
  };

  void prepareHere(Baseline &baseline, const Task &task, const Problem &problem, TimingBench &bench,
                   const MeasureOptions &options);
  void prepareInItsProcess(Baseline &baseline, const Task &task, const Problem &problem,
                           const Tensors &timingInputs, uint64_t copies) const;

  Device &device;
  std::list<Baseline> baselines;
  Baseline *sampling = nullptr;
  /// What they are prepared for; 0 for nothing.
  int64_t threads = 0;
};

} // namespace lh
