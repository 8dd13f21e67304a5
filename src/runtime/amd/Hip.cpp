#include "runtime/amd/Hip.h"

#include "runtime/Device.h"

namespace lh::amd {

Hip::Hip(Library opened) : library(std::move(opened)) {
#define LH_LOAD(name, ...)                                                                         \
  name = library.require<hip::Status(__VA_ARGS__)>(#name); // NOLINT(bugprone-macro-parentheses)
  LH_HIP_CALLS(LH_LOAD)
#undef LH_LOAD
}

std::string Hip::describe(hip::Status status) const {
  return library.require<const char *(hip::Status)>("hipGetErrorName")(status);
}

void Hip::check(hip::Status status, const char *call) const {
  if (status != hip::Status::Success)
    throw DeviceError(cat(call, " failed with ", describe(status)));
}

const std::vector<std::string> &runtimeNames() {
  static const std::vector<std::string> names = {"libamdhip64.so.7", "libamdhip64.so.6",
                                                 "libamdhip64.so"};
  return names;
}

fs::path simulatorFile() { return privateFolder() / "libhip_amdsim.so"; }

static Library openSystemRuntime() {
  // A program that has loaded one already, as PyTorch does its own, gets that one by its name.
  std::vector<std::string> names = runtimeNames();
  names.push_back(environment("ROCM_PATH", "/opt/rocm") + "/lib/libamdhip64.so");
  if (std::string named = environment("LH_HIP_RUNTIME"); !named.empty())
    names = {named};
  Library library(names);
  if (!library)
    throw Error(ExitCode::Missing, cat("AMD's HIP runtime is missing (", library.problem,
                                       "); a card needs ROCm 6 or later"));
  return library;
}

const Hip &systemRuntime() {
  static const Hip runtime(openSystemRuntime());
  return runtime;
}

static Library openSimulator() {
  Library library({simulatorFile()});
  if (!library)
    throw Error(ExitCode::Missing, cat("the simulator did not load (", library.problem,
                                       "); it comes with lh, so install or build that again"));
  return library;
}

const Hip &simulatedRuntime() {
  static const Hip runtime(openSimulator());
  return runtime;
}

} // namespace lh::amd
