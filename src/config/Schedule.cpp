#include "config/Schedule.h"

#include "config/Shipped.h"
#include "config/WorkloadFile.h"
#include "config/Yaml.h"

#include <algorithm>
#include <ranges>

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

Rule parseRule(const Node::Entry &entry, Scope &scope) {
  entry.value.allowKeys("a rule", {"holds", "else"});
  const Node &holds = entry.value.require("holds"), *otherwise = entry.value.find("else");
  return {entry.key, Expression(holds, scope),
          Template(otherwise ? *otherwise : scalarNode("needs " + holds.text, entry.place), scope)};
}

/// It names the target's shipped schedule for each kind of kernel.
static fs::path shippedTargetFile(const Node &target) {
  std::vector<std::string> names = shippedNames("target");
  return locate("target", scalarNode(names[target.asChoice("target", names)], {"target"}));
}

/// `k_tile: 64` over a full declaration changes only the default.
static void spellOutDefaults(Node &file) {
  if (!file.find("params"))
    return;
  for (Node::Entry &entry : file.entry("params", file.place).entries)
    if (entry.value.isScalar() || entry.value.isList())
      entry.value = {Node::Kind::Map, entry.place, "", {}, {{"default", entry.place, entry.value}}};
}

static Variant variantOf(const std::string &name, std::optional<Expression> when, const Node &node,
                         const Schedule &schedule) {
  if (when &&
      std::ranges::any_of(when->inputs(), [](int input) { return input >= slot::FirstParam; }))
    badInput(when->where(), "a variant is chosen by the workload, not by parameters");
  Variant variant{name, std::move(when)};
  if (const Node *params = node.find("params"))
    for (const auto &[key, place, value] : params->asMap()) {
      const Parameter &parameter = schedule.requireParameter(key, place);
      variant.params[parameter.slot] = parameter.parse(value);
    }
  return variant;
}

static bool translates(const std::vector<Node> &stages) {
  return std::ranges::any_of(stages, [](const Node &stage) { return stage.find("translate"); });
}

/// Puts the stages between the first and the others of the target's own schedule for programs, and
/// lays the schedule over that one.
static void addEnding(Node &merged, std::vector<Node> &stages, const Node &shipped) {
  Node base = loadChain("schedule", shipped, "extends").back();
  std::vector<Node> ending = base.require("stages").items;
  if (!std::ranges::count(namesOf(stages), namesOf(ending).front()))
    stages.insert(stages.begin(), ending.front());
  for (Node &stage : std::span(ending).subspan(1)) {
    std::string &name = stage.entry("name", stage.place).text;
    while (std::ranges::count(namesOf(stages), name))
      name.insert(0, "final-");
    stages.push_back(stage);
  }
  base.overlay(merged);
  merged = base;
}

/// Gives each pass of `defaults` its option there, wherever a step does not set it.
static void addDefaultOptions(Node &steps, const Node &defaults) {
  for (Node &step : steps.items)
    addDefaultOptions(step, defaults);
  for (auto &[key, place, value] : steps.entries)
    if (key == "passes" || key == "steps" || key == "pass")
      addDefaultOptions(value, defaults);
  std::string spec = trim(steps.text);
  size_t brace = spec.find('{');
  const Node *option = defaults.find(trim(spec.substr(0, brace)));
  if (!option || spec.find(split(option->text, '=').front()) != std::string::npos)
    return;
  steps.text = brace == std::string::npos ? cat(spec, '{', option->text, '}')
                                          : spec.insert(brace + 1, option->text + ' ');
}

