#include "report/Export.h"

#include "report/Metrics.h"

#include <algorithm>
#include <set>

namespace lh {

/// JSON is YAML; this only drops the quotes that a reader does not need.
static std::string flowYaml(const Json &value) {
  if (value.is_string()) {
    const auto &text = value.get_ref<const std::string &>();
    auto plain = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '-'; };
    bool word = !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) &&
                lowercase(text) != "null";
    return word && std::ranges::all_of(text, plain) ? text : compactJson(value);
  }
  if (!value.is_structured())
    return value.dump();
  std::vector<std::string> items;
  for (const auto &[key, item] : value.items())
    items.push_back((value.is_object() ? flowYaml(key) + ": " : "") + flowYaml(item));
  return value.is_object() ? cat('{', join(items), '}') : cat('[', join(items), ']');
}

static std::string basisOf(const Best &best) {
  if (best.basis == Best::Basis::Estimate)
    return "checked but not timed; chosen by the estimate";
  return cat(significant(*best.timeMs, 3), " ms, ",
             best.basis == Best::Basis::Confirmed ? "the winner" : "measured once");
}

Json keysOf(const Workload &workload, const fs::path &folder) {
  Json keys = identityOf(workload);
  if (workload.source.contains("file"))
    keys[keys.contains("mlir") ? "mlir" : "use"] =
        fs::proximate(workload.source.at("file").get<std::string>(), folder);
  if (const Json &reference = member(workload.source, "reference"); !reference.is_null())
    keys["reference"] = fs::proximate(reference.at("file").get<std::string>(), folder);
  return keys;
}

static std::string shortNameOf(const Workload &workload) {
  if (const std::optional<Matmul> &product = workload.matmul)
    return cat(product->m, 'x', product->n, 'x', product->k, '-', nameOf(product->a));
  std::vector<std::string> words;
  if (workload.source.contains("named"))
    words.push_back(fs::path(plainText(workload.source["named"])).stem());
  for (const auto &[key, value] : workload.keys.items())
    words.push_back(key == "use" ? fs::path(plainText(value)).stem().string() : plainText(value));
  return join(words, "-");
}

std::string exportBest(const Results &results, const fs::path &folder) {
  std::string text = cat("# The best points of a sweep on ",
                         compactJson(member(results.device, "name")), ".\nversion: 1\n");
  for (const char *key : {"device", "arch", "measure", "baselines"})
    if (const Json &value = member(results.config, key); !value.is_null())
      text += cat(key, ": ", flowYaml(value), '\n');
  text += "cases:\n";

  std::vector<Best> all = bestPoints(results);
  std::set<std::string> taken;
  for (const Best &best : all) {
    const bundle::Description &point = best.record->point;
    const Workload &workload = point.workload;
    bool unique =
        !point.caseName.empty() && std::ranges::count(all, point.caseName, [](const Best &other) {
                                     return other.record->point.caseName;
                                   }) == 1;
    std::string stem =
        unique ? point.caseName
               : cat(point.caseName, point.caseName.empty() ? "" : "-", shortNameOf(workload));
    std::string name = stem;
    for (int suffix = 2; !taken.insert(name).second; ++suffix)
      name = cat(stem, '-', suffix);
    text += cat("  - name: ", flowYaml(name), " # ", basisOf(best),
                "\n    workload: ", flowYaml(keysOf(workload, folder)), '\n');

    Json schedule =
        point.schedule.empty() ? member(results.config, "schedule") : Json(point.schedule);
    if (const Json &file = member(results.scheduleFiles, point.schedule); file.is_string())
      schedule = fs::proximate(file.get<std::string>(), folder).string();
    if (!schedule.is_null())
      text += cat("    schedule: ", flowYaml(schedule), '\n');
    text += cat("    params: ", flowYaml(point.params), '\n');
  }
  return text;
}

static std::string csvCell(const Json &value) {
  if (value.is_null())
    return "";
  std::string text = plainText(value);
  // A spreadsheet would run these as formulas.
  if (!value.is_number() && text.find_first_of("=+-@\t\r") == 0)
    text.insert(0, "'");
  return text.find_first_of(",\"\r\n") == std::string::npos
             ? text
             : cat('"', replaceAll(text, "\"", "\"\""), '"');
}

