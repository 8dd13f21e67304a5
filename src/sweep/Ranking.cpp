#include "sweep/Ranking.h"

#include "support/Numbers.h"

#include <algorithm>

namespace lh {

std::vector<uint64_t> sampleBelow(uint64_t bound, uint64_t count, uint64_t seed) {
  // The first steps of a shuffle, of which only the swapped places are stored.
  Random random(seed);
  std::unordered_map<uint64_t, uint64_t> swapped;
  auto at = [&](uint64_t place) { return swapped.contains(place) ? swapped[place] : place; };
  std::vector<uint64_t> sample(std::min(count, bound));
  for (uint64_t i = 0; i < sample.size(); ++i) {
    uint64_t other = i + random.below(bound - i);
    sample[i] = at(other);
    swapped[other] = at(i);
  }
  return sample;
}

namespace {

class SpaceRanker {
public:
  SpaceRanker(Space &space, const Indices &prefix, uint64_t top, uint64_t effort)
      : space(space), prefix(prefix), top(top), allowed(effort) {}

  void run() {
    uint64_t legal = space.count(prefix).legal();
    if (legal == 0 || top == 0)
      return;
    space.estimateMs(space.legalAt(prefix, legal / 2), spent);
    uint64_t affordable = std::max(allowed / spent, top);
    if (legal <= affordable) {
      space.walk(prefix, 0, [&](uint64_t rank, const Indices &point) {
        consider(point);
        return rank + 1;
      });
      return;
    }

    std::vector<uint64_t> ranks = sampleBelow(legal, std::max(affordable / 4, top), 0);
    std::ranges::sort(ranks);
    ranks.push_back(UINT64_MAX);
    auto next = ranks.begin();
    space.walk(prefix, *next, [&](uint64_t, const Indices &point) {
      consider(point);
      ++next;
      return *next;
    });
    climb();
  }

  std::set<std::pair<double, Indices>> best;
  uint64_t estimated = 0;

private:
  void consider(const Indices &point) {
    ++estimated;
    double ms = space.estimateMs(point, spent);
    if (best.size() < top || ms < best.rbegin()->first)
      best.emplace(ms, point);
    if (best.size() > top)
      best.erase(std::prev(best.end()));
  }

  void climb() {
    std::set<Indices> expanded;
    while (spent < allowed / 2) {
      auto from = std::ranges::find_if(
          best, [&](const auto &entry) { return !expanded.contains(entry.second); });
      if (from == best.end())
        return;
      for (const Indices &near :
           space.neighbours(*expanded.insert(from->second).first, prefix.size()))
        consider(near);
    }
  }

  Space &space;
  const Indices &prefix;
  uint64_t top, allowed, spent = 0;
};

} // namespace

Ranking rank(const std::vector<Space *> &spaces, const Indices &prefix, uint64_t top,
             uint64_t effort) {
  Ranking ranking;
  std::multimap<double, Ranked> all;
  for (Space *space : spaces) {
    SpaceRanker ranker(*space, prefix, top, effort / spaces.size());
    ranker.run();
    ranking.estimated += ranker.estimated;
    for (const auto &[ms, point] : ranker.best)
      all.emplace(ms, Ranked{ms, space, point});
  }
  for (auto entry = all.begin(); entry != all.end() && ranking.best.size() < top; ++entry)
    ranking.best.push_back(entry->second);
  return ranking;
}

} // namespace lh
