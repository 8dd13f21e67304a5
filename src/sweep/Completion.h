#pragma once

#include "config/Estimate.h"

namespace lh {

/// A rule of the schedule, or a `where` of the config.
struct Constraint {
  const Expression *holds;
  /// Null for a `where`.
  const Rule *rule;
};

/// Finds values for parameters that the user has not named, such that some constraints hold.
class Completion {
public:
  /// Each of `open` comes after those that its default reads.
  Completion(const std::vector<const Parameter *> &open,
             const std::vector<Constraint> &constraints);

  /// Null if there are such values. Else the constraint that stopped the attempt that got
  /// furthest, and if `why` is given, its message.
  const Constraint *obstacle(Env &env, std::string *why = nullptr) const;

  /// Leaves in `env` the values with the best estimate, or the first if there is no estimator.
  /// Returns how many it has looked at.
  uint64_t choose(Env &env, const Estimator &estimator) const;

private:
  struct Level {
    /// Null in the first level, whose constraints read nothing that is open.
    const Parameter *parameter;
    std::vector<Constraint> constraints;
    bool readsOpen = false;
  };
  struct Walk;
  bool hasLastResort() const;
  bool descend(size_t depth, Walk &walk) const;

  std::vector<Level> levels;
};

} // namespace lh
