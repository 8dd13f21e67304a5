#include "sweep/Space.h"

#include "config/WorkloadSlots.h"
#include "worker/Interrupt.h"
#include "workload/Forms.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace lh {

static bool intersects(const std::set<int> &x, const std::set<int> &y) {
  return std::ranges::any_of(x, [&](int slot) { return y.contains(slot); });
}

Space::Space(const Case &owner, const Grid &grid, Model given)
    : owner(owner), grid(grid), model(std::move(given)),
      estimator(model.estimatorOf(*grid.schedule)), env(grid.schedule->scope.slotCount()),
      indices(grid.axes.size()), pointsBelow(grid.axes.size() + 1, 1), checks(grid.axes.size() + 1),
      tallies(grid.axes.size() + 1), matters(grid.axes.size()) {
  env.borrow(grid.fixed);
  env.borrow(slot::Arch, model.arch);
  env.borrow(slot::Kernel, plainOperands());
  for (size_t axis = grid.axes.size(); axis-- > 0;) {
    pointsBelow[axis] = pointsBelow[axis + 1] * grid.axes[axis].size();
    set(axis, 0);
  }
  for (size_t index : grid.schedule->resolutionOrder)
    if (const Parameter &parameter = grid.schedule->parameters[index];
        env[parameter.slot].is_null())
      open.push_back(&parameter);
    else
      pinsProduct |= !parameter.shared;
  if (grid.workloadFile)
    for (const Rule &rule : grid.workloadFile->rules)
      rules.push_back(&rule);
  for (const Rule &rule : grid.schedule->rules)
    rules.push_back(&rule);
  planChecks();
}

void Space::planChecks() {
  std::vector<Constraint> all;
  all.reserve(grid.where.size() + rules.size());
  for (const Expression &where : grid.where)
    all.push_back({&where, nullptr});
  for (const Rule *rule : rules)
    all.push_back({&rule->holds, rule});

  // The open parameters that a constraint reads, with those that their defaults read.
  auto openInputsOf = [&](const Constraint &constraint) {
    std::set<int> inputs = constraint.holds->inputs(), found;
    for (const auto &parameter : std::views::reverse(open))
      if (inputs.contains(parameter->slot)) {
        found.insert(parameter->slot);
        inputs.merge(parameter->inputs());
      }
    return found;
  };
  // Constraints that share open parameters are one check: are there values that satisfy them all?
  std::vector<std::set<int>> groups;
  std::vector<Constraint> undecided;
  for (const Constraint &constraint : all) {
    std::set<int> slots = openInputsOf(constraint);
    if (slots.empty()) {
      addCheck({}, {constraint});
      continue;
    }
    undecided.push_back(constraint);
    std::erase_if(groups, [&](std::set<int> &group) {
      return intersects(group, slots) && (slots.merge(group), true);
    });
    groups.push_back(slots);
  }
  for (const std::set<int> &group : groups) {
    std::vector<const Parameter *> parameters;
    std::vector<Constraint> constraints;
    std::ranges::copy_if(open, back_inserter(parameters),
                         [&](auto *parameter) { return group.contains(parameter->slot); });
    std::ranges::copy_if(undecided, back_inserter(constraints),
                         [&](auto &each) { return intersects(openInputsOf(each), group); });
    addCheck(parameters, constraints);
  }
  defaults.emplace(open, undecided);

  // What lies under a depth depends only on the earlier axes that deeper checks read.
  std::set<size_t> read;
  for (size_t depth = grid.axes.size(); depth-- > 0;) {
    for (const Check &check : checks[depth + 1])
      read.insert(check.memo.axes.begin(), check.memo.axes.end());
    matters[depth] = read.erase(depth);
    tallies[depth] = {{read.begin(), read.end()}, read.size() < depth || pointsBelow[depth] > 256};
  }
}

