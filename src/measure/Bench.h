#pragma once

#include "measure/Check.h"
#include "measure/Timer.h"
#include "runtime/Device.h"

namespace lh {

/// A kernel on a device, with the buffers that it wants.
struct Entrant {
  std::vector<bundle::Buffer> buffers;
  std::unique_ptr<Executable> executable;
};

/// Why a program cannot run here: the name of a rule, and the cause.
struct Refusal {
  std::string rule, reason;
};

/// Says so, before anything is allocated, if the device or the host lacks the memory.
std::optional<Refusal> checkMemory(const DeviceInfo &device,
                                   const std::vector<bundle::Buffer> &buffers,
                                   const Workload &workload);

/// Runs once, on fresh inputs and poisoned outputs. Leaves the output in `output`.
CheckResult runChecked(Device &device, const Entrant &entrant, const Problem &problem,
                       Tensor &output);

/// Device memory for timing. With a cold cache it holds so many copies of the tensors, used in
/// turn, that each has left the cache before it is used again.
class TimingBench {
public:
  TimingBench(Device &device, const Workload &workload, const Tensors &inputs, bool cold);

  /// Valid while this bench and `entrant` are.
  Sampler samplerFor(const Entrant &entrant);
  uint64_t copyCount() const { return copies; }
  /// For the record.
  Json method() const;

private:
  struct Slab {
    std::unique_ptr<Memory> memory;
    uint64_t stride;
  };
  void addSlab(const Tensor &tensor);

  Device &device;
  bool cold;
  uint64_t copies = 1, nextCopy = 0;
  std::map<std::string, Slab> slabs;
  std::vector<std::unique_ptr<Memory>> scratch;
};

} // namespace lh
