#include "measure/Timer.h"
#include "Catch.h"
#include "support/Numbers.h"

#include <cmath>

using namespace lh;

TEST_CASE("an outlier does not move the summary") {
  Summary summary = summarize({5, 1000, 3, 4, 2});
  CHECK(summary.median == 4);
  CHECK(summary.min == 2);
  CHECK(summary.spread == 0.5);
}

TEST_CASE("a steady kernel stops early, and its warm-up is not counted") {
  int calls = 0;
  Timing timing = timeInterleaved({[&](size_t) { return ++calls <= 3 ? 20.0 : 2.0; }}, {}).front();
  CHECK(timing.summary.median == 2);
  CHECK(timing.summary.spread == 0);
  CHECK(timing.samples == 10);
  CHECK(timing.steady);
}

TEST_CASE("a noisy kernel is sampled for longer, up to the limits") {
  Random random(1);
  auto noisy = [&](double by) -> Sampler {
    return [&random, by](size_t) { return 1 + by * random.uniform(); };
  };
  Timing mild = timeInterleaved({noisy(0.05)}, {}).front(),
         wild = timeInterleaved({noisy(3)}, {.maxSamples = 200}).front();
  CHECK(mild.steady);
  CHECK(mild.samples > 10);
  CHECK(mild.summary.median == Approx(1.025).epsilon(0.01));
  CHECK(!wild.steady);
  CHECK(wild.samples == 200);
  CHECK(timeInterleaved({noisy(3)}, {.maxTimeSeconds = 0.1}).front().samples < 60);
}

TEST_CASE("short kernels are timed in batches, and times are for one call") {
  Timing timing =
      timeInterleaved({[](size_t calls) { return 0.01 * static_cast<double>(calls); }}, {}).front();
  CHECK(timing.callsPerSample >= 50);
  CHECK(timing.summary.median == Approx(0.01));
}

TEST_CASE("kernels that take turns meet the same drift") {
  double clock = 1;
  Sampler drifting = [&](size_t) { return clock *= 1.001; };
  std::vector<Timing> timings = timeInterleaved({drifting, drifting}, {});
  CHECK(timings[0].summary.median == Approx(timings[1].summary.median).epsilon(0.002));
}

TEST_CASE("a time that cannot be is an error") {
  for (double ms : {0.0, -1.0, double(NAN)})
    CHECK_FAILS(timeInterleaved({[=](size_t) { return ms; }}, {}), "cannot be");
}
