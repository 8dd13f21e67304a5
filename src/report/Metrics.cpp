#include "report/Metrics.h"

namespace lh {

std::optional<double> metricOf(const Record &record, const std::string &name) {
  if (name == "estimate")
    return record.estimateMs();
  const std::string &variant = record.point.variant;
  const Json &kernel =
      variant.empty() ? record.kernel : member(member(record.kernel, "variants"), variant);
  // On a card, the driver has built the code that runs.
  for (const Json *owner : {&member(record.kernel, "driver"), &kernel, &member(kernel, "main_loop"),
                            &record.kernel, &member(record.kernel, "main_loop")})
    if (const Json &value = member(*owner, name); value.is_number())
      return value.get<double>();
  return std::nullopt;
}

/// By point, or with `best` by problem.
static std::vector<std::pair<std::string, const Record *>> keyedRecords(const Results &results,
                                                                        bool best) {
  std::vector<std::pair<std::string, const Record *>> records;
  if (best)
    for (const Best &each : bestPoints(results))
      records.emplace_back(problemLabel(each.record->point), each.record);
  else
    for (const Record &record : results.points)
      records.emplace_back(record.point.id, &record);
  return records;
}

static void judgeMetric(Comparison::Row &row, const Record &before, const Record *after,
                        double threshold, bool moreIsBetter) {
  if (!after) {
    row.verdict = "missing in B";
    row.fails = true;
  } else if (isFailure(after->status) || after->status == Status::Illegal) {
    row.fails = before.status == Status::Ok;
    row.verdict = (row.fails ? "stopped working: " : "still ") + nameOf(after->status);
  } else if (!row.before) {
    row.verdict = row.after ? "no figure in A" : "no figure";
  } else if (!row.after) {
    row.verdict = "no figure in B";
    row.fails = true;
  } else if (*row.after == *row.before) {
    row.verdict = "same";
  } else {
    double loss = moreIsBetter ? *row.before - *row.after : *row.after - *row.before;
    row.verdict = loss < 0 ? "better" : "worse";
    row.fails = loss > *row.before * threshold;
  }
}

Comparison compareMetric(const Results &before, const Results &after, const Metric &metric,
                         bool best, double threshold) {
  const std::string &name = metric.name;
  Comparison comparison{.metric = name};
  warnOfDifferences("tools", before.tool, after.tool, comparison.warnings);
  auto later = keyedRecords(after, best);
  std::map<std::string, const Record *> unmatched(later.begin(), later.end());
  for (const auto &[key, record] : keyedRecords(before, best)) {
    auto match = unmatched.extract(key);
    Comparison::Row &row = comparison.rows.emplace_back(
        Comparison::Row{best ? key : pointLabel(record->point), metricOf(*record, name),
                        match ? metricOf(*match.mapped(), name) : std::nullopt});
    judgeMetric(row, *record, match ? match.mapped() : nullptr, threshold, metric.moreIsBetter);
    comparison.matched += row.before && row.after;
  }
  for (const auto &[key, record] : later)
    if (unmatched.contains(key))
      comparison.rows.push_back({best ? key : pointLabel(record->point), std::nullopt,
                                 metricOf(*record, name), "new in B"});
  return comparison;
}

Results readResultsOrBundle(const fs::path &given) {
  fs::path path = fs::is_directory(given) ? given / "manifest.json" : given;
  Json manifest = Json::parse(readFile(path), nullptr, /*allow_exceptions=*/false);
  if (!manifest.contains("target"))
    return readResults(path);
  manifest = readVersionedJson(path, "bundle", 1);
  Results results{member(manifest, "tool"), member(manifest, "config")};
  try {
    for (const Json &point : manifest.at("points"))
      results.points.push_back({.point = bundle::descriptionFromJson(point),
                                .status = Status::Ok,
                                .kernel = member(point, "kernel")});
  } catch (const std::exception &error) {
    badInput({path}, causeOf(error));
  }
  return results;
}

} // namespace lh
