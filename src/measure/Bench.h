#pragma once

#include "measure/Check.h"
#include "measure/Timer.h"
#include "runtime/Device.h"

#include <set>

namespace lh {

/// A kernel on a device, with the buffers that it wants.
struct LoadedProgram {
  std::vector<bundle::Buffer> buffers;
  /// The launches of every call. Null for a program with none.
  std::unique_ptr<Executable> executable;
  /// The elements of the buffers that are constants, by the buffer's name.
  std::map<std::string, std::string> constants;
  /// The launches that run once, or null; and the scratch that they leave for the calls.
  std::unique_ptr<Executable> preparation;
  std::set<std::string> prepared;
};

/// Throws what `Device::load` does.
LoadedProgram loadProgram(Device &device, const bundle::Program &program);

/// Why a program cannot run here: the name of a rule, and the cause.
struct Refusal {
  std::string rule, reason;
};

/// Says so, before anything is allocated, if the device or the host lacks the memory.
std::optional<Refusal> checkMemory(const DeviceInfo &device,
                                   const std::vector<bundle::Buffer> &buffers,
                                   const Workload &workload);

/// Runs once, on fresh inputs and poisoned outputs. Leaves the outputs in `outputs`.
CheckResult runChecked(Device &device, const LoadedProgram &loaded, const Problem &problem,
                       Tensors &outputs);

/// Device memory for timing. With a cold cache it holds so many copies of the tensors, used in
/// turn, that each has left the cache before it is used again.
class TimingBench {
public:
  /// `constantBytes` are those that a program brings along.
  TimingBench(Device &device, const Workload &workload, const Tensors &inputs, bool cold,
              uint64_t constantBytes = 0);

  /// Where the first copy of each buffer is, and how far on the next.
  struct Placement {
    Bindings first, strides;
  };
  /// Gives it scratch and constants of its own, and runs its preparation.
  Placement place(const LoadedProgram &loaded);
  /// Valid while this bench and `executable` are.
  Sampler samplerFor(Executable &executable, const Placement &placement);
  Sampler samplerFor(const LoadedProgram &loaded) {
    return samplerFor(*loaded.executable, place(loaded));
  }
  uint64_t copyCount() const { return copies; }
  /// For the record.
  Json method() const;

private:
  struct Slab {
    std::unique_ptr<Memory> memory;
    uint64_t stride;
  };
  Slab slabOf(const TensorSpec &spec, std::span<const std::byte> bytes);
  void prepare(const LoadedProgram &loaded, Placement &placement,
               const std::map<size_t, size_t> &slabOfBuffer);

  Device &device;
  const Tensors &inputs;
  bool cold;
  uint64_t copies = 1, nextCopy = 0;
  std::map<std::string, Slab> slabs;
  std::vector<Slab> ofPrograms;
};

} // namespace lh