void Space::addCheck(const std::vector<const Parameter *> &parameters,
                     const std::vector<Constraint> &constraints) {
  std::set<int> inputs;
  for (const Constraint &constraint : constraints)
    inputs.merge(constraint.holds->inputs());
  for (const Parameter *parameter : parameters)
    inputs.merge(parameter->inputs());
  Check check{Completion(parameters, constraints)};
  check.ofProduct =
      !parameters.empty() || std::ranges::any_of(grid.schedule->rules, [&](const Rule &rule) {
        return &rule == constraints.front().rule;
      });
  if (check.ofProduct)
    inputs.insert(slot::Source);
  size_t depth = 0;
  for (size_t axis = 0; axis < grid.axes.size(); ++axis)
    if (intersects(grid.axes[axis].slots(), inputs)) {
      check.memo.axes.push_back(axis);
      depth = axis + 1;
    }
  check.memo.useful = !parameters.empty() || check.memo.axes.size() < depth;
  checks[depth].push_back(std::move(check));
}

template <typename T, typename Compute>
T Space::remembered(Memo<T> &memo, Compute compute) {
  if (!memo.useful)
    return compute();
  uint64_t key = 0;
  for (size_t axis : memo.axes)
    key = key * grid.axes[axis].size() + indices[axis];
  if (auto found = memo.known.find(key); found != memo.known.end())
    return found->second;
  constexpr size_t mostKnown = 1 << 12;
  T result = compute();
  if (memo.known.size() == mostKnown)
    memo.known.clear();
  memo.known[key] = result;
  return result;
}

void Space::set(size_t axis, uint64_t index) {
  indices[axis] = index;
  grid.axes[axis].apply(index, env);
}

bool Space::isOneProduct() const {
  const Json &source = env[slot::Source];
  if (grid.schedule->accepts == programKind)
    return !source.contains("use");
  return grid.schedule->accepts == "contraction" && member(source, "is_kernel") != true &&
         (!source.is_object() || (pinsProduct && source.value("is_product", false)));
}

size_t Space::outcomeAt(size_t depth) {
  for (Check &check : checks[depth]) {
    if (check.ofProduct && !isOneProduct())
      continue;
    size_t outcome = remembered(check.memo, [&]() -> size_t {
      const Constraint *obstacle = check.completion.obstacle(env);
      if (!obstacle)
        return legal;
      return obstacle->rule ? firstRule + (std::ranges::find(rules, obstacle->rule) - rules.begin())
                            : filtered;
    });
    if (outcome != legal)
      return outcome;
  }
  return legal;
}

size_t Space::enter(const Indices &prefix) {
  size_t outcome = outcomeAt(0);
  for (size_t axis = 0; axis < prefix.size() && outcome == legal; ++axis) {
    set(axis, prefix[axis]);
    outcome = outcomeAt(axis + 1);
  }
  return outcome;
}

Space::Tally Space::tally(size_t depth) {
  return remembered(tallies[depth], [&] {
    Tally sum(firstRule + rules.size());
    if (depth == grid.axes.size()) {
      ++sum[legal];
      return sum;
    }
    uint64_t size = grid.axes[depth].size(), weight = matters[depth] ? 1 : size;
    for (uint64_t index = 0; index < size; index += weight) {
      throwIfInterrupted();
      set(depth, index);
      if (size_t outcome = outcomeAt(depth + 1);
          outcome != legal || depth + 1 == grid.axes.size()) {
        sum[outcome] += weight * pointsBelow[depth + 1];
        continue;
      }
      Tally below = tally(depth + 1);
      for (size_t i = 0; i < sum.size(); ++i)
        sum[i] += weight * below[i];
    }
    return sum;
  });
}

GridCounts Space::count(const Indices &prefix) {
  Tally sum(firstRule + rules.size());
  if (size_t outcome = enter(prefix); outcome != legal)
    sum[outcome] = pointsBelow[prefix.size()];
  else
    sum = tally(prefix.size());
  GridCounts counts{pointsBelow[prefix.size()], sum[filtered]};
  for (size_t i = firstRule; i < sum.size(); ++i)
    if (sum[i] > 0)
      counts.illegalByRule[rules[i - firstRule]->name] += sum[i];
  return counts;
}

