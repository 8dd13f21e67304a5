#include "sim/Report.h"

#include "support/Json.h"

#include <cstdio>
#include <fcntl.h>
#include <unistd.h>

namespace lh::sim {

const Options &options() {
  static const Options given = {environment(tolerateVariable) == "1",
                                environment(countersVariable) == "1", environment(reportVariable)};
  return given;
}

static const std::pair<const char *, uint64_t Counters::*> counterFields[] = {
    {"work_items", &Counters::workItems},
    {"global_bytes_read", &Counters::globalRead},
    {"global_bytes_written", &Counters::globalWritten},
    {"local_bytes_read", &Counters::localRead},
    {"local_bytes_written", &Counters::localWritten},
    {identity.matrixInstruction, &Counters::matrixInstructions},
    {"barriers", &Counters::barriers},
    {"atomics", &Counters::atomics},
    {"bank_conflicts", &Counters::bankConflicts}};

Counters &Counters::operator+=(const Counters &other) {
  for (auto [name, field] : counterFields)
    this->*field += other.*field;
  return *this;
}

/// One write to a file in append mode, so that the lines of several processes do not mix.
static void appendToReport(const Json &entry) {
  if (options().reportFile.empty())
    return;
  std::string line = entry.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  int file = open(options().reportFile.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0 || write(file, line.data(), line.size()) != ssize_t(line.size()))
    std::fprintf(stderr, "%s: cannot write to %s\n", identity.name, options().reportFile.c_str());
  if (file >= 0)
    close(file);
}

static const char *nameOf(Problem problem) {
  static const std::map<Problem, const char *> names = {{Problem::Usage, "usage"},
                                                        {Problem::Unsupported, "unsupported"},
                                                        {Problem::InvalidModule, "invalid_module"},
                                                        {Problem::OutOfBounds, "out_of_bounds"},
                                                        {Problem::Misaligned, "misaligned"},
                                                        {Problem::Race, "race"},
                                                        {Problem::Barrier, "barrier"},
                                                        {Problem::Uninitialised, "uninitialised"},
                                                        {Problem::BlockRule, "block_rule"},
                                                        {Problem::Divergence, "divergence"},
                                                        {Problem::MissingWait, "missing_wait"}};
  return names.at(problem);
}

void report(const Finding &finding, Severity severity) {
  bool isError = severity == Severity::Error;
  std::fprintf(stderr, "%s: %s%s\n", identity.name,
               isError ? "" : "warning: ", finding.message().c_str());
  Json entry = {{"kind", nameOf(finding.problem)},
                {"severity", isError ? "error" : "warning"},
                {"kernel", textOrNull(finding.kernel)},
                {"workgroup", finding.workgroup ? Json(*finding.workgroup) : Json()},
                {"work_item", finding.workItem ? Json(*finding.workItem) : Json()},
                {"address", finding.address ? Json(hexAddress(*finding.address)) : Json()},
                {"source", textOrNull(finding.source)},
                {"cause", finding.cause}};
  appendToReport({{"finding", entry}});
}

void report(const std::string &kernel, const Counters &counters) {
  if (!options().counters)
    return;
  Json counts = {{"launches", 1}};
  for (auto [name, field] : counterFields)
    counts[name] = counters.*field;
  appendToReport({{"kernel", kernel}, {"counters", counts}});
}

} // namespace lh::sim
