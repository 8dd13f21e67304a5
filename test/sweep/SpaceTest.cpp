#include "Catch.h"
#include "ConfigFixture.h"
#include "support/Numbers.h"
#include "sweep/Ranking.h"

using namespace lh;

TEST_CASE_METHOD(ConfigFixture, "counts and ranks agree with brute force") {
  write("s.yaml", R"(
target: xe
params: {a: 0, b: 0, c: 0, d: 0, free: {choices: [2, 3]}}
rules:
  first: {holds: (a + m) % 3 != 0}
  second: {holds: (b + d) % free == 0}
stages: [{name: initial}])");
  Random random(1);
  for (int round = 0; round < 30; ++round) {
    std::array<int, 5> most;
    for (int &value : most)
      value = 1 + static_cast<int>(random.below(6));
    Space &space =
        *load(cat("schedule: s.yaml\nsweep: {where: [m != 2], grid: {workload.m: {from: 1, to: ",
                  most[0], "}, a: {from: 1, to: ", most[1], "}, b: {from: 1, to: ", most[2],
                  "}, c: {from: 1, to: ", most[3], "}, d: {from: 1, to: ", most[4], "}}}"))
             .allSpaces()[0];
    GridCounts expected;
    std::vector<Indices> legal;
    for (int number = 0; number < most[0] * most[1] * most[2] * most[3] * most[4]; ++number) {
      Indices at(5);
      for (int axis = 4, rest = number; axis >= 0; rest /= most[axis--])
        at[axis] = rest % most[axis];
      uint64_t sum = at[2] + at[4] + 2;
      ++expected.total;
      if (at[0] == 1)
        ++expected.filtered;
      else if ((at[0] + at[1] + 2) % 3 == 0)
        ++expected.illegalByRule["first"];
      else if (sum % 2 && sum % 3)
        ++expected.illegalByRule["second"];
      else
        legal.push_back(at);
    }
    GridCounts counts = space.count();
    CHECK(std::tie(counts.total, counts.filtered, counts.illegalByRule) ==
          std::tie(expected.total, expected.filtered, expected.illegalByRule));
    std::vector<Indices> walked, picked;
    space.walk({}, 0, [&](uint64_t rank, const Indices &point) {
      walked.push_back(point);
      return rank + 1;
    });
    for (uint64_t rank = 0; rank < legal.size(); ++rank)
      picked.push_back(space.legalAt({}, rank));
    CHECK(walked == legal);
    CHECK(picked == legal);
  }
}

TEST_CASE_METHOD(ConfigFixture, "a grid far too large to walk is counted and sampled") {
  write("s.yaml", "extends: xegpu\nparams: {unread: 1}");
  std::string text =
      "schedule: s.yaml\n"
      "sweep: {search: {strategy: random, budget: 5, seed: 7}, grid: {k_tile: [16, 17], "
      "unread: {from: 1, to: 1e9}, wg_order: {from: 1, to: 1e9}}}";
  std::vector<bundle::Description> sample = points(text);
  CHECK(plan->counts().illegalByRule.at("k-tile-depth") == 1'000'000'000'000'000'000);
  REQUIRE(sample.size() == 5);
  CHECK(points(text)[4].id == sample[4].id);
  CHECK(points(text, {"sweep.search.seed=8"})[4].id != sample[4].id);
}

TEST_CASE("a sample has no repeats") {
  std::vector<uint64_t> sample = sampleBelow(50, 80, 3);
  CHECK(std::set(sample.begin(), sample.end()).size() == 50);
  CHECK(sample.size() == 50);
}

TEST_CASE_METHOD(ConfigFixture, "schedules take turns, and a budget is for each workload") {
  write("s.yaml", "extends: xegpu\nrules: {thin: {holds: prefetch == 0}}");
  std::vector<std::string> order;
  for (const auto &point : points("sweep: {search: {budget: 3}, grid: {schedule: [xegpu, s.yaml], "
                                  "prefetch: [0, 1, 2], workload.m: [1, 2]}}"))
    order.push_back(cat(point.workload.matmul->m, point.schedule, point.params["prefetch"]));
  CHECK(order == std::vector<std::string>{"1xegpu0", "1s.yaml0", "1xegpu1", "2xegpu0", "2s.yaml0",
                                          "2xegpu1"});
}

TEST_CASE_METHOD(ConfigFixture,
                 "a model search starts at the best estimates, then follows the times") {
  load("params: {wg_tile: 256x256, sg_tile: 32x64, k_tile: 32}\n"
       "sweep: {search: {strategy: model, budget: 16}, grid: {split_k: {from: 1, to: 60}}}");
  std::vector<int> tried;
  plan->forEachWorkload([&](const WorkloadPoints &candidates) {
    search(
        candidates,
        [&](const Choice &choice) { tried.push_back(static_cast<int>(choice.point[0]) + 1); },
        [&] {
          // Against the model, which prefers no split.
          std::vector<std::optional<double>> times;
          times.reserve(tried.size());
          for (int split : tried)
            times.emplace_back(100 - split);
          return times;
        });
  });
  REQUIRE(tried.size() == 16);
  CHECK(tried.front() == 1);
  CHECK(std::set(tried.begin(), tried.end()).size() == 16);
  int highestEstimated = *std::max_element(tried.begin(), tried.begin() + 8);
  CHECK(std::ranges::max(tried) >= highestEstimated + 4);
}
