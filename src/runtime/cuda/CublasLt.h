#pragma once

#include "runtime/cuda/Stream.h"

namespace lh::cuda {

class CublasLt {
public:
  /// Throws `Error` if the library is missing.
  explicit CublasLt(const Stream &stream);

  std::string version() const;
  /// Its first eight heuristic choices. Throws `Unsupported`.
  Candidates prepare(const Matmul &workload);
  /// Why the library's manual rules a workload out; empty if it may be asked.
  static std::string obstacleTo(const Matmul &workload);

private:
  class Call;
  struct Problem;

  /// Calls a function of the library by name, and returns its status.
  template <typename... Arguments>
  int call(const char *name, Arguments... arguments) const {
    return library.require<int(Arguments...)>(name)(arguments...);
  }

  const Stream &stream;
  Library library;
  Handle handle = nullptr;
  DeviceMemory workspace;
};

} // namespace lh::cuda
