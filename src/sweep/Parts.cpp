#include "sweep/Parts.h"

#include "config/Ukernels.h"
#include "config/WorkloadSlots.h"
#include "support/Numbers.h"
#include "sweep/Completion.h"
#include "sweep/WholeProgram.h"
#include "workload/Forms.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace lh {
namespace {

Json parametersIn(const Schedule &schedule, const Env &env) {
  Json params = Json::object();
  for (const Parameter &parameter : schedule.parameters)
    params[parameter.name] = env[parameter.slot];
  return params;
}

void addStages(Part &part, const Env &env) {
  part.stages = part.schedule->stagesFor(env);
  part.params = parametersIn(*part.schedule, env);
  for (const Parameter &parameter : part.schedule->parameters)
    if (parameter.type == Parameter::Type::Ukernel)
      part.reads.push_back(UkernelFile::of(env[parameter.slot]).sha256);
}

Json recordOf(const Part &part, const std::string &kind, const Json &params, const Sizes &sizes) {
  Json record = {{"kind", kind},
                 {"sizes", part.kernel->sizes},
                 {"lines", part.kernel->lines},
                 {"schedule", part.schedule->name},
                 {"params", params},
                 {"time_ms", nullptr}};
  for (Json &size : record["sizes"])
    if (size.is_string())
      size = evaluateFormula(size.get<std::string>(), sizes);
  if (hasFusedOperands(*part.kernel))
    record["form"] = part.kernel->traits["form"];
  if (!part.variant.empty())
    record["variant"] = part.variant;
  return record;
}

/// The size that stands for a range in rules and defaults. It is an odd multiple, so that it has no
/// alignment that the range does not promise.
int64_t standIn(const SizeRange &range, int size) {
  constexpr int64_t usual[] = {1024, 4096, 4096, 8};
  int64_t aim = std::min(std::max(usual[size], 2 * range.least), range.most);
  return std::max<int64_t>((aim / range.multipleOf - 1) | 1, 1) * range.multipleOf;
}

/// Rules and defaults ask about an epilogue in the words of `post_ops`.
Matmul withPostOps(const Kernel &kernel) {
  Matmul product = kernel.matmul.value_or(Matmul{});
  for (const std::string &name :
       isInteger(product.acc) ? std::vector<std::string>() : kernel.postOps)
    product.postOps.push_back(
        postOpFromJson(std::ranges::count(postOpNames(), name) ? name : "gelu"));
  return product;
}

/// Whether it is an entry of the schedule's `tuned`.
bool isTuned(const Variant &variant) { return variant.name.empty(); }

/// The buffers that stay the same between calls: constants, and what is computed from them alone.
std::set<std::string> constantBuffersOf(const Cut &cut, const Signature &signature) {
  std::set<std::string> names;
  for (const Declaration &input : signature.inputs)
    if (input.constant)
      names.insert(input.name);
  for (const Kernel &kernel : cut.kernels) {
    auto outputs = kernel.buffers.begin() + std::ssize(kernel.signature.inputs);
    if (outputs != kernel.buffers.begin() &&
        std::all_of(kernel.buffers.begin(), outputs,
                    [&](const std::string &name) { return names.contains(name); }))
      names.insert(outputs, kernel.buffers.end());
  }
  for (const ConstantTensor &constant : cut.constants)
    names.insert(constant.spec.name);
  return names;
}

Json traitsOf(const Kernel &kernel, const std::set<std::string> &constants) {
  if (!kernel.matmul)
    return kernel.traits;
  Json traits = plainOperands();
  traits.update(kernel.traits);
  const Json &inputs = member(traits, "inputs_of_b");
  traits["constant_b"] = !inputs.empty() && std::ranges::all_of(inputs, [&](const Json &number) {
    return constants.contains(kernel.buffers[number.get<size_t>()]);
  });
  return traits;
}

/// Plans the variants of one kernel under one schedule.
class KernelPlanner {
public:
  KernelPlanner(const Schedule &schedule, const Kernel &kernel, Json traits, Patch named,
                const Model &model, const Sizes &sizes)
      : schedule(schedule), kernel(kernel), traits(std::move(traits)), named(std::move(named)),
        model(model), sizes(sizes), estimator(model.estimatorOf(schedule)),
        product(withPostOps(kernel)) {
    for (const std::string &size : product.dynamic)
      open[slotOfKey(size, {})] = kernel.sizes[size];
    for (const auto &[index, formula] : open)
      product.setSize(sizeNames()[index], evaluateFormula(formula, sizes));
  }

