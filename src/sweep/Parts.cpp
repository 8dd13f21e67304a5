#include "sweep/Parts.h"

#include "config/Ukernels.h"
#include "config/WorkloadKeys.h"
#include "support/Numbers.h"
#include "sweep/Completion.h"
#include "workload/Products.h"

namespace lh {
namespace {

Patch parametersIn(const Schedule &schedule, const Env &env) {
  Patch params;
  for (const Parameter &parameter : schedule.parameters)
    params[parameter.slot] = env[parameter.slot];
  return params;
}

void addStages(Part &part, const Schedule &schedule, const Env &env) {
  part.stages = schedule.stagesFor(env);
  for (const Parameter &parameter : schedule.parameters)
    if (parameter.type == Parameter::Type::Ukernel)
      part.reads.push_back(UkernelFile::of(env[parameter.slot]).sha256);
}

/// The size that stands for a range in rules and defaults. It is an odd multiple, so that it has no
/// alignment that the range does not promise.
int64_t standIn(const SizeRange &range, int size) {
  constexpr int64_t usual[] = {1024, 4096, 4096, 8};
  int64_t aim = std::min(std::max(usual[size], 2 * range.least), range.most);
  return std::max<int64_t>((aim / range.multipleOf - 1) | 1, 1) * range.multipleOf;
}

class Planner {
public:
  Planner(const Schedule &schedule, const Patch &named, const Json &arch,
          const Estimator &estimator)
      : schedule(schedule), named(named), arch(arch), estimator(estimator) {}

  void addProduct(size_t index, const Workload &product, bool isRoot) {
    const Parameter *specialize = schedule.findParameter("specialize");
    bool specialized =
        !product.dynamic.empty() && !(specialize && valueOf(*specialize, product) == false);
    std::vector<std::string> earlier;
    bool runs = false;
    std::string why;
    for (const Variant &variant :
         std::span(schedule.variants).last(specialized ? schedule.variants.size() : 1)) {
      Residue condition = conditionOf(variant, product);
      // Where nothing dynamic is left of a condition, it is the general case by another name.
      bool redundant = variant.when && condition.formula == "1" && variant.params.empty();
      if (condition.formula == "0" || redundant || std::ranges::count(earlier, condition.formula))
        continue;
      Part part{index, product, product.dynamic.empty() ? "" : variant.name};
      std::optional<Patch> params = complete(part, variant, condition, why);
      if (!params)
        continue;
      part.when = exclusive(condition.formula, earlier);
      earlier.push_back(condition.formula);
      parts.all.push_back(part);
      if (part.when.empty() || evaluateFormula(part.when, product.sizes()) != 0) {
        runs = true;
        noteRun(product, *params, isRoot);
      }
      if (condition.formula == "1")
        break;
    }
    if (!runs)
      parts.obstacle = cat("for ", product.label(), ", ", why);
  }

  Parts parts;

private:
  Env envOf(const Workload &workload, const Patch &params) const {
    Env env(schedule.scope.slotCount());
    for (const Patch &patch : {patchOf(workload), params, named})
      for (const auto &[slot, value] : patch)
        env.set(slot, value);
    env.borrow(slot::Arch, arch);
    env.set(slot::Schedule, schedule.name);
    return env;
  }

  Json valueOf(const Parameter &parameter, const Workload &workload) const {
    return named.contains(parameter.slot) ? named.at(parameter.slot)
                                          : parameter.candidates(envOf(workload, {})).front();
  }

  Residue conditionOf(const Variant &variant, const Workload &product) const {
    std::map<int, std::string> open;
    for (int size : {slot::M, slot::N, slot::K, slot::Batch})
      if (product.isDynamic(sizeNames()[size]))
        open[size] = sizeNames()[size];
    Residue residue = variant.when ? variant.when->residue(envOf(product, {}), open) : Residue{"1"};
    for (const auto &[size, name] : open) {
      SizeRange &range = residue.ranges[size];
      range.most = std::min(range.most, maxDynamicSize);
      if (roundUp(range.least, range.multipleOf) > range.most)
        return {"0"};
    }
    return residue;
  }

  static std::string exclusive(const std::string &own, const std::vector<std::string> &earlier) {
    std::vector<std::string> terms(own == "1" ? 0 : 1, own);
    for (const std::string &other : earlier)
      terms.push_back(cat("!(", other, ')'));
    return join(terms, " && ");
  }

  /// Gives the part its stages. Returns its parameters, or else says in `why` that none are legal.
  std::optional<Patch> complete(Part &part, const Variant &variant, const Residue &condition,
                                std::string &why) const {
    Patch given = variant.params;
    for (const auto &[size, range] : condition.ranges) {
      part.ranges[sizeNames()[size]] = range;
      part.workload.setSize(sizeNames()[size], standIn(range, size));
      if (size != slot::Batch)
        given[slot::BoundOfM + size] = range.most;
    }
    Env env = envOf(part.workload, given);
    std::vector<const Parameter *> open;
    for (size_t index : schedule.resolutionOrder)
      if (env[schedule.parameters[index].slot].is_null())
        open.push_back(&schedule.parameters[index]);
    std::vector<Constraint> rules;
    rules.reserve(schedule.rules.size());
    for (const Rule &rule : schedule.rules)
      rules.push_back({&rule.holds, &rule});
    Completion completion(open, rules);
    if (const Constraint *obstacle = completion.obstacle(env, &why)) {
      why = cat(part.variant.empty() ? "" : cat("variant '", part.variant, "' breaks "), "rule '",
                obstacle->rule->name, "': ", why);
      return std::nullopt;
    }
    completion.choose(env, estimator);
    addStages(part, schedule, env);
    return parametersIn(schedule, env);
  }

  void noteRun(const Workload &product, const Patch &params, bool isRoot) {
    if (isRoot) {
      parts.root = parts.all.size() - 1;
      parts.params = params;
    }
    if (!estimator)
      return;
    Estimate own = estimator(envOf(product, params));
    Estimate sum = parts.estimate.value_or(Estimate{0, own.bound});
    parts.estimate = {sum.timeMs + own.timeMs, isRoot ? own.bound : sum.bound};
  }

  const Schedule &schedule;
  const Patch &named;
  const Json &arch;
  const Estimator &estimator;
};

} // namespace

Parts singlePart(const Schedule &schedule, const Env &env, const Estimator &estimator) {
  Parts parts{.all = {{0, workloadOf(env)}}, .params = parametersIn(schedule, env)};
  addStages(parts.all.front(), schedule, env);
  if (estimator)
    parts.estimate = estimator(env);
  return parts;
}

Parts planParts(const Schedule &schedule, const Workload &workload, const Patch &named,
                const Json &arch, const Estimator &estimator) {
  Planner planner(schedule, named, arch, estimator);
  for (size_t index = 0; const Product &product : productsOf(workload)) {
    planner.addProduct(index, product.workload, index == rootProductOf(workload));
    ++index;
  }
  return std::move(planner.parts);
}

} // namespace lh
