#include "report/Results.h"

#include <algorithm>

namespace lh {

constexpr int formatVersion = 1;

uint64_t GridCounts::legal() const {
  uint64_t count = total - filtered;
  for (const auto &entry : illegalByRule)
    count -= entry.second;
  return count;
}

void GridCounts::add(const GridCounts &other) {
  total += other.total;
  filtered += other.filtered;
  for (const auto &[rule, count] : other.illegalByRule)
    illegalByRule[rule] += count;
}

std::vector<uint64_t> Results::missingShards() const {
  std::vector<uint64_t> missing;
  for (uint64_t index = 0; index < shardCount; ++index)
    if (!std::ranges::count(shards, index))
      missing.push_back(index);
  return missing;
}

std::vector<std::vector<const Record *>> Results::byProblem() const {
  std::vector<std::vector<const Record *>> groups;
  std::map<std::string, size_t> groupOf;
  for (const Record &record : points) {
    auto [found, fresh] = groupOf.emplace(problemLabel(record.point), groups.size());
    (fresh ? groups.emplace_back() : groups[found->second]).push_back(&record);
  }
  return groups;
}

/// A legal point that was not tried is skipped.
static Json countsOf(const Results &results) {
  const GridCounts &grid = results.grid;
  std::map<Status, uint64_t> counts = {{Status::Illegal, grid.total - grid.filtered - grid.legal()},
                                       {Status::Skipped, grid.legal()}};
  for (const Record &record : results.points) {
    --counts[Status::Skipped];
    ++counts[record.status];
  }
  using enum Status;
  Json json = {{"total", grid.total}, {"ok", counts[Ok]}, {"filtered", grid.filtered}};
  for (Status status : {Illegal, Skipped, CompileError, Wrong, Crashed, Timeout})
    json[nameOf(status)] = counts[status];
  return json;
}

std::string Results::summary() const {
  std::vector<std::string> parts;
  const Json counts = countsOf(*this);
  for (const auto &[name, count] : counts.items())
    if (name != "total" && count != 0)
      parts.push_back(cat(count, ' ', name));
  return cat(grid.total, grid.total == 1 ? " point: " : " points: ", join(parts));
}

ExitCode Results::exitCode() const {
  if (interrupted)
    return ExitCode::Interrupted;
  if (std::ranges::any_of(points, isFailure, &Record::status))
    return ExitCode::Failed;
  bool emptyShard = points.empty() && shardCount > 0 && grid.legal() > 0;
  return emptyShard || std::ranges::count(points, Status::Ok, &Record::status) ? ExitCode::Ok
                                                                               : ExitCode::BadInput;
}

Json toJson(const Results &results) {
  std::map<std::string, uint64_t> illegalByRule = results.grid.illegalByRule;
  Json points = Json::array(), winners = Json::array(), spent = Json::object();
  for (const Record &record : results.points) {
    points.push_back(toJson(record));
    // Apart from the points, which are then the same whenever a run finds the same.
    if (record.status != Status::Skipped)
      spent[record.point.id] = points.back()["spent_ms"];
    points.back().erase("spent_ms");
    if (record.status == Status::Illegal)
      ++illegalByRule[record.rule];
  }
  std::erase_if(illegalByRule, [](const auto &entry) { return entry.second == 0; });
  for (const Winner &winner : results.winners)
    winners.push_back({{"id", winner.id},
                       {"time_ms", winner.timeMs},
                       {"timing", winner.timing},
                       {"runners_up", winner.runnersUp}});
  Json shards;
  if (results.shardCount > 0)
    shards = {{"count", results.shardCount},
              {"present", results.shards},
              {"missing", results.missingShards()}};
  return {{"version", formatVersion},
          {"tool", results.tool},
          {"config", results.config},
          {"schedule_files", results.scheduleFiles},
          {"device", results.device},
          {"shards", shards},
          {"interrupted", results.interrupted},
          {"counts", countsOf(results)},
          {"illegal_by_rule", illegalByRule},
          {"winners", winners},
          {"points", points},
          {"spent_ms", spent}};
}

static void readCounts(const Json &json, Results &results) {
  GridCounts &grid = results.grid;
  const Json &counts = member(json, "counts");
  grid.total = optionalMember<uint64_t>(counts, "total").value_or(0);
  grid.filtered = optionalMember<uint64_t>(counts, "filtered").value_or(0);
  for (const auto &[rule, count] : member(json, "illegal_by_rule").items())
    grid.illegalByRule[rule] = count;
  // A point that a device refused is in `points`, and is counted from there.
  for (const Record &record : results.points)
    if (record.status == Status::Illegal && grid.illegalByRule[record.rule] > 0)
      --grid.illegalByRule[record.rule];
  grid.total = std::max(grid.total, grid.total - grid.legal() + results.points.size());
}

Results readResults(const fs::path &path) {
  Json json = readVersionedJson(path, "results", formatVersion);
  if (json.contains("requires"))
    badInput({path}, "this is a bundle's manifest, not results; 'lh-exec' makes results from it");
  std::string where;
  try {
    Results results{member(json, "tool"), member(json, "config"), member(json, "device"),
                    json.value("schedule_files", Json::object())};
    results.interrupted = json.value("interrupted", false);
    if (const Json &shards = member(json, "shards"); !shards.is_null()) {
      results.shardCount = shards.at("count");
      results.shards = shards.at("present").get<std::vector<uint64_t>>();
    }
    for (const Json &winner : member(json, "winners"))
      results.winners.push_back({winner.at("id"), winner.at("time_ms"), member(winner, "timing"),
                                 member(winner, "runners_up")});
    for (Json point : json.at("points")) {
      where = cat("points[", results.points.size(), "]: ");
      point["spent_ms"] = member(member(json, "spent_ms"), plainText(member(point, "id")));
      results.points.push_back(recordFromJson(point));
      if (results.isSimulated() && results.points.back().timeMs)
        throw std::invalid_argument("it has a time, and the device is a simulator");
    }
    where.clear();
    readCounts(json, results);
    return results;
  } catch (const std::exception &error) {
    badInput({path}, where, causeOf(error), "; expected results that lh wrote");
  }
}

std::vector<Best> bestPoints(const Results &results) {
  std::map<std::string, const Winner *> winners;
  for (const Winner &winner : results.winners)
    winners[winner.id] = &winner;
  auto standingOf = [&](const Record *record) -> Best {
    if (auto found = winners.find(record->point.id); found != winners.end() && record->isMeasured())
      return {record, Best::Basis::Confirmed, found->second->timeMs, found->second->timing};
    if (record->isMeasured())
      return {record, Best::Basis::MeasuredOnce, record->timeMs, record->timing};
    return {record, Best::Basis::Estimate};
  };

  std::vector<Best> all;
  for (const std::vector<const Record *> &problem : results.byProblem()) {
    std::vector<Best> standings;
    for (const Record *record : problem)
      if (record->status == Status::Ok && record->suspect.empty())
        standings.push_back(standingOf(record));
    if (!standings.empty())
      all.push_back(std::ranges::min(standings, {}, [](const Best &best) {
        return std::pair(best.basis,
                         best.timeMs.value_or(best.record->estimateMs().value_or(HUGE_VAL)));
      }));
  }
  return all;
}

} // namespace lh
