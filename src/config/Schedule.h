#pragma once

#include "config/Parameter.h"
#include "workload/Workload.h"

namespace lh {

/// What must hold for a point to be run at all.
struct Rule {
  std::string name;
  Expression holds;
  Template otherwise;
};

Rule parseRule(const Node::Entry &entry, Scope &scope);

/// One step of a stage, with a point's values filled in.
struct Step {
  enum class Kind { Transform, Pass, TransformFile, Tool };
  Kind kind;
  /// Transform ops, a pass with its options, the text of a file, or a tool's name.
  std::string text;
  /// The ops that a pass runs on; empty for the whole payload.
  std::string within;
  Place place;
  /// The named sequence of a file.
  std::string entry;
  /// Of a tool.
  std::vector<std::string> arguments;

  /// All that decides what it does.
  Json identity() const { return {kind, text, within, entry, arguments}; }
};

struct Stage {
  std::string name;
  Place place;
  std::vector<Step> steps;
  /// Runs after the steps; empty while the IR stays MLIR.
  std::string translate;
  /// What IR it takes and leaves.
  std::string help;
};

/// A specialisation for some of the values that dynamic sizes may take.
struct Variant {
  std::string name;
  std::optional<Expression> when;
  Patch params;
};

/// A schedule file, merged with those that it extends.
class Schedule {
public:
  /// With `withCompanions`, it also loads the schedules for the other kinds of kernel.
  explicit Schedule(const Node &reference, bool withCompanions = true);

  /// This one, or the companion that takes that kind; a kind that has none is `generic`.
  const Schedule &forKind(const std::string &kind) const;

  /// Its own, or one of `otherParameters`; null if there is none of that name.
  const Parameter *findParameter(std::string_view wanted) const;
  const Parameter &requireParameter(const std::string &wanted, const Place &place) const;
  /// Every stage, for one point. One whose `when` is false stays, with nothing to do.
  std::vector<Stage> stagesFor(const Env &env) const;
  std::vector<std::string> stageNames() const;
  /// The names of the parameters that the stages after this one read.
  std::set<std::string> parametersAfter(const std::string &stage) const;
  /// Takes these in place of its own.
  void setVariants(const Node &list);

  /// As the user wrote it.
  std::string name;
  fs::path path;
  /// The schedule that it extends; null for none.
  Node extended;
  Node target;
  /// The kind of kernel that its stages take, or "program" for the payload as it was written.
  std::string accepts = "contraction";
  Scope scope = scheduleScope();
  /// In the order of their slots.
  std::vector<Parameter> parameters;
  /// Those of the companions, as `KIND.NAME`, and as `NAME` where it has none of that name itself.
  /// They have slots here only so that a config can name them.
  std::vector<Parameter> otherParameters;
  /// Indices into `parameters`, each after those that its default or choices read.
  std::vector<size_t> resolutionOrder;
  std::vector<Rule> rules;
  /// The first that holds is taken. The last is "general", which always does.
  std::vector<Variant> variants;

private:
  struct StepSource {
    Step step;
    Template text;
    std::optional<Expression> when;
    std::vector<Template> arguments;
  };
  struct StageSource {
    Stage stage;
    std::vector<StepSource> steps;
    std::optional<Expression> when;
  };

  void loadCompanions(const Node &named);
  void addOtherParameter(const std::string &otherName, Parameter parameter);
  void orderParameters();
  std::optional<Expression> parseWhen(const Node &node);
  StepSource parseStep(const std::string &key, const Node &value, const Node &options);
  void parseSteps(const Node &node, std::vector<StepSource> &steps);
  void parseStage(const Node &node);

  std::vector<StageSource> stages;
  std::map<std::string, std::shared_ptr<const Schedule>> companions;
};

} // namespace lh