  void run() {
    const Parameter *specialize = schedule.findParameter("specialize");
    bool specialized = !open.empty() && !(specialize && valueOf(*specialize) == false);
    std::vector<std::string> earlier;
    for (const Variant &variant :
         std::span(schedule.variants).last(specialized ? schedule.variants.size() : 1)) {
      if (isTuned(variant))
        continue;
      Residue condition = conditionOf(variant);
      // Where nothing dynamic is left of a condition, it is the general case by another name.
      bool redundant = variant.when && condition.formula == "1" && variant.params.empty();
      if (condition.formula == "0" || redundant || std::ranges::count(earlier, condition.formula))
        continue;
      Part part{0, &kernel, &schedule, open.empty() ? "" : variant.name};
      std::optional<Patch> chosen = complete(part, variant, condition);
      if (!chosen)
        continue;
      part.when = exclusive(condition.formula, earlier);
      earlier.push_back(condition.formula);
      parts.push_back(part);
      if (part.when.empty() || evaluateFormula(part.when, sizes) != 0) {
        Env env = envOf(product, *chosen);
        running = parts.size() - 1;
        params = parametersIn(schedule, env);
        estimate = estimator ? std::optional(estimator(env)) : std::nullopt;
      }
      takesEverySize = condition.formula == "1";
      if (takesEverySize)
        break;
    }
  }

  std::vector<Part> parts;
  bool takesEverySize = false;
  /// Of the part that runs at the point's sizes.
  std::optional<size_t> running;
  Json params;
  std::optional<Estimate> estimate;
  /// Why the last variant that was left out is not legal.
  std::string why;

private:
  Env envOf(const Matmul &sized, const Patch &given) const {
    Env env(schedule.scope.slotCount());
    for (const Patch &patch : {patchOf(sized), given, named})
      for (const auto &[slot, value] : patch)
        env.set(slot, value);
    env.set(slot::Source, member(kernel.traits, "has_epilogue") == true);
    env.borrow(slot::Arch, model.arch);
    env.borrow(slot::Kernel, traits);
    env.set(slot::Schedule, schedule.name);
    return env;
  }

  Json valueOf(const Parameter &parameter) const {
    if (named.contains(parameter.slot) ||
        parameter.slot >= slot::FirstParam + std::ssize(schedule.parameters))
      return named.contains(parameter.slot) ? named.at(parameter.slot) : Json();
    return parameter.candidates(envOf(product, {})).front();
  }

  Residue conditionOf(const Variant &variant) const {
    Residue residue = variant.when ? variant.when->residue(envOf(product, {}), open) : Residue{"1"};
    for (const auto &[size, formula] : open) {
      SizeRange &range = residue.ranges[size];
      range.most = std::min(range.most, maxDynamicSize);
      if (roundUp(range.least, range.multipleOf) > range.most)
        return {"0"};
    }
    return residue;
  }

  std::string exclusive(const std::string &own, const std::vector<std::string> &earlier) const {
    std::vector<std::string> terms(own == "1" ? 0 : 1, own);
    for (const std::string &other : earlier)
      terms.push_back(cat("!(", other, ')'));
    // A product of dynamic sizes may pass the limit that each of them keeps.
    for (const auto &[size, formula] : open)
      if (!sizes.contains(formula))
        terms.push_back(cat(formula, " <= ", maxDynamicSize));
    return join(terms, " && ");
  }

  /// Gives the part its stages. Returns its parameters, or else says in `why` that none are legal.
  std::optional<Patch> complete(Part &part, const Variant &variant, const Residue &condition) {
    Patch given = variant.params;
    Matmul sized = product;
    for (const auto &[size, range] : condition.ranges) {
      SizeRange &known = part.ranges[open.at(size)];
      known = {std::max(known.least, range.least), std::min(known.most, range.most),
               std::lcm(known.multipleOf, range.multipleOf)};
      sized.setSize(sizeNames()[size], standIn(range, size));
      if (size != slot::Batch)
        given[slot::BoundOfM + size] = range.most;
    }
    for (const Variant &entry : schedule.variants | std::views::filter(isTuned)) {
      if (entry.when && !entry.when->holds(envOf(sized, given)))
        continue;
      Patch withTuned = given;
      withTuned.insert(entry.params.begin(), entry.params.end());
      if (std::optional<Patch> chosen = choose(part, envOf(sized, withTuned)))
        return chosen;
    }
    return choose(part, envOf(sized, given));
  }

