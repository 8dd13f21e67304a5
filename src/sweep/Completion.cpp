#include "sweep/Completion.h"

#include <algorithm>
#include <cmath>

namespace lh {

Completion::Completion(const std::vector<const Parameter *> &open,
                       const std::vector<Constraint> &constraints) {
  auto readsOpen = [&](const Parameter *parameter) {
    std::set<int> inputs = parameter->inputs();
    return std::ranges::any_of(
        open, [&](const Parameter *other) { return inputs.contains(other->slot); });
  };
  // What has only one value goes first, outside every loop.
  levels.push_back({nullptr});
  for (bool constant : {true, false})
    for (const Parameter *parameter : open)
      if ((!parameter->automatic && !readsOpen(parameter)) == constant)
        levels.push_back({parameter, {}, readsOpen(parameter)});

  for (const Constraint &constraint : constraints) {
    std::set<int> inputs = constraint.holds->inputs();
    size_t depth = levels.size() - 1;
    while (depth > 0 && !inputs.contains(levels[depth].parameter->slot))
      --depth;
    levels[depth].constraints.push_back(constraint);
  }
}

struct Completion::Walk {
  Env &env;
  /// Returns whether to stop.
  std::function<bool()> complete;
  std::string *why = nullptr;
  /// `env` borrows from these.
  std::vector<Json> candidates;
  const Constraint *obstacle = nullptr;
  std::pair<size_t, size_t> furthest;
  /// With the choices of last resort.
  bool widely = false;
};

bool Completion::descend(size_t depth, Walk &walk) const {
  const std::vector<Constraint> &constraints = levels[depth].constraints;
  for (size_t i = 0; i < constraints.size(); ++i) {
    if (constraints[i].holds->holds(walk.env))
      continue;
    if (!walk.obstacle || std::pair(depth, i) >= walk.furthest) {
      walk.obstacle = &constraints[i];
      walk.furthest = {depth, i};
      if (walk.why && walk.obstacle->rule)
        *walk.why = walk.obstacle->rule->otherwise.render(walk.env);
    }
    return false;
  }
  if (++depth == levels.size())
    return walk.complete();

  const Level &next = levels[depth];
  walk.candidates.resize(levels.size());
  if (next.readsOpen || walk.candidates[depth].is_null())
    walk.candidates[depth] = next.parameter->candidates(walk.env, walk.widely);
  for (const Json &value : walk.candidates[depth]) {
    walk.env.borrow(next.parameter->slot, value);
    if (descend(depth, walk))
      return true;
  }
  return false;
}

bool Completion::hasLastResort() const {
  return std::ranges::any_of(
      levels, [](const Level &level) { return level.parameter && level.parameter->lastResort; });
}

const Constraint *Completion::obstacle(Env &env, std::string *why) const {
  Walk walk{env, [] { return true; }, why};
  Walk wider{.env = env, .complete = walk.complete, .widely = true};
  const Constraint *found =
      descend(0, walk) || (hasLastResort() && descend(0, wider)) ? nullptr : walk.obstacle;
  for (size_t depth = 1; depth < levels.size(); ++depth)
    env.set(levels[depth].parameter->slot, nullptr);
  return found;
}

uint64_t Completion::choose(Env &env, const Estimator &estimator) const {
  std::vector<Json> best(levels.size());
  double bestMs = NAN;
  uint64_t looked = 0;
  Walk walk{env, [&] {
              ++looked;
              double ms = estimator && levels.size() > 1 ? estimator(env).timeMs : 0;
              if (std::isnan(bestMs) || ms < bestMs) {
                bestMs = ms;
                for (size_t depth = 1; depth < levels.size(); ++depth)
                  best[depth] = env[levels[depth].parameter->slot];
              }
              return !estimator;
            }};
  descend(0, walk);
  if (looked == 0 && hasLastResort()) {
    Walk wider{.env = env, .complete = walk.complete, .widely = true};
    descend(0, wider);
  }
  for (size_t depth = 1; depth < levels.size(); ++depth)
    env.set(levels[depth].parameter->slot, std::move(best[depth]));
  return looked;
}

} // namespace lh
