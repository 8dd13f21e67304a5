#pragma once

#include "compiler/program/DeviceCode.h"
#include "compiler/program/HostFunction.h"

namespace lh {

/// Runs the host function on made-up addresses, and notes its launches. It fails where the host
/// touches an element, since a bundle has no code for the host.
FailureOr<bundle::Program> traceHost(const HostCall &call, const DeviceCode &code);

} // namespace lh
