// A value comes from the last of these that names it: the workload file, the config's own keys,
// the grid, the case, the command line.

#include "config/Config.h"

#include "config/Shipped.h"
#include "config/ShippedTargets.h"
#include "config/WorkloadKeys.h"
#include "config/Yaml.h"

#include <algorithm>

namespace lh {
namespace {

const Node &section(const Node &node, std::string_view key) {
  static const Node none;
  const Node *found = node.find(key);
  return found ? *found : none;
}

/// Rewrites the shorter spellings, so that overrides and the reader meet one form.
void normalize(Node &layer) {
  if (Node workload = section(layer, "workload"); workload.isScalar()) {
    layer.erase("workload");
    layer.entry("workload", workload.place).entry("use", workload.place) = workload;
  }
  for (Node *owner : {&layer, layer.find("workload") ? &layer.entry("workload", {}) : nullptr})
    if (const Node *found = owner ? owner->find("specialize") : nullptr) {
      Node value = *found;
      owner->erase("specialize");
      layer.entry("params", value.place).entry("specialize", value.place) = value;
    }
  if (!section(layer, "sweep").find("grid"))
    return;
  Node &grid = layer.entry("sweep", layer.place).entry("grid", layer.place);
  Node flat{Node::Kind::Map, grid.place};
  auto add = [&](const std::string &key, const Node::Entry &axis) {
    if (flat.find(key))
      badInput(axis.place, "axis '", key, "' is given twice; keep one of the two");
    flat.entry(key, axis.place) = axis.value;
  };
  for (const Node::Entry &axis : grid.asMap()) {
    if (axis.key != "workload" && axis.key != "params")
      add(axis.key.starts_with("params.") ? axis.key.substr(7) : axis.key, axis);
    else
      for (const Node::Entry &inner : axis.value.asMap())
        add((axis.key == "workload" ? "workload." : "") + inner.key, inner);
  }
  grid = flat;
}

Search parseSearch(const Node &node) {
  Search search;
  if (!node.isScalar())
    node.allowKeys("search", {"strategy", "budget", "seed"});
  if (const Node *strategy = node.isScalar() ? &node : node.find("strategy"))
    search.strategy =
        Search::Strategy(strategy->asChoice("strategy", {"exhaustive", "random", "model"}));
  if (const Node *budget = node.find("budget"))
    search.budget = budget->asInt(1);
  else if (search.strategy != Search::Strategy::Exhaustive)
    search.budget = 100;
  if (const Node *seed = node.find("seed"))
    search.seed = seed->asInt(0);
  return search;
}

MeasureOptions parseMeasure(const Node &node) {
  node.allowKeys("measure", {"timeout_s", "cache", "min_samples", "max_samples", "max_time_s"});
  MeasureOptions options;
  for (auto [key, seconds] :
       {std::pair{"timeout_s", &options.timeoutSeconds}, {"max_time_s", &options.maxTimeSeconds}})
    if (const Node *given = node.find(key)) {
      *seconds = given->asNumber();
      if (*seconds <= 0)
        given->fail(key, " must be above 0 seconds");
    }
  if (const Node *cache = node.find("cache"))
    options.coldCache = cache->asChoice("cache policy", {"cold", "warm"}) == 0;
  if (const Node *least = node.find("min_samples"))
    options.minSamples = least->asInt(3, 1'000'000);
  options.maxSamples = std::max(options.maxSamples, options.minSamples);
  if (const Node *most = node.find("max_samples"))
    options.maxSamples = most->asInt(options.minSamples, 1'000'000);
  return options;
}

class CaseReader {
public:
  CaseReader(const Node &top, const std::vector<Node> &pins) : top(top), pins(pins) {}

  Case read(const Node &own, const std::string &name) {
    Node sweep = section(top, "sweep");
    if (const Node *ownSweep = own.find("sweep"))
      sweep.overlay(*ownSweep);
    sweep.allowKeys("sweep", {"grid", "where", "search"});

    Node named = scalarNode("xegpu", top.place);
    for (const Node *given :
         {top.find("schedule"), section(sweep, "grid").find("schedule"), own.find("schedule")})
      if (given)
        named = *given;
    if (named.asList().empty())
      named.fail("no schedule is named; give one, such as xegpu");

    Case result{name, {}, parseSearch(section(sweep, "search"))};
    std::set<std::string> seen;
    for (const Node &reference : named.asList())
      if (std::shared_ptr<Schedule> schedule = load(reference); seen.insert(schedule->name).second)
        result.grids.push_back(readGrid(own, sweep, schedule));
    return result;
  }

private:
  std::shared_ptr<Schedule> load(const Node &reference) {
    std::shared_ptr<Schedule> &schedule = schedules[reference.asString()];
    if (!schedule) {
      schedule = std::make_shared<Schedule>(reference);
      if (const Node *variants = top.find("variants"))
        schedule->setVariants(*variants);
    }
    if (target.empty())
      target = schedule->target.asString();
    if (schedule->target.asString() != target)
      reference.fail("this schedule is for target '", schedule->target.text, "', and another for '",
                     target, "'; a config runs on one device");
    return schedule;
  }