  /// The same, for the parameters that `env` leaves open.
  std::optional<Patch> choose(Part &part, Env env) {
    std::vector<const Parameter *> unnamed;
    for (size_t index : schedule.resolutionOrder)
      if (env[schedule.parameters[index].slot].is_null())
        unnamed.push_back(&schedule.parameters[index]);
    std::vector<Constraint> rules;
    rules.reserve(schedule.rules.size());
    for (const Rule &rule : schedule.rules)
      rules.push_back({&rule.holds, &rule});

    Completion completion(unnamed, rules);
    if (const Constraint *obstacle = completion.obstacle(env, &why)) {
      why = cat(part.variant.empty() ? "" : cat("variant '", part.variant, "' breaks "), "rule '",
                obstacle->rule->name, "': ", why);
      return std::nullopt;
    }
    completion.choose(env, estimator);
    addStages(part, env);
    Patch chosen;
    for (const Parameter &parameter : schedule.parameters)
      chosen[parameter.slot] = env[parameter.slot];
    return chosen;
  }

  const Schedule &schedule;
  const Kernel &kernel;
  Json traits;
  Patch named;
  const Model &model;
  const Sizes &sizes;
  Estimator estimator;
  Matmul product;
  /// The formula of each dynamic size, by its slot.
  std::map<int, std::string> open;
};

/// Gives each kernel its schedule and the parameters that are named for it.
class Planner {
public:
  Planner(const Schedule &schedule, const Workload &workload, const std::shared_ptr<const Cut> &cut,
          const Json &named, const Model &model)
      : schedule(schedule), workload(workload), sizes(workload.sizes()), named(named), model(model),
        constants(constantBuffersOf(*cut, workload.signature())) {
    parts.cut = cut;
    parts.focus = cut->root;
    if (!cut->kernels.empty())
      parts.estimate = Estimate{0, "compute"};
  }

  void add(const Kernel &kernel) {
    std::string kind = kernel.kind, note;
    std::optional<KernelPlanner> planner;
    if (hasFusedOperands(kernel) && !schedule.forKind(kind).findParameter("fuse_operands")) {
      parts.obstacle = "the schedule has no parameter 'fuse_operands'";
      refusedKernel = &kernel;
      return;
    }
    if (kind == "attention" && schedule.forKind(kind).accepts != kind) {
      parts.obstacle = "the schedule for it takes another kind";
      refusedKernel = &kernel;
      return;
    }
    bool pinned = plan(planner, kernel, kind);
    if (((kind == "attention" && !pinned) || hasFusedOperands(kernel)) &&
        !planner->takesEverySize) {
      parts.obstacle = planner->why;
      refusedKernel = &kernel;
      return;
    }
    if (!planner->takesEverySize && !pinned && kind != "generic" && kind != programKind &&
        !workload.source.is_null()) {
      note = cat("kernel ", parts.running.size(), ", of the kind '", kind,
                 "', runs as 'generic': ", planner->why);
      kind = "generic";
      plan(planner, kernel.fallback ? *kernel.fallback : kernel, kind);
    }
    if (!planner->running) {
      parts.obstacle =
          cat("for kernel ", parts.running.size(), " (", plainText(kernel.sizes), "), ",
              planner->why.empty() ? cat("a size is past ", maxDynamicSize) : planner->why);
      return;
    }

    size_t number = parts.running.size();
    parts.running.push_back(parts.all.size() + *planner->running);
    for (Part &part : planner->parts)
      parts.all.emplace_back(std::move(part)).number = number;
    parts.kernels.push_back(
        recordOf(parts.all[parts.running.back()], kind, planner->params, sizes));
    if (!note.empty())
      parts.kernels.back()["note"] = note;
    if (!planner->estimate)
      parts.estimate.reset();
    else if (parts.estimate)
      parts.estimate = {parts.estimate->timeMs + planner->estimate->timeMs,
                        number == parts.cut->root ? planner->estimate->bound
                                                  : parts.estimate->bound};
  }

  void addAll() {
    for (const Kernel &kernel : parts.cut->kernels)
      if (parts.obstacle.empty())
        add(kernel);
  }

  /// Empty, or a parameter that is named and that no kernel has.
  std::string unusedParameter() const {
    for (const auto &[name, value] : named.items())
      if (!used.contains(name) && !schedule.findParameter(name)->shared && parts.obstacle.empty())
        return name;
    return "";
  }

  Parts finish() {
    if (!parts.obstacle.empty())
      parts.estimate.reset();
    return std::move(parts);
  }

