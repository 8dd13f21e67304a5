#include "compiler/Diagnostics.h"

namespace lh {

Diagnostics::Diagnostics(MLIRContext &context, Locate locate)
    : locate(std::move(locate)),
      handler(&context, [this](Diagnostic &diagnostic) { take(diagnostic); }) {}

std::optional<Diagnostics::Source> Diagnostics::sourceOf(Diagnostic &diagnostic) const {
  auto location = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
  return location && location.getLine() > 0 ? locate(location) : std::nullopt;
}

std::string Diagnostics::lineOf(Diagnostic &diagnostic) const {
  std::optional<Source> source = sourceOf(diagnostic);
  return (source ? source->place.str() + ": " : "") + diagnostic.str();
}

void Diagnostics::take(Diagnostic &diagnostic) {
  std::vector<std::string> notes;
  for (Diagnostic &note : diagnostic.getNotes())
    if (note.str() != "target op") // which points into a payload that the user has not seen
      notes.push_back(lineOf(note));

  if (diagnostic.getSeverity() != DiagnosticSeverity::Error) {
    bool warns = diagnostic.getSeverity() == DiagnosticSeverity::Warning;
    notes.insert(notes.begin(), cat(warns ? "warning: " : "remark: ", lineOf(diagnostic),
                                    stage.empty() ? "" : cat(" (in stage '", stage, "')")));
    tell(lh::join(notes, "\n  "));
    return;
  }
  std::optional<Source> source = sourceOf(diagnostic);
  errors.insert(source && source->isSchedule ? errors.begin() + leading++ : errors.end(),
                lineOf(diagnostic));
  llvm::append_range(errors, notes);
}

void Diagnostics::tell(const std::string &remark) {
  if (llvm::is_contained(remarks, remark))
    return;
  llvm::errs() << remarks.emplace_back(remark) << '\n';
}

std::string Diagnostics::takeErrors(const std::optional<Place> &fallback) {
  constexpr size_t kept = 8;
  if (size_t count = errors.size(); count > kept) {
    errors.resize(kept);
    errors.push_back(cat("and ", count - kept, " more"));
  }
  std::string place = std::exchange(leading, 0) == 0 && fallback ? fallback->str() + ": " : "";
  return place + lh::join(std::exchange(errors, {}), "\n  ");
}

} // namespace lh
