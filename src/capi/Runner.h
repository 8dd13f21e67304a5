#pragma once

#include "capi/Parameters.h"
#include "runtime/Launcher.h"

#include <mutex>

namespace lh::capi {

/// What one call works with. A thread keeps it for the next, so that a launch allocates nothing.
struct Frame {
  Values values;
  /// Of each of the program's buffers.
  Bindings addresses;
  /// The launches that run, by their number.
  std::vector<uint32_t> chosen;
  Dispatch dispatch;
};

/// What the launches that run once make of the constant inputs.
struct Repacked {
  std::unique_ptr<Memory> memory;
  /// For each of the program's buffers; 0 for the others.
  Bindings addresses;
  /// For each launch, if they wait for the first call that needs them; else empty.
  mutable std::vector<std::once_flag> done;
};

struct Workspace {
  uint64_t address = 0, bytes = 0;
};

/// One way to run a bundle's point. Each function is given a frame with the call's values, and
/// any threads may call them at once.
class Runner {
public:
  virtual ~Runner() = default;
  virtual uint64_t alignment(DType type) const = 0;
  /// `repacked` is null where the constants are not bound.
  virtual uint64_t workspaceBytes(Frame &frame, const Repacked *repacked) const = 0;
  /// The frame also has the addresses of the inputs and outputs.
  virtual void launch(Frame &frame, const Repacked *repacked, Workspace workspace,
                      void *queue) const = 0;
  /// The frame has the sizes and addresses of the constant inputs alone.
  virtual Repacked repack(Frame &frame, void *queue) const = 0;
};

/// Each variant of a kernel may want its own copy of a constant. A host's pages cost nothing until
/// they are written, so there only the variants that run get one.
enum class Repacking { AtOnce, WhenNeeded };

/// On the caller's device memory and queue. The point must outlive it.
std::unique_ptr<Runner> directRunner(const bundle::Point &point, FormulaTable &table,
                                     std::unique_ptr<Launcher> launcher, Repacking repacking);

/// On the host's memory, through a device that the library opens. Likewise.
std::unique_ptr<Runner> copyingRunner(const bundle::Point &point, const Parameters &parameters,
                                      const std::string &target, const std::string &device);

} // namespace lh::capi
