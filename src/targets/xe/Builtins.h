#pragma once

#include "passes/Ir.h"

namespace lh::xe {

/// Calls one of OpenCL's builtins, and declares it if need be. `parameters` is their mangled
/// spelling, and `result` is null for none.
Value callBuiltin(ImplicitLocOpBuilder &b, const std::string &name, const std::string &parameters,
                  Type result, ValueRange arguments);
/// The same for one of Intel's compiler, whose name is not mangled.
Value callSymbol(ImplicitLocOpBuilder &b, const std::string &symbol, Type result,
                 ValueRange arguments);

} // namespace lh::xe