  /// A parameter set to `auto` is null: it undoes what came before.
  static void addParameters(const Node &map, const std::string &prefix, const Schedule &schedule,
                            Patch &patch) {
    for (const auto &[key, place, value] : map.asMap()) {
      if (value.isMap() && prefix.empty() && !schedule.findParameter(key)) {
        addParameters(value, key + '.', schedule, patch);
        continue;
      }
      const Parameter &parameter = schedule.requireParameter(prefix + key, place);
      patch[parameter.slot] =
          value.isNull() || value.text == "auto" ? Json() : parameter.parse(value);
    }
  }

  /// The workloads that a grid's points may have, and what is named for them.
  struct Workloads {
    Node use;
    /// Of the layer that names it, or a user's file.
    size_t layer = 0;
    bool onAxis = false;
    std::vector<WorkloadChoice> choices;

    const WorkloadChoice &choiceTaking(const std::string &key) const {
      auto found = std::ranges::find_if(
          choices, [&](const WorkloadChoice &each) { return each.takes(key); });
      return found == choices.end() ? choices.front() : *found;
    }
  };

  Workloads findWorkloads(const std::vector<const Node *> &layers, const Node &sweep) const {
    Workloads found{scalarNode("matmul", top.place)};
    WorkloadChoice named;
    for (size_t i = 0; i < layers.size(); ++i) {
      const Node &keys = section(*layers[i], "workload");
      if (const Node *use = keys.find("use"))
        found = {*use, i};
      else if (keys.find("mlir") && WorkloadFile::of(found.use))
        found = {scalarNode("matmul", top.place), i};
      named.adopt(keys);
    }
    const Node *axis = section(sweep, "grid").find("workload.use");
    found.onAxis = axis && found.layer == 0 && !axis->asList().empty();
    for (const Node &use : found.onAxis ? axis->asList() : std::vector{found.use})
      found.choices.push_back({WorkloadFile::of(use), named.entry, named.reference});
    return found;
  }

  /// The keys of a workload that a later layer has replaced do not carry over to one that lacks
  /// them.
  static Patch workloadKeysOf(const Node &layer, bool isReplaced, const Workloads &workloads) {
    const Node &keys = section(layer, "workload");
    for (const auto &[key, place, value] : keys.asMap())
      if (const WorkloadChoice &choice = workloads.choiceTaking(key);
          !isReplaced && !choice.takes(key))
        badInput(place, "unknown key '", key, "' in a workload; ", suggest(key, choice.keys()));
    Patch patch;
    for (const WorkloadChoice &choice : workloads.choices) {
      Node taken = keysTakenBy(choice, keys);
      if (isReplaced && choice.file)
        taken.erase("mlir");
      overlay(patch, parseWorkloadKeys(taken, choice));
    }
    return patch;
  }

  Grid readGrid(const Node &own, const Node &sweep, const std::shared_ptr<Schedule> &schedule) {
    std::vector<const Node *> layers = {&top, &own};
    for (const Node &pin : pins)
      layers.push_back(&pin);
    Workloads workloads = findWorkloads(layers, sweep);
    const WorkloadChoice &first = workloads.choices.front();
    Patch early, late;
    for (size_t i = 0; i < layers.size(); ++i) {
      Patch &patch = i == 0 ? early : late;
      bool changesKind = first.file || section(*layers[i], "workload").find("use");
      overlay(patch, workloadKeysOf(*layers[i], i < workloads.layer && changesKind, workloads));
      addParameters(section(*layers[i], "params"), "", *schedule, patch);
    }

    Grid grid{schedule, loadWorkloadFile(workloads.use, first)};
    if (workloads.choices.size() == 1)
      grid.workloadFile = first.file;
    grid.place = top.place;
    for (const Node *layer : {&top, &own})
      if (const Node *workload = layer->find("workload"))
        grid.place = workload->place;
    overlay(grid.fixed, early);
    overlay(grid.fixed, late);
    if (const Json &refusal = member(grid.fixed[slot::Source], "refusal");
        refusal.is_string() && schedule->accepts != programKind)
      throw Error(ExitCode::BadInput, refusal);
    grid.fixed[slot::Schedule] = schedule->name;
    std::erase_if(grid.fixed, [](const auto &assignment) { return assignment.second.is_null(); });
    for (const Node::Entry &entry : section(sweep, "grid").asMap()) {
      if (entry.key == "schedule" || (entry.key == "workload.use" && workloads.layer > 0))
        continue;
      std::string key = entry.key.starts_with("workload.") ? split(entry.key, '.')[1] : entry.key;
      grid.axes.emplace_back(entry, *schedule, workloads.choiceTaking(key),
                             section(top, "workload"));
    }
    settleAxes(grid, late);

    Scope scope = schedule->scope;
    for (const WorkloadChoice &choice : workloads.choices)
      for (const WorkloadFile::Key &key :
           choice.file ? choice.file->keys : std::vector<WorkloadFile::Key>())
        scope.alias(key.name, key.slot);
    for (const Node &condition : section(sweep, "where").asList())
      grid.where.emplace_back(scalarNode(condition.asString(), condition.place), scope);
    return grid;
  }

