#include "report/Compare.h"

#include <algorithm>
#include <iomanip>

namespace lh {
namespace {

/// Two runs of one kernel differ by this much, however steady each is.
constexpr double leastNoise = 0.01;

struct Entry {
  std::string key, label;
  const Record *record;
  std::optional<double> timeMs;
  double spread;
};

double spreadOf(const Json &timing) {
  const Json &spread = member(timing, "spread");
  return spread.is_number() ? spread.get<double>() : 0;
}

std::vector<Entry> entriesOf(const Results &results, bool best) {
  std::vector<Entry> entries;
  if (best) {
    for (const Best &each : bestPoints(results)) {
      std::string label = problemLabel(each.record->point);
      entries.push_back({label, label, each.record, each.timeMs, spreadOf(each.timing)});
    }
    return entries;
  }
  for (const Record &record : results.points)
    if (record.status != Status::Skipped)
      entries.push_back({record.point.id, pointLabel(record.point), &record, record.timeMs,
                         spreadOf(record.timing)});
  return entries;
}

/// Why an entry's time cannot be used; empty if it can.
std::string flawOf(const Entry &entry, const char *side) {
  if (!entry.timeMs)
    return cat("not timed in ", side);
  if (entry.record->cached)
    return cat("replayed from the journal in ", side, "; run with --fresh");
  return entry.record->suspect.empty() ? "" : cat("suspect time in ", side);
}

Comparison::Row judge(const Entry &before, const Entry *after, double threshold) {
  Comparison::Row row{before.label, before.timeMs, after ? after->timeMs : std::nullopt};
  auto verdict = [&](std::string text, bool fails) {
    row.verdict = std::move(text);
    row.fails = fails;
    return row;
  };
  bool worked = before.record->status == Status::Ok;
  if (!after)
    return verdict("missing in B", true);
  if (after->record->status != Status::Ok)
    return verdict((worked ? "stopped working: " : "still ") + nameOf(after->record->status),
                   worked);
  if (std::string flaw = flawOf(*after, "B"); !flaw.empty())
    return verdict(flaw, true);
  if (!worked)
    return verdict("works now", false);
  if (std::string flaw = flawOf(before, "A"); !flaw.empty())
    return verdict(flaw, true);
  double change = *after->timeMs / *before.timeMs - 1;
  if (std::abs(change) <= std::max(leastNoise, (before.spread + after->spread) / 2))
    return verdict("within noise", false);
  return verdict(change < 0 ? "faster" : "slower", change > threshold);
}

} // namespace

void warnOfDifferences(const char *what, const Json &before, const Json &after,
                       std::vector<std::string> &warnings) {
  Json all = before.is_object() ? before : Json::object();
  if (after.is_object())
    all.update(after);
  for (const auto &entry : all.items())
    if (const std::string &key = entry.key();
        member(before, key) != member(after, key) && key != "selector")
      warnings.push_back(cat("the ", what, " differ: ", key, " is ", member(before, key),
                             " in A and ", member(after, key), " in B"));
}

Comparison compare(const Results &before, const Results &after, bool best, double threshold) {
  Comparison comparison;
  warnOfDifferences("devices", before.device, after.device, comparison.warnings);
  warnOfDifferences("tools", before.tool, after.tool, comparison.warnings);
  warnOfDifferences("measure settings", member(before.config, "measure"),
                    member(after.config, "measure"), comparison.warnings);

  std::vector<Entry> later = entriesOf(after, best);
  std::map<std::string, const Entry *> unmatched;
  for (const Entry &entry : later)
    unmatched[entry.key] = &entry;
  for (const Entry &entry : entriesOf(before, best)) {
    auto match = unmatched.extract(entry.key);
    const Comparison::Row &row =
        comparison.rows.emplace_back(judge(entry, match ? match.mapped() : nullptr, threshold));
    comparison.matched += row.before && row.after;
  }
  for (const Entry &entry : later)
    if (unmatched.contains(entry.key))
      comparison.rows.push_back({entry.label, std::nullopt, entry.timeMs, "new in B"});
  return comparison;
}

bool Comparison::passes() const { return matched > 0 && std::ranges::none_of(rows, &Row::fails); }

std::string Comparison::table() const {
  auto cell = [&](std::optional<double> value) -> std::string {
    if (!value)
      return "-";
    return metric.empty() || *value != std::round(*value) ? significant(*value, 4) : cat(*value);
  };
  std::string unit = metric.empty() ? "ms" : metric;
  std::vector<std::vector<std::string>> cells = {
      {"point", cat("A (", unit, ')'), cat("B (", unit, ')'), "change", "verdict"}};
  for (const Row &row : rows)
    cells.push_back({row.label, cell(row.before), cell(row.after),
                     row.before > 0 && row.after
                         ? cat(std::showpos, std::fixed, std::setprecision(1),
                               100 * (*row.after / *row.before - 1), '%')
                         : "-",
                     row.verdict + (row.fails ? " (FAIL)" : "")});
  return formatTable(cells);
}

std::string Comparison::summary() const {
  if (matched == 0 && !metric.empty())
    return cat("FAIL: nothing matches, as no point has the figure '", metric, "' in both files",
               metric == "estimate"
                   ? ""
                   : "; it comes from the 'isa' stage, and 'lh doctor' says whether that can run");
  if (matched == 0)
    return "FAIL: nothing matches, as no point has a measured time in both files";
  return cat(passes() ? "pass: " : "FAIL: ", matched, " compared, ",
             std::ranges::count_if(rows, &Row::fails), " failing");
}

} // namespace lh
