#pragma once

#include "runtime/cuda/Stream.h"
#include "runtime/vendors/BlasLt.h"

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
  const Stream &stream;
  DeviceMemory workspace;
  vendors::BlasLt blas;
};

} // namespace lh::cuda
