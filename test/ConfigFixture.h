#pragma once

#include "targets/Target.h"
#include "config/Arch.h"
#include "sweep/Search.h"

/// A config written to a folder of its own, with its plan.
struct ConfigFixture {
  void write(const std::string &name, const std::string &text) const {
    lh::writeFile(folder.path / name, text);
  }

  lh::Plan &load(const std::string &text, const std::vector<std::string> &sets = {}) {
    write("c.yaml", text);
    plan.reset();
    config.emplace(folder.path / "c.yaml", std::vector<lh::Override>(sets.begin(), sets.end()));
    return plan.emplace(*config, [&](const lh::Schedule &schedule) {
      const lh::Target &target = lh::targetOf(schedule);
      lh::Json arch = lh::loadArch(config->arch.value_or(lh::scalarNode(target.defaultArch(), {})),
                                   [&](const std::string &name) { return target.archNamed(name); });
      arch.emplace("cores", 2);
      return lh::Model{arch, target.estimator(schedule, arch),
                       [](const lh::Workload &) { return lh::Json(); }};
    });
  }

  /// What a run would try.
  std::vector<lh::bundle::Description> points(const std::string &text,
                                              const std::vector<std::string> &sets = {}) {
    std::vector<lh::bundle::Description> all;
    load(text, sets).forEachContest([&](const lh::Contest &contest) {
      lh::search(contest, [&](const lh::Choice &choice) {
        all.push_back(choice.space->resolve(choice.point).description);
      });
    });
    return all;
  }

  lh::TemporaryFolder folder;
  std::optional<lh::Config> config;
  std::optional<lh::Plan> plan;
};
