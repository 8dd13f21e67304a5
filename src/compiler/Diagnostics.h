#pragma once

#include "passes/Ir.h"
#include "support/Error.h"

namespace lh {

/// Takes what MLIR reports in a context, and gives it its place in the user's files.
class Diagnostics {
public:
  /// Where a location is in what the user wrote; nothing for IR that the user has not seen.
  struct Source {
    Place place;
    /// The schedule's line is what the user can change, so its errors lead.
    bool isSchedule = false;
  };
  using Locate = std::function<std::optional<Source>(FileLineColLoc)>;
  Diagnostics(MLIRContext &context, Locate locate);

  /// The errors since the last call. `fallback` goes in front if none is in the schedule.
  std::string takeErrors(const std::optional<Place> &fallback = std::nullopt);
  /// Prints it at once, so that no later crash can lose it, unless it has been printed before.
  void tell(const std::string &remark);

  /// The stage that is running; empty for none.
  std::string stage;
  /// The warnings and remarks so far.
  std::vector<std::string> remarks;

private:
  void take(Diagnostic &diagnostic);
  std::optional<Source> sourceOf(Diagnostic &diagnostic) const;
  std::string lineOf(Diagnostic &diagnostic) const;

  Locate locate;
  std::vector<std::string> errors;
  size_t leading = 0;
  ScopedDiagnosticHandler handler;
};

} // namespace lh
