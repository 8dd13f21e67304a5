#include "sweep/Search.h"

#include "sweep/Ranking.h"

#include <algorithm>

namespace lh {
namespace {

/// The schedules take turns, so that a drift of the machine falls on all alike.
Choice choiceAt(const WorkloadPoints &candidates, uint64_t number) {
  for (uint64_t rounds = 0;;) {
    std::vector<Space *> left;
    uint64_t shortest = UINT64_MAX;
    for (size_t i = 0; i < candidates.spaces.size(); ++i)
      if (candidates.legal[i] > rounds) {
        left.push_back(candidates.spaces[i]);
        shortest = std::min(shortest, candidates.legal[i]);
      }
    if (number < (shortest - rounds) * left.size()) {
      Space *space = left[number % left.size()];
      return {space, space->legalAt(candidates.prefix, rounds + number / left.size())};
    }
    number -= (shortest - rounds) * left.size();
    rounds = shortest;
  }
}

class ModelSearch {
public:
  ModelSearch(const WorkloadPoints &candidates, const std::function<void(const Choice &)> &choose)
      : candidates(candidates), choose(choose),
        ranked(rank(candidates.spaces, candidates.prefix, candidates.budget(), effort).best) {}

  void run(const Measure &measure) {
    takeRanked(measure ? (candidates.budget() + 1) / 2 : candidates.budget());
    while (order.size() < candidates.budget())
      if (!takeNeighbours(measure()))
        takeRanked(candidates.budget());
  }

private:
  static constexpr uint64_t effort = 2'000'000;

  void take(const Choice &choice) {
    if (order.size() < candidates.budget() && taken.insert(choice).second)
      choose(order.emplace_back(choice));
  }

  void takeRanked(uint64_t until) {
    for (auto next = ranked.begin(); next != ranked.end() && order.size() < until; ++next)
      take({next->space, next->point});
  }

  /// Of the fastest point that has any left; the best estimates first.
  bool takeNeighbours(const std::vector<std::optional<double>> &times) {
    std::multimap<double, Choice> byTime, byEstimate;
    for (size_t i = 0; i < times.size(); ++i)
      if (times[i])
        byTime.emplace(*times[i], order[i]);
    uint64_t spent = 0;
    for (auto from = byTime.begin(); from != byTime.end() && byEstimate.empty(); ++from)
      for (Space *space = from->second.space;
           const Indices &near : space->neighbours(from->second.point, candidates.prefix.size()))
        if (!taken.contains({space, near}))
          byEstimate.emplace(space->estimateMs(near, spent), Choice{space, near});
    for (const auto &entry : byEstimate)
      take(entry.second);
    return !byEstimate.empty();
  }

  const WorkloadPoints &candidates;
  const std::function<void(const Choice &)> &choose;
  std::vector<Ranked> ranked;
  std::vector<Choice> order;
  std::set<Choice> taken;
};

} // namespace

void search(const WorkloadPoints &candidates, const std::function<void(const Choice &)> &choose,
            const Measure &measure) {
  switch (candidates.search().strategy) {
  case Search::Strategy::Exhaustive:
    for (uint64_t number = 0; number < candidates.budget(); ++number)
      choose(choiceAt(candidates, number));
    return;
  case Search::Strategy::Random:
    for (uint64_t number :
         sampleBelow(candidates.legalCount(), candidates.budget(), candidates.search().seed))
      choose(choiceAt(candidates, number));
    return;
  case Search::Strategy::Model:
    ModelSearch(candidates, choose).run(measure);
    break;
  }
}

} // namespace lh