/// What tells a point from the others, in scalars.
static Json settingsOf(const bundle::Description &point) {
  const Workload &workload = point.workload;
  Json settings = {{"case", point.caseName}, {"schedule", point.schedule}};
  if (const std::optional<Matmul> &product = workload.matmul)
    settings.update({{"m", product->m},
                     {"n", product->n},
                     {"k", product->k},
                     {"batch", product->batches()},
                     {"dtype_a", nameOf(product->a)},
                     {"dtype_b", nameOf(product->b)},
                     {"dtype_out", nameOf(product->out)},
                     {"transpose_a", product->transposeA},
                     {"transpose_b", product->transposeB},
                     {"accumulate", product->accumulate},
                     {"post_ops", plainText(toJson(*product)["post_ops"])}});
  else if (workload.source.contains("named"))
    settings["mlir"] = workload.source["named"];
  settings.update(workload.keys);
  for (const Json &kernel : point.kernels)
    if (const Json &edit = member(kernel, "from_stage"); !edit.is_null())
      settings.update({{"from_stage", member(edit, "stage")}, {"from_file", member(edit, "file")}});
  // With an x, since a spreadsheet reads 256,256 as a number.
  for (const auto &[name, value] : point.params.items())
    settings[name] = value.is_array() ? Json(replaceAll(plainText(value), ",", "x")) : value;
  return settings;
}

std::string exportCsv(const Results &results) {
  Json columns = {{"id", nullptr}}, outcomeColumns = Json::object();
  std::vector<Json> rows;
  for (const Record &record : results.points) {
    Json json = toJson(record), row = settingsOf(record.point);
    Json outcome = {{"status", json["status"]},
                    {"cached", record.cached},
                    {"simulated", results.isSimulated()},
                    {"time_ms", json["time_ms"]},
                    {"gflops", json["gflops"]},
                    {"spread", member(record.timing, "spread")},
                    {"estimate_ms", orNull(record.estimateMs())},
                    {"max_abs_diff", member(record.check, "max_abs_diff")},
                    {"suspect", json["suspect"]},
                    {"reason", json["reason"]}};
    for (const char *metric : {"spill_bytes", "registers", "instructions_per_dpas"})
      if (std::optional<double> value = metricOf(record, metric); !row.contains(metric))
        outcome[metric] =
            value && *value == std::round(*value) ? Json(std::llround(*value)) : orNull(value);
    for (const Json &baseline : record.baselines)
      for (const char *key : {"time_ms", "speedup"})
        outcome[cat(plainText(member(baseline, "name")), '_', key)] = member(baseline, key);
    columns.update(row);
    outcomeColumns.update(outcome);
    row["id"] = record.point.id;
    row.update(outcome);
    rows.push_back(row);
  }
  columns.update(outcomeColumns);
  for (const auto &column : columns.items())
    column.value() = column.key();
  rows.insert(rows.begin(), columns);

  std::string text;
  for (const Json &row : rows) {
    std::vector<std::string> cells;
    for (const auto &column : columns.items())
      cells.push_back(csvCell(member(row, column.key())));
    text += join(cells, ",") + '\n';
  }
  return text;
}

/// T4's schema says `compilation_time`. Kernel Tuner, whose files most readers were made for,
/// writes `compilation` and adds `benchmark`.
static Json timesOf(const Spent &spent, const Json &runtimes) {
  return {{"compilation_time", spent.compileMs},
          {"compilation", spent.compileMs},
          {"benchmark", spent.timingMs},
          {"framework", spent.otherMs},
          {"search_algorithm", spent.searchMs},
          {"validation", spent.checkMs},
          {"runtimes", runtimes}};
}

Json exportT4(const Results &results) {
  const std::map<Status, const char *> invalidity = {
      {Status::Ok, "correct"},           {Status::Illegal, "constraints"},
      {Status::CompileError, "compile"}, {Status::Wrong, "correctness"},
      {Status::Crashed, "runtime"},      {Status::Timeout, "timeout"}};
  Json entries = Json::array();
  for (const Record &record : results.points) {
    if (record.status == Status::Skipped)
      continue;
    Json measurements = Json::array(), runtimes = Json::array();
    if (record.isMeasured()) {
      runtimes.push_back(*record.timeMs);
      measurements = {{{"name", "time"}, {"value", *record.timeMs}, {"unit", "ms"}},
                      {{"name", "GFLOP/s"},
                       {"value", gflopsAt(record.point.workload, *record.timeMs)},
                       {"unit", "GFLOP/s"}}};
    }
    entries.push_back({{"configuration", settingsOf(record.point)},
                       {"times", timesOf(record.spent, runtimes)},
                       {"invalidity", invalidity.at(record.status)},
                       {"correctness", record.status == Status::Ok ? 1 : 0},
                       {"measurements", measurements},
                       {"objectives", {"time"}}});
  }
  return {{"schema_version", "1.0.0"},
          {"metadata", {{"timeunit", "milliseconds"}}},
          {"results", entries}};
}

} // namespace lh
