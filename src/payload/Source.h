#pragma once

// A user's own MLIR. What cannot be taken is an `Error` for bad input, at its line.

#include "bundle/Bundle.h"

namespace lh::source {

/// What `lh inspect` prints. It needs only a root op; `obstacle` says why a file would not run.
Json inspect(const fs::path &file);

/// With 0 for a dynamic size.
Workload read(const fs::path &file);

/// The file with no schedule: loops, for any CPU with AVX2. Throws `CompileError`.
bundle::Program compileReference(const Workload &workload);

} // namespace lh::source
