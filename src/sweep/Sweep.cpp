#include "sweep/Sweep.h"

#include "report/Winners.h"
#include "worker/Interrupt.h"

#include <algorithm>

namespace lh {

void forEachChosen(Plan &plan, Shard shard, const std::function<void(const Choice &)> &take) {
  uint64_t number = 0;
  plan.forEachWorkload([&](const WorkloadPoints &candidates) {
    search(candidates, [&](const Choice &choice) {
      throwIfInterrupted();
      if (number++ % shard.count == shard.index)
        take(choice);
    });
  });
}

/// With the journal's context, all that could change the result.
static std::string keyOf(const Point &point) {
  return hashJson({point.description.id, point.description.params, programKeyOf(point)});
}

Sweep::Sweep(Plan &plan, SweepOptions options, Results &results)
    : plan(plan), options(std::move(options)), results(results),
      builder(this->options.compile, this->options.jobs, plan.config.measure.timeoutSeconds) {}

void Sweep::runAll() {
  uint64_t total = 0;
  plan.forEachWorkload([&](const WorkloadPoints &candidates) { total += candidates.budget(); });
  progress.emplace((total + options.shard.count - 1 - options.shard.index) / options.shard.count);
  auto take = [&](const Choice &choice) { enqueue(choice.space->resolve(choice.point)); };

  // Shards cannot see each other's times, and must all make the same choices.
  if (options.shard.count > 1)
    forEachChosen(plan, options.shard, take);
  else
    plan.forEachWorkload([&](const WorkloadPoints &candidates) {
      size_t first = results.points.size() + queue.size();
      search(candidates, take, [&] {
        flush();
        std::vector<std::optional<double>> times;
        for (const Record &record : std::span(results.points).subspan(first))
          times.push_back(record.isMeasured() ? record.timeMs : std::nullopt);
        return times;
      });
    });
  flush();
  progress.reset();
}

void Sweep::runOne(const Point &point) {
  progress.emplace(1);
  enqueue(point);
  flush();
}

void Sweep::enqueue(Point point) {
  throwIfInterrupted();
  constexpr size_t pointsPerJob = 4;
  searchMs[point.description.id] = searching.lapMs();
  queue.push_back(std::move(point));
  if (queue.size() >= pointsPerJob * options.jobs)
    flush();
}

std::optional<Record> Sweep::recall(const Point &point) {
  if (!options.journal || options.fresh)
    return std::nullopt;
  std::optional<Record> record = options.journal->find(keyOf(point));
  if (record) {
    record->point = point.description;
    record->cached = true;
  } else if (!std::exchange(explainedMiss, true)) {
    if (std::string why = options.journal->whyMissing(point.description.id); !why.empty())
      progress->note("note: the journal's earlier results are not used, since " + why);
  }
  return record;
}

void Sweep::flush() {
  std::vector<Point> batch = std::exchange(queue, {}), unknown;
  std::vector<std::optional<Record>> recalled;
  // What the journal holds is finished even if this run ends while it compiles the rest.
  auto finishRecalled = [&](size_t &next) {
    for (; next < batch.size() && recalled[next]; ++next)
      finish(batch[next], *recalled[next]);
  };
  for (const Point &point : batch)
    if (!recalled.emplace_back(recall(point)))
      unknown.push_back(point);
  size_t next = 0;
  finishRecalled(next);
  for (auto &outcome : builder.build(unknown)) {
    const Point &point = batch[next++];
    if (auto *program = std::get_if<bundle::Program>(&outcome)) {
      bundle::Point compiled{point.description, std::move(*program)};
      finish(point, options.run({&compiled, 1}).front());
    } else {
      finish(point, std::get<Record>(outcome));
    }
    finishRecalled(next);
  }
  searchMs.clear();
  searching = {};
}

void Sweep::finish(const Point &point, Record record) {
  if (!record.cached) {
    record.spent.searchMs = searchMs[point.description.id];
    record.spent.compileMs = builder.compileMsOf(point);
  }
  if (isFailure(record.status)) {
    std::vector<std::string> words = options.command;
    words.insert(words.end(), point.selection.begin(), point.selection.end());
    words.emplace_back("--fresh");
    std::ranges::transform(words, words.begin(), shellQuote);
    record.reproduce = join(words, " ");
  }
  // Whether a point fits in memory is quick to find, and may differ tomorrow.
  bool worthStoring = options.journal && !record.cached && record.status != Status::Illegal;
  if (std::string problem = worthStoring ? options.journal->store(keyOf(point), record) : "";
      !problem.empty() && !std::exchange(warnedOfJournal, true))
    progress->note(cat("warning: ", problem,
                       "; the run goes on, but may not resume. --cache-dir names another place"));
  progress->finished(results.points.emplace_back(std::move(record)));
}

void Sweep::confirmWinners() {
  lh::confirmWinners(results, [&](const std::vector<const Record *> &finalists) {
    std::vector<Point> points;
    points.reserve(finalists.size());
    for (const Record *record : finalists)
      points.push_back(plan.restore(record->point));
    std::vector<bundle::Point> compiled;
    for (size_t i = 0; auto &outcome : builder.build(points)) {
      if (auto *program = std::get_if<bundle::Program>(&outcome))
        compiled.push_back({points[i].description, std::move(*program)});
      ++i;
    }
    std::vector<Record> again = compiled.empty() ? std::vector<Record>() : options.run(compiled);
    for (const Record &record : again)
      if (record.status == Status::Wrong && options.journal)
        options.journal->store(keyOf(plan.restore(record.point)), record);
    return again;
  });
}

} // namespace lh
