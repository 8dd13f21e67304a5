#pragma once

#include "runtime/Launcher.h"
#include "runtime/xe/BuiltCode.h"

#include <mutex>

namespace lh::xe {

class XeEntry final : public Entry {
public:
  XeEntry(Owned<ze_kernel_handle_t> kernel, const bundle::Launch &launch)
      : kernel(std::move(kernel)), launch(launch) {}

  void start(const Dispatch &dispatch, void *queue) const override;
  /// A list orders only the starts of its commands, so a barrier follows.
  void append(const Dispatch &dispatch, ze_command_list_handle_t list,
              ze_event_handle_t signal) const;

private:
  Owned<ze_kernel_handle_t> kernel;
  const bundle::Launch &launch;
  /// The kernel holds its arguments until it is appended.
  mutable std::mutex arguments;
};

/// The modules of one program, each built once.
class Modules {
public:
  Modules(ze_context_handle_t context, ze_device_handle_t device)
      : context(context), device(device) {}

  std::unique_ptr<XeEntry> entryOf(const bundle::Program &program, const bundle::Launch &launch);

  BuiltCode code;

private:
  Owned<ze_module_handle_t> build(const bundle::Program &program, const bundle::Launch &launch);

  ze_context_handle_t context;
  ze_device_handle_t device;
  /// By file and flags.
  std::map<std::pair<std::string, std::string>, Owned<ze_module_handle_t>> modules;
};

} // namespace lh::xe