  /// Leaves each slot to one owner: a later layer, or else the narrowest axis that sets it.
  static void settleAxes(Grid &grid, const Patch &late) {
    std::set<int> taken;
    for (const auto &assignment : late)
      taken.insert(assignment.first);
    std::multimap<size_t, Axis *> byWidth;
    for (Axis &axis : grid.axes)
      byWidth.emplace(axis.slots().size(), &axis);
    for (auto [width, axis] : byWidth) {
      axis->yield(taken);
      taken.merge(axis->slots());
    }
    for (Axis &axis : std::exchange(grid.axes, {}))
      if (!axis.slots().empty()) {
        auto at = axis.isWorkload() ? grid.axes.begin() + grid.workloadAxes++ : grid.axes.end();
        grid.axes.insert(at, std::move(axis));
      }
  }

  const Node &top;
  const std::vector<Node> &pins;
  std::map<std::string, std::shared_ptr<Schedule>> schedules;
  std::string target;
};

void requireCountable(const std::vector<Case> &cases, const Place &place) {
  double total = 0;
  for (const Case &each : cases)
    for (const Grid &grid : each.grids) {
      double points = 1;
      for (const Axis &axis : grid.axes)
        points *= static_cast<double>(axis.size());
      total += points;
    }
  if (total > 0x1p62)
    badInput(place, "the grid has ", total, " points, past the limit of 2^62; shorten an axis");
}

} // namespace

Config::Config(const std::string &name, const std::vector<Override> &overrides,
               const std::string &onlyCase) {
  std::error_code ignored;
  path = fs::is_regular_file(name, ignored) ? fs::path(name)
                                            : locate("config", scalarNode(name, {"CONFIG"}));
  Node top = loadYaml(path);
  takeVersion(top, "config");
  normalize(top);

  std::vector<Node> pins;
  for (const Override &override : overrides) {
    override.setIn(override.pins() ? pins.emplace_back() : top);
    normalize(top);
    if (override.path[0] == "schedule")
      Override("sweep.grid.schedule=null").eraseFrom(top);
    if (override.path == std::vector<std::string>{"params"} ||
        override.path == std::vector<std::string>{"workload"})
      pins.emplace_back().entry(override.path[0], top.place) = section(top, override.path[0]);
  }
  top.allowKeys("a config", {"version", "workload", "schedule", "device", "arch", "params", "sweep",
                             "measure", "baselines", "variants", "cases"});

  json = {{"version", 1}};
  json.update(top.toJson());
  for (const Node &pin : pins)
    json.merge_patch(pin.toJson());
  device = top.find("device") ? *top.find("device") : scalarNode("auto", top.place);
  if (const Node *given = top.find("arch"))
    arch = *given;
  measure = parseMeasure(section(top, "measure"));
  for (const Node &baseline : section(top, "baselines").asList()) {
    std::vector<std::string> known = shippedBaselines();
    baselines.push_back(known[baseline.asChoice("baseline", known)]);
  }

  CaseReader reader(top, pins);
  std::vector<std::string> names;
  for (Node &own : section(top, "cases").asList()) {
    normalize(own);
    own.allowKeys("a case", {"name", "workload", "schedule", "params", "sweep"});
    for (const Override &override : overrides)
      if (!override.pins())
        override.eraseFrom(own);
    const Node *given = own.find("name");
    std::string caseName = given ? given->asString() : cat("case-", names.size() + 1);
    if (std::ranges::count(names, caseName))
      (given ? *given : own).fail("two cases are named '", caseName, "'; rename one");
    names.push_back(caseName);
    if (onlyCase.empty() || onlyCase == caseName)
      cases.push_back(reader.read(own, caseName));
  }
  if (cases.empty() && !onlyCase.empty())
    badInput({"--case"}, "the config has no case '", onlyCase, "'; ", suggest(onlyCase, names));
  if (cases.empty())
    cases.push_back(reader.read(Node(), ""));
  requireCountable(cases, top.find("sweep") ? top.find("sweep")->place : top.place);
}

} // namespace lh
