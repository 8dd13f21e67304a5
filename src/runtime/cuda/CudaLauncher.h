#pragma once

#include "runtime/Launcher.h"

namespace lh::cuda {

/// In the calling thread's current context. Its queue is a `CUstream`.
std::unique_ptr<Launcher> launcherInCurrentContext();

/// In the thread's context, or if that is of another device or there is none, in the device's
/// primary one. Any thread may then use it, whatever its own context is.
std::unique_ptr<Launcher> openLauncher(const CallersDevice &device);

} // namespace lh::cuda
