#pragma once

#include "support/Text.h"

#include <array>
#include <optional>
#include <stdexcept>

namespace lh::sim {

using Size3 = std::array<uint32_t, 3>;

enum class Problem {
  Usage,
  Unsupported,
  InvalidModule,
  OutOfBounds,
  Misaligned,
  Race,
  Barrier,
  Uninitialised,
  BlockRule,
  Divergence,
  MissingWait
};

/// Something that a card would refuse, or answer with garbage.
struct Finding {
  Problem problem;
  std::string cause;
  std::optional<uint64_t> address;
  std::string kernel;
  std::optional<Size3> workgroup, workItem;
  /// File and line, where the module has them.
  std::string source;

  std::string message() const;
};

/// A finding that stops the kernel, or the build.
struct Fault : std::runtime_error {
  explicit Fault(Finding finding)
      : std::runtime_error(finding.message()), finding(std::move(finding)) {}
  Finding finding;
};

template <typename... Parts>
[[noreturn]] void fault(Problem problem, const Parts &...parts) {
  throw Fault({problem, cat(parts...)});
}

/// For what the simulator does not know. The parts name it.
template <typename... Parts>
[[noreturn]] void unsupported(const Parts &...parts) {
  fault(Problem::Unsupported, parts...);
}

/// For a rule that hardware is known to forgive. It throws `Fault` unless the user tolerates such
/// breaches; then it warns, once for each `place`.
void breach(Finding finding, const std::string &place);

std::string hexAddress(uint64_t address);

} // namespace lh::sim
