#include "report/WinningConfigs.h"

#include "report/Export.h"
#include "support/Numbers.h"

namespace lh {

static Json variantOf(const bundle::Description &winner) {
  const Matmul &workload = *winner.workload.matmul;
  std::string when = cat("m <= ", workload.m);
  // The parameters may rely on the alignment of a's rows.
  if (int64_t multiple = powerOfTwoIn(workload.m, 64); workload.transposeA && multiple > 1)
    when += cat(" && m % ", multiple, " == 0");
  Json params = winner.params;
  params.erase("specialize");
  return {{"name", cat("m-to-", workload.m)}, {"when", when}, {"params", params}};
}

std::vector<Json> winningConfigs(const Results &results, const fs::path &folder) {
  // By the rest of the workload and the schedule, and then by m.
  std::map<std::string, std::map<int64_t, const bundle::Description *>> families;
  for (const Best &best : bestPoints(results)) {
    const bundle::Description &point = best.record->point;
    if (!point.workload.matmul)
      badInput({"--best"}, "the winners become variants for ranges of m, and ",
               point.workload.label(), " has no m; pack the config of 'lh export --best' instead");
    Workload rest = point.workload;
    rest.matmul->m = 1;
    rest.matmul->dynamic.clear();
    families[compactJson({toJson(rest), point.schedule})].emplace(point.workload.matmul->m, &point);
  }

  std::vector<Json> configs;
  for (const auto &[key, winners] : families) {
    const bundle::Description &first = *winners.begin()->second;
    Json schedule = member(results.scheduleFiles, first.schedule);
    if (!schedule.is_string())
      schedule = first.schedule.empty() ? member(results.config, "schedule") : Json(first.schedule);
    Json &config = configs.emplace_back(
        Json{{"workload", keysOf(first.workload, folder)}, {"schedule", schedule}});
    config["workload"]["dynamic"] = {"m"};
    for (const char *kept : {"arch", "measure", "baselines"})
      config[kept] = member(results.config, kept);
    if (const Json &arch = member(first.estimate, "arch"); config["arch"].is_null())
      config["arch"] = arch;
    for (auto [m, winner] : winners) {
      config["sweep"]["grid"]["workload.m"].push_back(m);
      config["variants"].push_back(variantOf(*winner));
    }
  }
  return configs;
}

} // namespace lh
