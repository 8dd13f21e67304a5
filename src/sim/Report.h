#pragma once

// What passes between `lh sim` and the simulator inside the program that it runs: options in
// environment variables, and findings and counters in a file with a JSON object on each line.

#include "sim/Findings.h"

namespace lh::sim {

constexpr const char *tolerateVariable = "LH_SIM_TOLERATE";
constexpr const char *countersVariable = "LH_SIM_COUNTERS";
constexpr const char *reportVariable = "LH_SIM_REPORT";
constexpr const char *deviceVariable = "LH_SIM_DEVICE";

/// Each simulator defines this once.
struct Identity {
  /// Before each message, and of the counter of matrix instructions.
  const char *name, *matrixInstruction;
};
extern const Identity identity;

struct Options {
  bool tolerate, counters;
  std::string reportFile;
};
const Options &options();

struct Counters {
  uint64_t workItems = 0, globalRead = 0, globalWritten = 0, localRead = 0, localWritten = 0;
  uint64_t matrixInstructions = 0, barriers = 0, atomics = 0, bankConflicts = 0;

  Counters &operator+=(const Counters &other);
};

enum class Severity { Error, Warning };

/// Writes to standard error, and to the report's file.
void report(const Finding &finding, Severity severity);
/// Of one launch.
void report(const std::string &kernel, const Counters &counters);

} // namespace lh::sim
