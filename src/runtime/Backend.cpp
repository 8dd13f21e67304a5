#include "runtime/Backend.h"

#include "runtime/amd/AmdBackend.h"
#include "runtime/cpu/CpuBackend.h"
#include "runtime/cuda/CudaBackend.h"
#include "runtime/xe/XeBackend.h"

namespace lh {

const std::vector<const Backend *> &allBackends() {
  static const std::vector<const Backend *> backends = {&xe::backend(), &cuda::backend(),
                                                        &amd::backend(), &cpu::backend()};
  return backends;
}

const Backend &backendOf(const std::string &target) {
  for (const Backend *backend : allBackends())
    if (backend->target() == target)
      return *backend;
  throw Error(ExitCode::BadInput,
              cat("lh " LH_VERSION " cannot run target '", target, "'; upgrade lh"));
}

} // namespace lh
