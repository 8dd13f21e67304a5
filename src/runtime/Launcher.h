#pragma once

#include "runtime/Device.h"

namespace lh {

/// One launch at known sizes, on known memory.
struct Dispatch {
  std::array<int64_t, 3> grid;
  /// For each argument, its buffer's address or its number.
  std::vector<uint64_t> words;
  /// The shapes of the arguments that have a box, one after another.
  std::vector<int64_t> boxedShapes;
};

/// Of a launch in a program that has no formulas left.
Dispatch dispatchOf(const bundle::Program &program, const bundle::Launch &launch,
                    const Bindings &bindings);

/// The loaded code of one launch.
class Entry {
public:
  virtual ~Entry() = default;
  /// Puts the launch on the caller's `queue`, after what is there already. It neither allocates nor
  /// waits for a GPU, and any threads may call it at once. Throws `DeviceError`.
  virtual void start(const Dispatch &dispatch, void *queue) const = 0;
};

/// Loads one program on a device that another program owns, for the C interface. What a queue is,
/// is up to the target. Its entries and memory must go before it does.
class Launcher {
public:
  virtual ~Launcher() = default;
  /// Both must outlive the entry. The launch may have formulas. Throws `BuildError`.
  virtual std::unique_ptr<Entry> load(const bundle::Program &program,
                                      const bundle::Launch &launch) = 0;
  virtual std::unique_ptr<Memory> allocate(uint64_t bytes) = 0;
  /// What the address of a tensor with such elements must be a multiple of.
  virtual uint64_t alignment(DType) const { return 64; }
};

/// The device that the caller's memory is on.
struct CallersDevice {
  /// As the driver counts; without one, the calling thread's current device.
  std::optional<size_t> index;
  /// For a driver that has no current device, its handles.
  void *context = nullptr, *device = nullptr;
};

} // namespace lh
