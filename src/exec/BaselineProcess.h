#pragma once

#include "measure/Tensor.h"
#include "measure/Timer.h"
#include "worker/Worker.h"

namespace lh {

/// A baseline that computes and times workloads in a process of its own: a user's
/// command, or lh-exec with a vendor's library. On a CPU it is frozen between requests, so that
/// threads which spin while they wait take no core from the next one to be timed. On a GPU it is
/// not: its driver must keep running, to end the loop in which the card waits for more of its work.
class BaselineProcess {
public:
  /// With an empty `command`, the library of that name. `uuid` is the device's.
  BaselineProcess(std::string name, std::string command, std::string target, std::string uuid);

  /// It does not take the workload, or has failed.
  struct Refusal : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  /// Starts it, unless it runs with that many threads. Throws `Error` if it is missing.
  std::string start(int64_t threads);
  /// These three throw `Refusal`. `compute` runs once, on those inputs.
  void compute(const Workload &workload, const Tensors &inputs, Tensor &output);
  void loadForTiming(const Workload &workload, const Tensors &inputs, uint64_t copies);
  double time(size_t leadIn, size_t calls);

  const std::string name;
  double timeoutSeconds = 120;

private:
  Json ask(const Json &request);
  void load(const Workload &workload, const Tensors &inputs, uint64_t copies, Tensor *output);

  std::string command, target, uuid, version;
  int64_t threads = 0;
  std::unique_ptr<Worker> worker;
};

/// The flag that makes lh-exec serve as a library's `BaselineProcess`.
constexpr std::string_view baselineFlag = "--baseline";
int serveBaseline(const std::string &name);

} // namespace lh