  Parts parts;
  /// Not null if the obstacle is this kernel, which could run as several.
  const Kernel *refusedKernel = nullptr;

private:
  /// A parameter without a kind is the heaviest kernel's; if that lacks it, it is whoever's has it.
  const Parameter *parameterFor(const std::string &name, const Schedule &own,
                                const std::string &kind) const {
    auto ownOf = [](const Schedule &owner, const std::string &bare) -> const Parameter * {
      auto found = std::ranges::find(owner.parameters, bare, &Parameter::name);
      return found == owner.parameters.end() ? nullptr : &*found;
    };
    if (size_t dot = name.find('.'); dot != std::string::npos && !ownOf(own, name))
      return name.substr(0, dot) == kind ? ownOf(own, name.substr(dot + 1)) : nullptr;
    const Parameter *parameter = ownOf(own, name);
    const std::string &heaviest = parts.cut->kernels[parts.cut->root].kind;
    bool applies = parameter && (parameter->shared || kind == heaviest ||
                                 !ownOf(schedule.forKind(heaviest), name));
    return applies ? parameter : nullptr;
  }

  /// Returns whether the user has pinned a parameter of it.
  bool plan(std::optional<KernelPlanner> &planner, const Kernel &kernel, const std::string &kind) {
    const Schedule &own = schedule.forKind(kind);
    Patch given;
    bool pinned = false;
    for (const auto &[name, value] : named.items()) {
      const Parameter *parameter = parameterFor(name, own, kind);
      if (!parameter)
        continue;
      used.insert(name);
      pinned |= !parameter->shared;
      // One that carries its kind goes before one that does not.
      if (name != parameter->name || !given.contains(parameter->slot))
        given[parameter->slot] = value;
    }
    bool needsLoops = kernel.fallback && own.accepts != kernel.kind;
    const Kernel &taken = needsLoops ? *kernel.fallback : kernel;
    planner.emplace(own, taken, traitsOf(taken, constants), given, model, sizes);
    planner->run();
    return pinned;
  }

  const Schedule &schedule;
  const Workload &workload;
  Sizes sizes;
  const Json &named;
  const Model &model;
  std::set<std::string> constants, used;
};

/// With what a workload's file has added to the signature.
std::shared_ptr<const Cut> unfusedOf(const Cut &cut) {
  auto unfused = std::make_shared<Cut>(*cut.unfused);
  unfused->payload = cut.payload;
  unfused->signature = cut.signature;
  return unfused;
}

/// `refused` is null if it is not one kernel that a schedule has refused.
std::string noteOn(const Kernel *refused, const Cut &cut, const std::string &why) {
  bool isAttention = refused ? refused->kind == "attention"
                             : std::ranges::count(cut.kernels, "attention", &Kernel::kind) > 0;
  return (isAttention ? "attention runs as separate products and a softmax: "
                      : "a product and what it reads run as several kernels: ") +
         why;
}

} // namespace

Parts planParts(const Schedule &schedule, const Workload &workload,
                const std::shared_ptr<const Cut> &cut, const Json &named, const Model &model,
                const Place &place) {
  if (isTakenWhole(schedule, *cut))
    return planWhole(schedule, workload, *cut, named, model, place);
  // Each cut that a schedule refuses gives way to one with less fused.
  std::optional<Parts> refused;
  std::string note;
  for (std::shared_ptr<const Cut> tried = cut;; tried = unfusedOf(*tried)) {
    Planner planner(schedule, workload, tried, named, model);
    planner.addAll();
    std::string unused = planner.unusedParameter();
    Parts parts = planner.finish();
    if (tried->unfused && (planner.refusedKernel || !unused.empty())) {
      if (note.empty())
        note = noteOn(planner.refusedKernel, *tried,
                      unused.empty() ? parts.obstacle : cat("it has no parameter '", unused, "'"));
      if (planner.refusedKernel && hasFusedOperands(*planner.refusedKernel) && !refused)
        refused = parts;
      continue;
    }
    // The parameters that are named were meant for the kernel that refused them.
    if (refused && (!unused.empty() || !parts.obstacle.empty()))
      return *refused;
    if (!unused.empty())
      badInput(place, "no kernel of ", workload.label(), " has the parameter '", unused,
               "'; 'lh inspect' lists a payload's kernels, and a result their parameters");
    if (!note.empty() && parts.obstacle.empty()) {
      Json &own = parts.kernels[tried->root]["note"];
      own = own.is_null() ? note : cat(note, "; ", plainText(own));
    }
    return parts;
  }
}

} // namespace lh
