#include "report/Html.h"

#include "report/Metrics.h"

#include <Page.h>
#include <set>

namespace lh {

/// Each is a `Kernel` of page.js.
static Json kernelsForPage(const Json &kernels) {
  Json all = Json::array();
  for (const Json &kernel : kernels)
    all.push_back({{"kind", plainText(member(kernel, "kind"))},
                   {"sizes", plainText(member(kernel, "sizes"))},
                   {"lines", plainText(member(kernel, "lines"))},
                   {"timeMs", member(kernel, "time_ms")}});
  return all;
}

/// The `Peak` of page.js, or null. A card's is stated, and a CPU's is measured.
static Json peakForPage(const Record &record) {
  if (record.point.peak.contains("gflops"))
    return record.point.peak;
  const Json &gflops = member(record.timing, "peak_gflops");
  if (!gflops.is_number())
    return {};
  const Json &threads = member(record.point.params, "threads");
  return {{"arch", cat(threads.is_number() ? plainText(threads) : "1", " thread(s)")},
          {"gflops", gflops},
          {"gb_per_s", member(record.timing, "peak_gb_per_s")}};
}

static Json axesOf(const Json &config) {
  Json names = Json::array();
  for (const auto &axis : member(member(config, "sweep"), "grid").items())
    names.push_back(axis.key());
  return names;
}

/// The `Point` of page.js.
static Json pointForPage(const Record &record, size_t run, bool wins) {
  const bundle::Description &point = record.point;
  Json params = Json::object();
  if (std::ranges::count(point.shown, "schedule"))
    params["schedule"] = point.schedule;
  for (const auto &[name, value] : point.params.items())
    params[name] = replaceAll(plainText(value), ",", "×");
  return {{"run", run},
          {"problem", problemLabel(point)},
          {"params", params},
          {"shown", point.shown},
          {"status", nameOf(record.status)},
          {"note", record.suspect.empty() ? record.reason : record.suspect},
          {"suspect", !record.suspect.empty()},
          {"cached", record.cached},
          {"winner", wins},
          {"flops", point.workload.flops()},
          {"bytes", point.workload.bytes()},
          {"timeMs", orNull(record.timeMs)},
          {"estimateMs", orNull(record.estimateMs())},
          {"spillBytes", orNull(metricOf(record, "spill_bytes"))},
          {"peak", peakForPage(record)},
          {"kernels", kernelsForPage(point.kernels)},
          {"baselines", record.baselines}};
}

std::string htmlReport(const std::vector<std::pair<std::string, Results>> &runs) {
  Json data = {{"runs", Json::array()}, {"points", Json::array()}};
  for (const auto &[name, results] : runs) {
    std::set<std::string> winners;
    for (const Winner &winner : results.winners)
      winners.insert(winner.id);
    for (const Record &record : results.points)
      data["points"].push_back(
          pointForPage(record, data["runs"].size(), winners.contains(record.point.id)));
    data["runs"].push_back({{"name", name},
                            {"device", member(results.device, "name")},
                            {"simulated", results.isSimulated()},
                            {"axes", axesOf(results.config)},
                            {"summary", results.summary()}});
  }
  // No text of the user's can end the script element. The data goes in last, so that none of it
  // is taken for a marker.
  std::string page = replaceAll(replaceAll(pageHtml, "/*css*/", pageCss), "/*js*/", pageJs);
  return replaceAll(page, "/*data*/", replaceAll(compactJson(data), "<", "\\u003c"));
}

} // namespace lh
