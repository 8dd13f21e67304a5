#pragma once

#include "runtime/xe/LevelZero.h"
#include "support/Json.h"

#include <set>

namespace lh::xe {

/// What a driver says of the modules and kernels that it has built for one program.
class BuiltCode {
public:
  void addModule(ze_module_handle_t module, const std::string &log);
  void addKernel(ze_kernel_handle_t kernel);

  /// Adds `driver` to a record's `kernel`. The offline compiler's figures stay only if the driver
  /// has built the very same code; another version or chip builds other code.
  void describe(Json &kernel) const;

private:
  std::set<std::string> hashes;
  std::vector<std::string> logs;
  /// The most of any kernel, if the driver tells.
  std::optional<uint32_t> registers, spillBytes;
};

void dropOfflineFigures(Json &kernel);

} // namespace lh::xe