void Space::walkFrom(size_t depth, uint64_t &rank, uint64_t &wanted, const Visitor &visit) {
  if (depth == grid.axes.size()) {
    if (rank++ == wanted)
      wanted = visit(wanted, indices);
    return;
  }
  for (uint64_t index = 0, size = grid.axes[depth].size(); index < size && wanted != UINT64_MAX;
       ++index) {
    set(depth, index);
    if (outcomeAt(depth + 1) != legal)
      continue;
    uint64_t below = depth + 1 == grid.axes.size() ? 1 : tally(depth + 1)[legal];
    if (below == 0 && !matters[depth])
      return;
    if (rank + below > wanted) {
      walkFrom(depth + 1, rank, wanted, visit);
    } else {
      // Under an axis that nothing reads, every value has as many legal points.
      uint64_t passed = matters[depth] ? 1 : std::min((wanted - rank) / below, size - index);
      rank += passed * below;
      index += passed - 1;
    }
  }
}

void Space::walk(const Indices &prefix, uint64_t first, const Visitor &visit) {
  if (uint64_t rank = 0; enter(prefix) == legal)
    walkFrom(prefix.size(), rank, first, visit);
}

Indices Space::legalAt(const Indices &prefix, uint64_t rank) {
  Indices found;
  walk(prefix, rank, [&](uint64_t, const Indices &point) {
    found = point;
    return UINT64_MAX;
  });
  return found;
}

std::vector<Indices> Space::neighbours(const Indices &point, size_t fixed) {
  std::vector<Indices> found;
  for (size_t axis = fixed; axis < point.size(); ++axis)
    for (int step : {-1, 1, -2, 2}) {
      Indices near = point;
      near[axis] += step;
      if (near[axis] < grid.axes[axis].size() && enter(near) == legal)
        found.push_back(near);
    }
  return found;
}

std::string Space::explainFirst() {
  for (size_t axis = 0; axis < indices.size(); ++axis)
    set(axis, 0);
  std::string why;
  for (const std::vector<Check> &atDepth : checks)
    for (const Check &check : atDepth)
      if (const Constraint *obstacle =
              check.ofProduct && !isOneProduct() ? nullptr : check.completion.obstacle(env, &why))
        return obstacle->rule ? cat("rule '", obstacle->rule->name, "' (",
                                    obstacle->holds->where().str(), "): ", why)
                              : cat("the 'where' at ", obstacle->holds->where().str(), " is false");
  return why;
}

Json Space::namedParameters() const {
  Json named = Json::object();
  for (const Parameter &parameter : grid.schedule->parameters)
    if (!std::ranges::count(open, &parameter))
      named[parameter.name] = env[parameter.slot];
  for (const Parameter &parameter : grid.schedule->otherParameters)
    if (!env[parameter.slot].is_null())
      named[parameter.name] = env[parameter.slot];
  return named;
}

std::string Space::idOf(const Indices &point) {
  enter(Indices(point));
  return hashJson({{"case", owner.name},
                   {"workload", identityOf(workloadOf(env))},
                   {"schedule", grid.schedule->name},
                   {"params", namedParameters()}})
      .substr(0, 16);
}

double Space::estimateMs(const Indices &point, uint64_t &effort) {
  ++effort;
  if (!estimator)
    return HUGE_VAL;
  for (size_t axis = 0; axis < point.size(); ++axis)
    set(axis, point[axis]);
  if (!isOneProduct()) {
    constexpr uint64_t effortOfPlanning = 1000;
    effort += effortOfPlanning;
    return optionalMember<double>(resolve(point).description.estimate, "time_ms")
        .value_or(HUGE_VAL);
  }
  effort += defaults->choose(env, estimator);
  double ms = estimator(env).timeMs;
  return std::isnan(ms) ? HUGE_VAL : ms;
}

