#pragma once

#include "tool/Trials.h"

namespace lh {

/// Finds the first stage at fault in a point that has failed. It prints each verdict as it goes.
class Bisection {
public:
  /// `good` is null for the nearest schedule that the point's own extends and that passes.
  Bisection(Trials &trials, const Target &target, Point point, const Schedule *good);

  struct Fault {
    size_t kernel;
    Stage stage;
    /// The IR that the stage takes and leaves; empty where there is none, or it is no MLIR.
    std::string before, after;
  };
  /// Nothing if no trial tells the stages in `suspects` apart.
  std::optional<Fault> find(const Record &failure);

  /// Since the last stage that passed.
  std::vector<std::string> suspects;

private:
  enum class Verdict { Right, Wrong, Unknown };
  using Stages = std::vector<Stage>;

  void chooseGood(const Schedule *given);
  bool tryGood(const std::function<std::optional<Schedule>(const Part &)> &scheduleOf);
  /// The part's own first `count` stages and then the good schedule's. The parts before it are the
  /// point's own, and those after it the good ones.
  Point hybrid(size_t part, size_t count) const;
  Verdict runByItself(size_t part, size_t stage, const std::string &ir);
  Verdict runWithGood(size_t part, size_t stage);
  bool changesProgram(size_t part, size_t stage) const;

  std::optional<Fault> findWrongStage(size_t part, const Trials::Trace &trace);
  Fault findBreakingStage(size_t part, const Trials::Trace &trace);
  Fault faultAt(size_t part, size_t stage, const Trials::Trace &trace) const;
  void report(size_t part, size_t stage, const std::string &verdict) const;

  Trials &trials;
  const Target &target;
  Point point;
  /// By part; empty if no good schedule passes.
  std::vector<Stages> good;
  /// Whether the point's own failure was found only once its code was generated.
  bool failsToLoad = false;
};

} // namespace lh
