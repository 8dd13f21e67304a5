#pragma once

#include "compiler/UkernelKeys.h"
#include "config/Arch.h"
#include "config/Ukernels.h"
#include "config/WorkloadSlots.h"
#include "payload/Payload.h"
#include "sweep/Search.h"
#include "targets/Target.h"

/// A config written to a folder of its own, with its plan.
struct ConfigFixture {
  void write(const std::string &name, const std::string &text) const {
    lh::writeFile(folder.path / name, text);
  }

  lh::Plan &load(const std::string &text, const std::vector<std::string> &sets = {}) {
    write("c.yaml", text);
    plan.reset();
    lh::cutWorkload = lh::payload::cutOf;
    lh::readUkernelKeys = lh::parseUkernelKeys;
    config.emplace(folder.path / "c.yaml", std::vector<lh::Override>(sets.begin(), sets.end()));
    const lh::Target &target = lh::targetOf(config->firstSchedule());
    lh::Json arch = lh::loadArch(config->arch.value_or(lh::scalarNode(target.defaultArch(), {})),
                                 [&](const std::string &name) { return target.archNamed(name); });
    arch.emplace("cores", 2);
    auto estimatorOf = [&target, arch](const lh::Schedule &schedule) {
      return target.estimator(schedule, arch);
    };
    return plan.emplace(
        *config, lh::Model{arch, estimatorOf, [](const lh::Workload &) { return lh::Json(); }});
  }

  /// What a run would try.
  std::vector<lh::bundle::Description> points(const std::string &text,
                                              const std::vector<std::string> &sets = {}) {
    std::vector<lh::bundle::Description> all;
    load(text, sets).forEachWorkload([&](const lh::WorkloadPoints &candidates) {
      lh::search(candidates, [&](const lh::Choice &choice) {
        all.push_back(choice.space->resolve(choice.point).description);
      });
    });
    return all;
  }

  lh::TemporaryFolder folder;
  std::optional<lh::Config> config;
  std::optional<lh::Plan> plan;
};