/// The flags that set the keys of `axis` to their present values.
static void select(const Axis &axis, const Env &env, const Point &point, const Json &named,
                   std::vector<std::string> &flags) {
  const Workload &workload = point.description.workload;
  auto add = [&](const std::string &path, const Json &value) {
    flags.insert(flags.end(), {"--set", cat(path, '=', compactJson(value))});
  };
  if (!axis.isWorkload()) {
    const std::string &name = point.schedule->findParameter(axis.name)->name;
    return add("params." + name, named[name]);
  }
  for (int index : axis.slots()) {
    std::string key = keyOfSlot(index);
    if (index == slot::Source && workload.keys.contains("use"))
      add("workload.use", workload.source.value("file", workload.keys["use"]));
    else if (index == slot::Source && workload.source.is_null())
      add("workload.use", "matmul");
    else if (index == slot::Source)
      add("workload.mlir", workload.source["file"]);
    else if (index == slot::Batch && workload.matmul)
      add("workload.batch", orNull(workload.matmul->batch));
    else if (index != slot::Batched &&
             (workload.keys.contains(key) || (workload.matmul && index < slot::Source)))
      add("workload." + key, env[index]);
  }
}

void Space::describeParts(Point &point, const Json &named) const {
  const Parts &parts = point.parts;
  bundle::Description &description = point.description;
  if (owner.grids.size() > 1)
    description.shown.emplace_back("schedule");
  const Schedule *ofRoot = grid.schedule.get();
  description.params = Json::object();
  if (parts.obstacle.empty() && !parts.all.empty()) {
    description.kernels = parts.kernels;
    description.params = parts.kernels[parts.cut->root]["params"];
    description.variant = parts.focused().variant;
    ofRoot = parts.focused().schedule;
  }
  for (const auto &[name, value] : named.items())
    if (!description.params.contains(name))
      description.params[name] = value;
  for (const auto &[name, value] : description.params.items())
    if (const Parameter *parameter = ofRoot->findParameter(name);
        named.contains(name) || parameter->shown)
      description.shown.push_back(name);
  if (parts.estimate && std::isfinite(parts.estimate->timeMs))
    description.estimate = {{"time_ms", parts.estimate->timeMs},
                            {"arch", model.arch["name"]},
                            {"bound", parts.estimate->bound}};
  description.peak = model.peak(description.workload);
}

/// Whether the grid's `where` may bear on the open parameters, since they are those of one kernel.
static bool isSinglePart(const Workload &workload, const Schedule &schedule) {
  bool hasTuned = schedule.variants.front().name.empty();
  return workload.isPlainMatmul() && workload.dynamic().empty() &&
         !workload.keys.contains("constant") && schedule.accepts == "contraction" && !hasTuned;
}

Point Space::resolve(const Indices &point) {
  const Schedule &schedule = *grid.schedule;
  Point result{{idOf(point), owner.name, schedule.name, workloadOf(env)}, &schedule};
  Workload &workload = result.description.workload;
  std::shared_ptr<const Cut> cut = completeWorkload(workload, grid.place);
  Json named = namedParameters();
  bool namesOthers = std::ranges::any_of(
      schedule.otherParameters, [&](const Parameter &other) { return named.contains(other.name); });
  Json given = named;
  if (isSinglePart(workload, schedule) && !namesOthers) {
    defaults->choose(env, estimator);
    for (const Parameter *parameter : open)
      given[parameter->name] = env[parameter->slot];
  }
  result.parts = planParts(schedule, workload, cut, given, model, grid.place);
  describeParts(result, named);

  if (owner.grids.size() > 1)
    result.selection = {"--set", "schedule=" + compactJson(schedule.name)};
  if (!owner.name.empty())
    result.selection.push_back("--case=" + owner.name);
  for (const Axis &axis : grid.axes)
    select(axis, env, result, named, result.selection);
  return result;
}

Point Space::restore(const bundle::Description &description) {
  const Schedule &schedule = *grid.schedule;
  Json given = namedParameters(), named = Json::object();
  // A record from an earlier release may lack a parameter, which then takes its default.
  for (const auto &[name, value] : description.params.items())
    if (given.contains(name) ||
        (isSinglePart(description.workload, schedule) && schedule.findParameter(name)))
      named[name] = value;
  Point point{description, &schedule};
  Workload &workload = point.description.workload;
  point.parts = planParts(schedule, workload, completeWorkload(workload, grid.place), named, model,
                          grid.place);
  return point;
}

} // namespace lh
