#include "report/Record.h"

#include "report/Metrics.h"

#include <algorithm>

namespace lh {

static const std::vector<std::string> statusNames = {"ok",    "illegal", "skipped", "compile_error",
                                                     "wrong", "crashed", "timeout"};

const std::string &nameOf(Status status) { return statusNames[static_cast<int>(status)]; }

double gflopsAt(const Workload &workload, double timeMs) {
  return workload.flops() / timeMs * 1e-6;
}

static double gigabytesPerSecondOf(const Record &record) {
  return record.point.workload.bytes() / *record.timeMs * 1e-6;
}

static Json peakShareOf(const Record &record) {
  const Json &peak = member(record.timing, "peak_gflops");
  return record.timeMs && peak.is_number()
             ? Json(gflopsAt(record.point.workload, *record.timeMs) / peak.get<double>())
             : Json();
}

static Json rooflineShareOf(const Record &record) {
  const Json &leastMs = member(record.timing, "roofline_ms");
  return record.timeMs && leastMs.is_number() ? Json(leastMs.get<double>() / *record.timeMs)
                                              : Json();
}

static Json toJson(const Spent &spent) {
  auto rounded = [](double ms) { return std::round(1000 * ms) / 1000; };
  return {{"search", rounded(spent.searchMs)},
          {"compile", rounded(spent.compileMs)},
          {"check", rounded(spent.checkMs)},
          {"timing", rounded(spent.timingMs)},
          {"other", rounded(spent.otherMs)}};
}

static Spent spentFromJson(const Json &json) {
  auto ms = [&](const char *step) { return optionalMember<double>(json, step).value_or(0); };
  return {ms("search"), ms("compile"), ms("check"), ms("timing"), ms("other")};
}

Json toJson(const Record &record) {
  Json json = toJson(record.point);
  json.update(
      {{"status", nameOf(record.status)},
       {"reason", textOrNull(record.reason)},
       {"rule", textOrNull(record.rule)},
       {"reproduce", textOrNull(record.reproduce)},
       {"cached", record.cached},
       {"check", record.check},
       {"time_ms", orNull(record.timeMs)},
       {"gflops", record.timeMs ? Json(gflopsAt(record.point.workload, *record.timeMs)) : Json()},
       {"gb_per_s", record.timeMs ? Json(gigabytesPerSecondOf(record)) : Json()},
       {"peak_share", peakShareOf(record)},
       {"roofline_share", rooflineShareOf(record)},
       {"timing", record.timing},
       {"suspect", textOrNull(record.suspect)},
       {"kernel", record.kernel},
       {"baselines", record.baselines},
       {"spent_ms", toJson(record.spent)}});
  return json;
}

Record recordFromJson(const Json &json) {
  auto text = [&](const char *key) { return optionalMember<std::string>(json, key).value_or(""); };
  auto status = std::ranges::find(statusNames, text("status"));
  if (status == statusNames.end())
    throw std::invalid_argument(cat("unknown status '", text("status"), "'"));
  Record record{bundle::descriptionFromJson(json),
                static_cast<Status>(status - statusNames.begin()),
                text("reason"),
                text("rule"),
                text("reproduce"),
                json.value("cached", false),
                member(json, "check"),
                optionalMember<double>(json, "time_ms"),
                member(json, "timing"),
                text("suspect"),
                member(json, "kernel"),
                member(json, "baselines").is_array() ? json["baselines"] : Json::array()};
  record.spent = spentFromJson(member(json, "spent_ms"));
  if (record.timeMs && *record.timeMs <= 0)
    throw std::invalid_argument("time_ms must be above 0, or null");
  return record;
}

std::string problemLabel(const bundle::Description &point) {
  return (point.caseName.empty() ? "" : cat("case=", point.caseName, ' ')) + point.workload.label();
}

std::string pointLabel(const bundle::Description &point) {
  std::string text = problemLabel(point);
  if (std::ranges::count(point.shown, "schedule"))
    text += " schedule=" + point.schedule;
  for (const auto &[name, value] : point.params.items())
    if (point.shown.empty() || std::ranges::count(point.shown, name))
      text += cat(' ', replaceAll(name, "_", "-"), '=', plainText(value));
  for (const Json &kernel : point.kernels)
    if (const Json &edit = member(kernel, "from_stage"); !edit.is_null())
      text += cat(" from-stage=", plainText(member(edit, "stage")), ':',
                  fs::path(plainText(member(edit, "file"))).filename().string());
  return point.variant.empty() ? text : cat(text, " variant=", point.variant);
}

static std::string gistOf(const std::string &reason) {
  constexpr size_t longest = 160;
  std::string first = reason.substr(0, reason.find('\n'));
  return first.size() <= longest ? first : first.substr(0, first.rfind(' ', longest)) + " ...";
}

std::string pointLine(const Record &record) {
  std::string line = pointLabel(record.point);
  if (record.status == Status::Skipped)
    return line + (record.estimateMs()
                       ? cat(" estimate(ms): ", significant(*record.estimateMs(), 3),
                             " bound: ", plainText(member(record.point.estimate, "bound")))
                       : "");
  if (record.status == Status::Wrong)
    line += " check=wrong";
  else if (record.status != Status::Ok)
    line += " status=" + nameOf(record.status);
  else if (!record.timeMs)
    line +=
        record.timing.is_null() ? " check=ok simulated, not timed" : " check=ok nothing to time";
  else
    line += cat(" check=ok time(ms): ", significant(*record.timeMs, 3),
                " GFLOPS: ", significant(gflopsAt(record.point.workload, *record.timeMs), 3));
  if (record.status == Status::Ok && record.timeMs && !record.point.workload.matmul)
    line += " GB/s: " + significant(gigabytesPerSecondOf(record), 3);
  for (const Json &baseline : record.baselines)
    if (const Json &speedup = member(baseline, "speedup"); speedup.is_number())
      line += cat(' ', plainText(member(baseline, "name")), ": ", significant(speedup, 3), 'x');
  if (std::optional<double> spilled = metricOf(record, "spill_bytes"); spilled > 0)
    line += cat(" spill-bytes=", *spilled);
  if (record.status != Status::Ok && !record.reason.empty())
    line += cat(" (", gistOf(record.reason), ')');
  if (const Json &weak = member(record.check, "weak");
      record.status == Status::Ok && weak.is_string())
    line += cat(" (the check proves little: ", plainText(weak), ')');
  return line + (record.suspect.empty() ? "" : " suspect") + (record.cached ? " (cached)" : "");
}

} // namespace lh
