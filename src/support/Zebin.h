#pragma once

#include <string>
#include <string_view>

namespace lh {

/// A hash of the machine code of the kernels in an ELF file from Intel's GPU compiler. The rest of
/// the file differs between the offline compiler and the driver. Empty if it is no such file.
std::string hashOfKernelCode(std::string_view zebin);

} // namespace lh
