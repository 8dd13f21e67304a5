#include "sweep/Builder.h"

#include "worker/Pool.h"

namespace lh {

std::string programKeyOf(const Point &point) {
  Json all = {member(point.description.workload.source, "sha256"),
              point.description.workload.layers};
  for (const Part &part : point.parts.all) {
    all.push_back({toJson(part.workload), part.variant, part.when, part.reads});
    for (const Stage &stage : part.stages) {
      all.push_back({stage.name, stage.translate});
      for (const Step &step : stage.steps)
        all.push_back({step.kind, step.text, step.within});
    }
  }
  return hashJson(all);
}

static Builder::Outcome outcomeOf(const Reply &reply) {
  if (reply.kind != Reply::Kind::Answered)
    return Record{{},
                  reply.kind == Reply::Kind::TimedOut ? Status::Timeout : Status::Crashed,
                  "the compiler " + reply.failure};
  if (reply.message.is_string())
    return Record{{}, Status::CompileError, reply.message};
  return bundle::programFromMessage(reply.message);
}

std::vector<Builder::Outcome> Builder::build(std::span<const Point> points) {
  std::map<std::string, Outcome> staticKernels;
  std::vector<std::pair<const Point *, Outcome *>> tasks;
  std::vector<Outcome *> slots;
  for (const Point &point : points) {
    if (!point.parts.obstacle.empty()) {
      slots.push_back(nullptr);
      continue;
    }
    auto &known = point.description.workload.dynamic.empty() ? staticKernels : dynamicKernels;
    auto [entry, isNew] = known.try_emplace(programKeyOf(point));
    slots.push_back(&entry->second);
    if (isNew)
      tasks.emplace_back(&point, &entry->second);
  }

  std::vector<Reply> replies =
      runInWorkers(tasks.size(), jobs, timeoutSeconds, [&](size_t index) -> Json {
        auto outcome = compile(*tasks[index].first);
        const auto *program = std::get_if<bundle::Program>(&outcome);
        return program ? toMessage(*program) : Json(std::get<std::string>(outcome));
      });
  for (size_t i = 0; i < tasks.size(); ++i)
    *tasks[i].second = outcomeOf(replies[i]);

  std::vector<Outcome> outcomes;
  for (const Point &point : points) {
    const Outcome *slot = slots[outcomes.size()];
    outcomes.push_back(
        slot ? *slot : Record{{}, Status::Illegal, point.parts.obstacle, "every-kernel-legal"});
    if (auto *record = std::get_if<Record>(&outcomes.back()))
      record->point = point.description;
  }
  return outcomes;
}

} // namespace lh
