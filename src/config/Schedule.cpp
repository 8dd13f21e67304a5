#include "config/Schedule.h"

#include "config/Shipped.h"

#include <algorithm>

namespace lh {

static std::vector<std::string> namesOf(const std::vector<Node> &stages) {
  std::vector<std::string> names;
  names.reserve(stages.size());
  for (const Node &stage : stages)
    names.push_back(stage.require("name").asString());
  return names;
}

/// A stage replaces its namesake, or goes `after` or `before` another, or else comes last. Once the
/// stages are `complete` nothing can follow them, so a new name alone is taken for a misspelt one.
static void mergeStages(std::vector<Node> &merged, const Node &added, bool complete) {
  std::set<std::string> seen;
  for (const Node &stage : added.asList()) {
    const Node &name = stage.require("name");
    if (!seen.insert(name.asString()).second)
      name.fail("two stages are named '", name.text, "'; rename one");
    std::vector<std::string> names = namesOf(merged);
    size_t at = std::ranges::find(names, name.text) - names.begin();
    const Node *after = stage.find("after"), *before = stage.find("before");
    if (after && before)
      before->fail("a stage goes either 'after' or 'before' another; keep one of the two");
    if (at < merged.size())
      merged.erase(merged.begin() + at);
    else if (complete && !after && !before)
      name.fail("there is no stage '", name.text, "' to replace; ", suggest(name.text, names),
                " To add a stage, say 'after: STAGE'");

    if (const Node *neighbour = after ? after : before) {
      names = namesOf(merged);
      at = std::ranges::find(names, neighbour->asString()) - names.begin();
      if (at == names.size())
        neighbour->fail("unknown stage '", neighbour->text, "'; ", suggest(neighbour->text, names));
      at += after != nullptr;
    }
    merged.insert(merged.begin() + at, stage);
  }
}

/// `k_tile: 64` over a full declaration changes only the default.
static void spellOutDefaults(Node &file) {
  if (!file.find("params"))
    return;
  for (Node::Entry &entry : file.entry("params", file.place).entries)
    if (entry.value.isScalar() || entry.value.isList())
      entry.value = {Node::Kind::Map, entry.place, "", {}, {{"default", entry.place, entry.value}}};
}

Schedule::Schedule(const Node &reference)
    : name(reference.asString()), path(locate("schedule", reference)) {
  // The name is part of a point's id, which another case of letters must not change.
  if (isShipped("schedule", name))
    name = lowercase(name);
  Node merged;
  std::vector<Node> stageNodes;
  for (Node &file : loadChain("schedule", reference, "extends")) {
    file.allowKeys("a schedule", {"version", "extends", "target", "params", "let", "rules",
                                  "variants", "stages"});
    if (const Node *added = file.find("stages"))
      mergeStages(stageNodes, *added, std::ranges::any_of(stageNodes, [](const Node &stage) {
                    return stage.find("translate");
                  }));
    spellOutDefaults(file);
    std::erase_if(file.entries, [](const Node::Entry &entry) { return entry.value.isNull(); });
    merged.overlay(file);
  }
  target = merged.require("target");
  if (stageNodes.empty())
    merged.fail("the schedule has no stages; list them, or say 'extends: xegpu'");

  auto section = [&](const char *key) { return merged.entry(key, merged.place).asMap(); };
  for (const Node::Entry &entry : section("params"))
    scope.addSlot(entry.key, entry.place);
  for (const Node::Entry &entry : section("let"))
    scope.define(entry.key, entry.place, entry.value);
  for (const Node::Entry &entry : section("let"))
    scope.lookUp(entry.key); // reports a fault even where nothing uses the name
  for (const Node::Entry &entry : section("params"))
    parameters.emplace_back(entry, slot::FirstParam + int(parameters.size()), scope);
  orderParameters();

  for (const auto &[key, place, rule] : section("rules")) {
    if (rule.isNull()) // removes an inherited rule
      continue;
    rule.allowKeys("a rule", {"holds", "else"});
    const Node &holds = rule.require("holds"), *otherwise = rule.find("else");
    rules.push_back(
        {key, Expression(holds, scope),
         Template(otherwise ? *otherwise : scalarNode("needs " + holds.text, place), scope)});
  }
  for (const Node &stage : stageNodes)
    parseStage(stage);
  setVariants(merged.entry("variants", merged.place));
}

void Schedule::setVariants(const Node &list) {
  variants.clear();
  for (const Node &node : list.asList()) {
    node.allowKeys("a variant", {"name", "when", "params", "help"});
    const Node &given = node.require("name");
    if (std::ranges::count(variants, given.asString(), &Variant::name))
      given.fail("two variants are named '", given.text, "'; rename one");
    Variant &variant = variants.emplace_back(Variant{given.text, parseWhen(node)});
    if (variant.when && std::ranges::any_of(variant.when->inputs(),
                                            [](int input) { return input >= slot::FirstParam; }))
      badInput(variant.when->where(), "a variant is chosen by the workload, not by parameters");
    if (const Node *params = node.find("params"))
      for (const auto &[key, place, value] : params->asMap()) {
        const Parameter &parameter = requireParameter(key, place);
        variant.params[parameter.slot] = parameter.parse(value);
      }
  }
  if (variants.empty() || variants.back().when || variants.back().name != "general")
    variants.push_back({"general"});
}

void Schedule::orderParameters() {
  std::set<int> placed;
  while (resolutionOrder.size() < parameters.size()) {
    auto waiting = [&](const Parameter &parameter) { return !placed.contains(parameter.slot); };
    auto next = std::ranges::find_if(parameters, [&](const Parameter &parameter) {
      return waiting(parameter) && std::ranges::all_of(parameter.inputs(), [&](int input) {
               return input < slot::FirstParam || placed.contains(input);
             });
    });
    if (next == parameters.end()) {
      const Parameter &stuck = *std::ranges::find_if(parameters, waiting);
      badInput(stuck.place, "the default of '", stuck.name, "' depends on defaults in a circle");
    }
    placed.insert(next->slot);
    resolutionOrder.push_back(next - parameters.begin());
  }
}

std::optional<Expression> Schedule::parseWhen(const Node &node) {
  const Node *when = node.find("when");
  return when ? std::optional(Expression(*when, scope)) : std::nullopt;
}

/// Adds the steps under the keys of `node`, in the order in which they are written.
void Schedule::parseSteps(const Node &node, std::vector<StepSource> &steps) {
  auto add = [&](Step::Kind kind, const Node &text, const Node &options) {
    const Node *within = options.find("within");
    steps.push_back({{kind, "", within ? within->asString() : "", text.place},
                     Template(text, scope),
                     parseWhen(options)});
  };
  for (const auto &[key, place, value] : node.entries) {
    if (key == "transform" && !value.isNull())
      add(Step::Kind::Transform, value, Node());
    if (key != "passes" && key != "steps")
      continue;
    for (const Node &step : value.asList()) {
      if (step.find("transform")) {
        step.allowKeys("a transform step", {"transform", "when"});
        add(Step::Kind::Transform, step.require("transform"), step);
      } else if (step.isMap()) {
        step.allowKeys("a step", {"pass", "within", "when", "transform"});
        add(Step::Kind::Pass, step.require("pass"), step);
      } else {
        add(Step::Kind::Pass, step, Node());
      }
    }
  }
}

void Schedule::parseStage(const Node &node) {
  node.allowKeys("a stage", {"name", "after", "before", "when", "transform", "passes", "steps",
                             "translate", "help"});
  const Node &stageName = node.require("name");
  auto allowed = [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_'; };
  if (stageName.text.empty() || !std::ranges::all_of(stageName.text, allowed))
    stageName.fail("a stage's name is made of letters, digits, '-' and '_'");
  StageSource source{{stageName.text, stageName.place}, {}, parseWhen(node)};
  parseSteps(node, source.steps);
  if (const Node *translate = node.find("translate"))
    source.stage.translate = translate->asString();
  auto translates = [](const StageSource &earlier) { return !earlier.stage.translate.empty(); };
  if (auto exit = std::ranges::find_if(stages, translates);
      exit != stages.end() && !source.steps.empty())
    stageName.fail("stage '", stageName.text,
                   "' has passes or transforms, but the IR is no MLIR "
                   "after stage '",
                   exit->stage.name, "'; move it before that one");
  stages.push_back(std::move(source));
}

const Parameter *Schedule::findParameter(std::string_view wanted) const {
  auto found = std::ranges::find(parameters, wanted, &Parameter::name);
  return found == parameters.end() ? nullptr : &*found;
}

const Parameter &Schedule::requireParameter(const std::string &wanted, const Place &place) const {
  if (const Parameter *parameter = findParameter(wanted))
    return *parameter;
  std::vector<std::string> known;
  known.reserve(parameters.size());
  for (const Parameter &parameter : parameters)
    known.push_back(parameter.name);
  badInput(place, "schedule '", name, "' has no parameter '", wanted, "'; ",
           suggest(wanted, known));
}

std::vector<Stage> Schedule::stagesFor(const Env &env) const {
  std::vector<Stage> result;
  for (const StageSource &source : stages) {
    Stage &stage = result.emplace_back(source.stage);
    if (source.when && !source.when->holds(env)) {
      stage.translate.clear();
      continue;
    }
    for (const StepSource &step : source.steps)
      if (!step.when || step.when->holds(env))
        stage.steps.emplace_back(step.step).text = step.text.render(env);
  }
  return result;
}

std::vector<std::string> Schedule::stageNames() const {
  std::vector<std::string> names;
  names.reserve(stages.size());
  for (const StageSource &source : stages)
    names.push_back(source.stage.name);
  return names;
}

} // namespace lh
