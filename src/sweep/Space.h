#pragma once

#include "config/Config.h"
#include "report/Results.h"
#include "sweep/Completion.h"
#include "sweep/Parts.h"

#include <unordered_map>

namespace lh {

/// A value's number for each axis of a grid, or for the first few.
using Indices = std::vector<uint64_t>;

/// A point that is ready to compile.
struct Point {
  bundle::Description description;
  const Schedule *schedule;
  Parts parts;
  /// The flags that, added to the run's own, leave only this point.
  std::vector<std::string> selection;
};

/// The legal points of one grid, which is never written out. Each constraint is tested as soon as
/// the axes that it reads have values, and parts of the grid that must fare alike are counted once.
class Space {
public:
  Space(const Case &owner, const Grid &grid, Model model);
  Space(const Space &) = delete;

  /// Of the points whose first axes are as in `prefix`.
  GridCounts count(const Indices &prefix = {});
  /// Visits legal points under `prefix` in grid order, from the one of rank `first`. `visit` gets
  /// the rank, and returns the next that it wants.
  using Visitor = std::function<uint64_t(uint64_t rank, const Indices &)>;
  void walk(const Indices &prefix, uint64_t first, const Visitor &visit);
  Indices legalAt(const Indices &prefix, uint64_t rank);
  /// The legal points that differ a step or two along one axis after the first `fixed`.
  std::vector<Indices> neighbours(const Indices &point, size_t fixed);
  /// Why the first point is not legal.
  std::string explainFirst();

  /// These take legal points.
  std::string idOf(const Indices &point);
  /// With the best defaults; infinite without a cost model. Adds the estimates made to `effort`.
  double estimateMs(const Indices &point, uint64_t &effort);
  Point resolve(const Indices &point);
  /// The same point again, from its record.
  Point restore(const bundle::Description &description);

  const Case &owner;
  const Grid &grid;
  const Model model;

private:
  /// By outcome: legal, filtered, then each rule.
  using Tally = std::vector<uint64_t>;
  static constexpr size_t legal = 0, filtered = 1, firstRule = 2;

  /// Remembers a result by the values of the axes that it depends on, in bounded memory.
  template <typename T>
  struct Memo {
    std::vector<size_t> axes;
    /// False if the key never comes twice.
    bool useful = false;
    std::unordered_map<uint64_t, T> known;
  };
  template <typename T, typename Compute>
  T remembered(Memo<T> &memo, Compute compute);

  struct Check {
    Completion completion;
    Memo<size_t> memo;
    /// Whether it reads the workload as a product, for which the schedule's own parameters are
    /// chosen.
    bool ofProduct;
  };

  void planChecks();
  void addCheck(const std::vector<const Parameter *> &open,
                const std::vector<Constraint> &constraints);
  void set(size_t axis, uint64_t index);
  /// The outcome of the checks that become possible once `depth` axes have values.
  size_t outcomeAt(size_t depth);
  size_t enter(const Indices &prefix);
  Tally tally(size_t depth);
  void walkFrom(size_t depth, uint64_t &rank, uint64_t &wanted, const Visitor &visit);
  /// Whether the schedule's rules decide the legality of the present workload as a whole. For any
  /// other, each kernel's do, once it is cut.
  bool isOneProduct() const;
  Json namedParameters() const;
  void describeParts(Point &point, const Json &named) const;

  Estimator estimator;
  /// The workload file's, and then the schedule's.
  std::vector<const Rule *> rules;
  bool pinsProduct = false;
  Env env;
  Indices indices;
  /// By depth: the points that lie under one choice of the axes before it.
  std::vector<uint64_t> pointsBelow;
  std::vector<std::vector<Check>> checks;
  std::vector<Memo<Tally>> tallies;
  /// By axis: whether any check reads it.
  std::vector<bool> matters;
  std::vector<const Parameter *> open;
  std::optional<Completion> defaults;
};

} // namespace lh