Schedule::Schedule(const Node &reference, bool withCompanions)
    : name(reference.asString()), path(locate("schedule", reference)) {
  // The name is part of a point's id, which another case of letters must not change.
  if (isShippedFile(path) && name.find('.') == std::string::npos)
    name = lowercase(name);
  Node merged;
  std::vector<Node> stageNodes;
  for (Node &file : loadChain("schedule", reference, "extends")) {
    file.allowKeys("a schedule", {"version", "extends", "target", "params", "let", "rules",
                                  "variants", "tuned", "stages", "accepts", "kernels"});
    if (const Node *added = file.find("stages"))
      mergeStages(stageNodes, *added, translates(stageNodes));
    spellOutDefaults(file);
    std::erase_if(file.entries, [](const Node::Entry &entry) { return entry.value.isNull(); });
    merged.overlay(file);
  }
  if (Node own = loadYaml(path); own.find("extends"))
    extended = own.require("extends");
  target = merged.require("target");
  Node shipped = loadYaml(shippedTargetFile(target));
  std::vector<std::string> kinds;
  for (const Node::Entry &entry : shipped.require("kernels").asMap())
    kinds.push_back(entry.key);
  if (const Node *kind = merged.find("accepts"))
    accepts = kinds[kind->asChoice("kind of kernel", kinds)];
  if (accepts == programKind && !translates(stageNodes))
    addEnding(merged, stageNodes, shipped.require("kernels").require(programKind));
  if (const Node *defaults = shipped.find("default_options"))
    for (Node &stage : stageNodes)
      addDefaultOptions(stage, *defaults);
  if (stageNodes.empty())
    merged.fail("the schedule has no stages; list them, or say 'extends: xegpu'");
  // Schedules that were written before there were other kinds may use the name for their own ends.
  if (accepts != "contraction")
    scope.alias("kernel", slot::Kernel);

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

  for (const Node::Entry &entry : section("rules"))
    if (!entry.value.isNull()) // which removes an inherited rule
      rules.push_back(parseRule(entry, scope));
  for (const Node &stage : stageNodes)
    parseStage(stage);
  // What is tuned stands first among the variants, without names: it adds no kernel of its own.
  for (const Node &node : merged.entry("tuned", merged.place).asList()) {
    node.allowKeys("an entry of 'tuned'", {"when", "params", "help"});
    variants.push_back(variantOf("", parseWhen(node), node, *this));
  }
  setVariants(merged.entry("variants", merged.place));

  if (!withCompanions || accepts == programKind)
    return;
  Node named = shipped.require("kernels");
  merged.entry("kernels", merged.place).allowKeys("kernels", kinds);
  for (const auto &[kind, place, value] : section("kernels"))
    if (!value.isNull() && !std::ranges::count(kinds, value.asString()))
      named.entry(kind, place) = value;
    else if (!value.isNull()) // a kind's name stands for the shipped schedule of that kind
      named.entry(kind, place) = shipped.require("kernels").require(value.text);
  loadCompanions(named);
}

void Schedule::loadCompanions(const Node &named) {
  for (const auto &[kind, place, reference] : named.entries) {
    if (kind == accepts)
      continue;
    auto companion = std::make_shared<const Schedule>(reference, /*withCompanions=*/false);
    if (lowercase(companion->target.text) != lowercase(target.text))
      reference.fail("this schedule is for target '", companion->target.text, "', not '",
                     target.text, "'");
    if (companion->accepts != kind && companion->accepts != "generic")
      reference.fail("this schedule takes kernels of the kind '", companion->accepts, "', not '",
                     kind, "'; give it 'accepts: ", kind, "'");
    companions[kind] = companion;
    for (const Parameter &parameter : companion->parameters) {
      addOtherParameter(cat(kind, '.', parameter.name), parameter);
      if (!findParameter(parameter.name))
        addOtherParameter(parameter.name, parameter);
    }
  }
}

void Schedule::addOtherParameter(const std::string &otherName, Parameter parameter) {
  parameter.name = otherName;
  parameter.slot = scope.addSlot(cat('(', otherName, ')'), parameter.place);
  if (!scope.lookUp(otherName))
    scope.alias(otherName, parameter.slot);
  otherParameters.push_back(std::move(parameter));
}

const Schedule &Schedule::forKind(const std::string &kind) const {
  if (kind == accepts)
    return *this;
  return companions.contains(kind) ? *companions.at(kind) : forKind("generic");
}

