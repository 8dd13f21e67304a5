#include "tool/Bisection.h"

#include "config/Shipped.h"

#include <iostream>

namespace lh {

/// The first `count` of `own`, and what `other` does from there on.
static std::vector<Stage> splice(const std::vector<Stage> &own, size_t count,
                                 const std::vector<Stage> &other) {
  std::vector<Stage> stages(own.begin(), own.begin() + count);
  auto next = other.begin();
  for (const Stage &stage : stages) {
    auto counterpart = std::ranges::find_if(other, [&](const Stage &each) {
      return each.translate == stage.translate &&
             (each.name == stage.name || !each.translate.empty());
    });
    if (counterpart != other.end())
      next = std::max(next, counterpart + 1);
  }
  for (Stage stage : std::span(next, other.end())) {
    while (std::ranges::count(stages, stage.name, &Stage::name))
      stage.name += '_';
    stages.push_back(stage);
  }
  return stages;
}

static Json workOf(const std::vector<Stage> &stages) {
  Json work = Json::array();
  for (const Stage &stage : stages) {
    for (const Step &step : stage.steps)
      work.push_back(step.identity());
    if (!stage.translate.empty())
      work.push_back(stage.translate);
  }
  return work;
}

/// The schedule so many steps down its chain of `extends`; nothing past the last that is complete.
static std::optional<Schedule> ancestorOf(Schedule schedule, int generations) {
  try {
    for (; generations > 0; --generations) {
      if (schedule.extended.isNull() || isShippedFile(schedule.path))
        return std::nullopt;
      schedule = Schedule(Node(schedule.extended), /*withCompanions=*/false);
    }
  } catch (const Error &) { // such as `tiles`, which has no target
    return std::nullopt;
  }
  return schedule;
}

Bisection::Bisection(Trials &trials, const Target &target, Point failed, const Schedule *given)
    : trials(trials), target(target), point(std::move(failed)) {
  chooseGood(given);
}

bool Bisection::tryGood(const std::function<std::optional<Schedule>(const Part &)> &scheduleOf) {
  Point candidate = point;
  std::set<std::string> names;
  for (Part &part : candidate.parts.all) {
    std::optional<Schedule> schedule = scheduleOf(part);
    std::optional<Stages> stages =
        schedule ? trials.stagesUnder(*schedule, point, part) : part.stages;
    if (!stages)
      std::cout << "schedule '" << schedule->name << "' refuses this point's parameters\n";
    if (!stages || std::ranges::count(*stages, "llvm", &Stage::translate) == 0)
      return false;
    if (workOf(*stages) != workOf(part.stages))
      names.insert(schedule->name);
    part.stages = *stages;
  }
  if (names.empty())
    return false;
  Status status = trials.run(candidate).status;
  std::cout << "with the stages of '" << join(names, "' and '") << "', the point is "
            << nameOf(status) << '\n';
  if (status != Status::Ok)
    return false;
  for (const Part &part : candidate.parts.all)
    good.push_back(part.stages);
  return true;
}

void Bisection::chooseGood(const Schedule *given) {
  if (given) {
    tryGood([&](const Part &part) {
      if ((given->accepts == programKind) != (part.kernel->kind == programKind))
        badInput({"--good"}, "only one of the two schedules says 'accepts: program', so their "
                             "stages do not fit together; name one that takes the same payload");
      return given->forKind(part.schedule->accepts);
    });
    return;
  }
  for (int generations = 1; std::ranges::any_of(
           point.parts.all,
           [&](const Part &part) { return ancestorOf(*part.schedule, generations).has_value(); });
       ++generations)
    if (tryGood([&](const Part &part) { return ancestorOf(*part.schedule, generations); }))
      return;
  // The schedule may be an edited copy of a shipped one.
  tryGood([&](const Part &part) { return shippedSchedule(target, part.schedule->accepts); });
}

Point Bisection::hybrid(size_t part, size_t count) const {
  Point mixed = point;
  for (size_t i = part; i < good.size(); ++i)
    mixed.parts.all[i].stages = splice(point.parts.all[i].stages, i == part ? count : 0, good[i]);
  return mixed;
}

bool Bisection::changesProgram(size_t part, size_t stage) const {
  const Stages &own = point.parts.all[part].stages;
  if (good.empty())
    return !workOf({own[stage]}).empty();
  return workOf(splice(own, stage, good[part])) != workOf(splice(own, stage + 1, good[part]));
}

void Bisection::report(size_t part, size_t stage, const std::string &verdict) const {
  const Part &own = point.parts.all[part];
  std::cout << (point.parts.running.size() > 1 ? cat("kernel ", own.number, ", ") : "") << "after "
            << own.stages[stage].name << ": " << verdict << '\n'
            << std::flush;
}

Bisection::Verdict Bisection::runByItself(size_t part, size_t stage, const std::string &ir) {
  const Part &own = point.parts.all[part];
  bool hasKernels =
      ir.find("gpu.module") != std::string::npos || ir.find("gpu.binary") != std::string::npos;
  std::optional<Record> record;
  if (!hasKernels && !ir.empty()) {
    record = trials.runOnHost(point, part, ir);
  } else if (hasKernels && own.kernel->kind == programKind) {
    // Such a schedule may end here.
    Point ended = point;
    std::optional<Stages> ending =
        trials.stagesUnder(shippedSchedule(target, programKind), point, own);
    ended.parts.all[part].stages = splice(own.stages, stage + 1, ending.value_or(Stages()));
    record = trials.run(ended);
  }
  if (!record || record->status == Status::CompileError)
    return Verdict::Unknown;
  report(part, stage,
         cat(nameOf(record->status), ", run ", hasKernels ? "on the device" : "on the host"));
  return record->status == Status::Ok ? Verdict::Right : Verdict::Wrong;
}

Bisection::Verdict Bisection::runWithGood(size_t part, size_t stage) {
  if (good.empty())
    return Verdict::Unknown;
  Status status = trials.run(hybrid(part, stage + 1)).status;
  report(part, stage, nameOf(status) + ", with the good schedule's stages from there");
  if (status == Status::Ok)
    return Verdict::Right;
  // The good stages may not understand what the point's own ones leave.
  return status == Status::CompileError && !failsToLoad ? Verdict::Unknown : Verdict::Wrong;
}

Bisection::Fault Bisection::faultAt(size_t part, size_t stage, const Trials::Trace &trace) const {
  const Part &own = point.parts.all[part];
  return {own.number, own.stages[stage], stage == 0 ? trace.payload : trace.results[stage - 1],
          stage < trace.results.size() ? trace.results[stage] : ""};
}

std::optional<Bisection::Fault> Bisection::findWrongStage(size_t part, const Trials::Trace &trace) {
  const Stages &stages = point.parts.all[part].stages;
  // The first stage that differs from the good schedule's since the two last gave the right result.
  std::optional<size_t> unproven;
  for (size_t stage = 0; stage < trace.results.size(); ++stage) {
    bool changes = changesProgram(part, stage), works = !workOf({stages[stage]}).empty();
    if (!changes && !(unproven && works) && !(stage == 0 && good.empty()))
      continue;
    if (changes && !unproven)
      unproven = stage;
    Verdict alone = runByItself(part, stage, trace.results[stage]);
    if (alone == Verdict::Wrong)
      return faultAt(part, stage, trace);
    if (alone == Verdict::Right) {
      suspects.clear();
      // If the good stages get it right too, those that follow unchanged need no trial.
      if (changes && runWithGood(part, stage) == Verdict::Right)
        unproven.reset();
      continue;
    }
    Verdict continued = runWithGood(part, stage);
    if (continued == Verdict::Wrong)
      return faultAt(part, changes ? stage : unproven.value_or(stage), trace);
    if (continued == Verdict::Right) {
      unproven.reset();
      suspects.clear();
    } else if (changes) {
      suspects.push_back(stages[stage].name);
    }
  }
  return std::nullopt;
}

/// A stage that is the good schedule's too fails only for what an earlier one has left it.
Bisection::Fault Bisection::findBreakingStage(size_t part, const Trials::Trace &trace) {
  size_t failing = trace.results.size();
  report(part, failing, "it does not compile");
  std::optional<size_t> blamed;
  if (!good.empty() && !changesProgram(part, failing))
    for (size_t stage = failing; stage-- > 0;) {
      if (!changesProgram(part, stage))
        continue;
      if (blamed && runWithGood(part, stage) != Verdict::Unknown)
        break;
      blamed = stage;
    }
  return faultAt(part, blamed.value_or(failing), trace);
}

std::optional<Bisection::Fault> Bisection::find(const Record &failure) {
  std::vector<Trials::Trace> traces;
  for (const Part &part : point.parts.all)
    if (!traces.emplace_back(trials.trace(part)).failure.empty())
      return findBreakingStage(traces.size() - 1, traces.back());
  failsToLoad = failure.status == Status::CompileError;
  for (size_t part : point.parts.running)
    if (std::optional<Fault> fault = findWrongStage(part, traces[part]))
      return fault;
  return std::nullopt;
}

} // namespace lh