void Schedule::setVariants(const Node &list) {
  std::erase_if(variants, [](const Variant &variant) { return !variant.name.empty(); });
  for (const Node &node : list.asList()) {
    node.allowKeys("a variant", {"name", "when", "params", "help"});
    const Node &given = node.require("name");
    if (std::ranges::count(variants, given.asString(), &Variant::name))
      given.fail("two variants are named '", given.text, "'; rename one");
    if (given.text.empty())
      given.fail("a variant needs a name");
    variants.push_back(variantOf(given.text, parseWhen(node), node, *this));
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

/// `key` says what kind of step `value` is, and `options` holds the keys that go with it.
Schedule::StepSource Schedule::parseStep(const std::string &key, const Node &value,
                                         const Node &options) {
  Step step{.kind = Step::Kind::Transform, .place = value.place};
  Node text = value;
  std::vector<Template> arguments;
  if (key == "pass") {
    step.kind = Step::Kind::Pass;
    if (const Node *within = options.find("within"))
      step.within = within->asString();
  } else if (key == "transform_file") {
    fs::path file = locate("transform", value);
    text = scalarNode(readPayloadFile(file).text, {file, 1, 1});
    const Node *entry = options.find("entry");
    step = {.kind = Step::Kind::TransformFile,
            .place = text.place,
            .entry = entry ? entry->asString() : "__transform_main"};
  } else if (key == "tool") {
    step.kind = Step::Kind::Tool;
    if (const Node *list = options.find("args"))
      for (const Node &argument : list->asList())
        arguments.emplace_back(argument, scope);
  }
  return {step, Template(text, scope), std::nullopt, arguments};
}

/// Each kind of step, with the key that only it takes.
static const std::map<std::string, std::string> optionOfStep = {
    {"pass", "within"}, {"transform", ""}, {"transform_file", "entry"}, {"tool", "args"}};

static void requireOwnersOfOptions(const Node &node) {
  for (const auto &[key, option] : optionOfStep)
    if (const Node *given = node.find(option); given && !node.find(key))
      given->fail("'", option, "' goes with '", key, "', and there is none here");
}

static std::string keyOfStep(const Node &step) {
  step.allowKeys(
      "a step", {"pass", "within", "when", "transform", "transform_file", "entry", "tool", "args"});
  requireOwnersOfOptions(step);
  std::vector<std::string> keys;
  for (const Node::Entry &entry : step.entries)
    if (optionOfStep.contains(entry.key))
      keys.push_back(entry.key);
  if (keys.size() != 1)
    step.fail("a step has just one of 'pass', 'transform', 'transform_file' and 'tool'");
  return keys.front();
}

/// Adds the steps under the keys of `node`, in the order in which they are written.
void Schedule::parseSteps(const Node &node, std::vector<StepSource> &steps) {
  requireOwnersOfOptions(node);
  for (const auto &[key, place, value] : node.entries) {
    if (optionOfStep.contains(key) && !value.isNull())
      steps.push_back(parseStep(key, value, node));
    if (key != "passes" && key != "steps")
      continue;
    for (const Node &step : value.asList()) {
      if (!step.isMap()) {
        steps.push_back(parseStep("pass", step, Node()));
        continue;
      }
      std::string kind = keyOfStep(step);
      steps.push_back(parseStep(kind, step.require(kind), step));
      steps.back().when = parseWhen(step);
    }
  }
}

void Schedule::parseStage(const Node &node) {
  node.allowKeys("a stage", {"name", "after", "before", "when", "transform", "passes", "steps",
                             "transform_file", "entry", "tool", "args", "translate", "help"});
  const Node &stageName = node.require("name");
  auto allowed = [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_'; };
  if (stageName.text.empty() || !std::ranges::all_of(stageName.text, allowed))
    stageName.fail("a stage's name is made of letters, digits, '-' and '_'");
  StageSource source{{stageName.text, stageName.place}, {}, parseWhen(node)};
  parseSteps(node, source.steps);
  if (const Node *translate = node.find("translate"))
    source.stage.translate = translate->asString();
  if (const Node *help = node.find("help"))
    source.stage.help = trim(help->asString());
  auto leavesMlir = [](const StageSource &earlier) { return !earlier.stage.translate.empty(); };
  if (auto exit = std::ranges::find_if(stages, leavesMlir);
      exit != stages.end() && !source.steps.empty())
    stageName.fail("stage '", stageName.text,
                   "' has passes or transforms, but the IR is no MLIR "
                   "after stage '",
                   exit->stage.name, "'; move it before that one");
  stages.push_back(std::move(source));
}

const Parameter *Schedule::findParameter(std::string_view wanted) const {
  if (wanted.starts_with(accepts + '.'))
    wanted.remove_prefix(accepts.size() + 1);
  for (const std::vector<Parameter> *list : {&parameters, &otherParameters})
    if (auto found = std::ranges::find(*list, wanted, &Parameter::name); found != list->end())
      return &*found;
  return nullptr;
}

const Parameter &Schedule::requireParameter(const std::string &wanted, const Place &place) const {
  if (const Parameter *parameter = findParameter(wanted))
    return *parameter;
  std::vector<std::string> known;
  for (const std::vector<Parameter> *list : {&parameters, &otherParameters})
    for (const Parameter &parameter : *list)
      if ((parameter.name.find('.') == std::string::npos) ==
          (wanted.find('.') == std::string::npos))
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
    for (const StepSource &written : source.steps) {
      if (written.when && !written.when->holds(env))
        continue;
      Step &step = stage.steps.emplace_back(written.step);
      step.text = written.text.render(env);
      for (const Template &argument : written.arguments)
        step.arguments.push_back(argument.render(env));
    }
  }
  return result;
}

std::set<std::string> Schedule::parametersAfter(const std::string &stage) const {
  std::set<int> slots;
  auto addCondition = [&](const std::optional<Expression> &when) {
    if (when)
      slots.merge(when->inputs());
  };
  for (const StageSource &source : std::views::reverse(stages)) {
    if (source.stage.name == stage)
      break;
    addCondition(source.when);
    for (const StepSource &step : source.steps) {
      addCondition(step.when);
      slots.merge(step.text.inputs());
      for (const Template &argument : step.arguments)
        slots.merge(argument.inputs());
    }
  }
  std::set<std::string> names;
  for (const Parameter &parameter : parameters)
    if (slots.contains(parameter.slot))
      names.insert(parameter.name);
  return names;
}

std::vector<std::string> Schedule::stageNames() const {
  std::vector<std::string> names;
  names.reserve(stages.size());
  for (const StageSource &source : stages)
    names.push_back(source.stage.name);
  return names;
}

} // namespace lh
