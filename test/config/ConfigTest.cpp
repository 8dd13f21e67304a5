#include "Catch.h"
#include "ConfigFixture.h"
#include "config/Shipped.h"
#include "config/WorkloadKeys.h"

using namespace lh;

TEST_CASE_METHOD(ConfigFixture,
                 "the command line beats a case, which beats the grid, which beats the config") {
  const std::string text = R"(
workload: {sizes: [8, 16, 32], dtypes: [BF16, float32]}
params: {k_tile: 16}
sweep: {grid: {workload.sizes: [[64, 64, 64], [64, 128, 64]], k_tile: [32, 64]}}
cases: [{name: plain}, {name: own, workload: {n: 48}, params: {k_tile: 96}}])";
  auto labels = [&](const std::vector<std::string> &sets) {
    std::vector<std::string> all;
    for (const bundle::Description &point : points(text, sets))
      all.push_back(cat(point.caseName, ' ', point.workload.label(), ' ', point.params["k_tile"]));
    return all;
  };
  CHECK(labels({}) == std::vector<std::string>{"plain sizes=64,64,64 dt=bf16,f32 32",
                                               "plain sizes=64,64,64 dt=bf16,f32 64",
                                               "plain sizes=64,128,64 dt=bf16,f32 32",
                                               "plain sizes=64,128,64 dt=bf16,f32 64",
                                               "own sizes=64,48,64 dt=bf16,f32 96"});
  CHECK(labels({"workload.sizes=1x2x3", "params.k_tile=48", "workload.dtypes.out=f16"}) ==
        std::vector<std::string>{"plain sizes=1,2,3 dt=bf16,f16 48",
                                 "own sizes=1,2,3 dt=bf16,f16 48"});
  CHECK(labels({"sweep.grid.workload.sizes=[[5,5,5]]", "cases=null"}).size() == 2);
}

TEST_CASE_METHOD(ConfigFixture, "ranges") {
  auto values = [&](const std::string &name, const std::string &range) {
    Json all = Json::array();
    for (const auto &point :
         points(cat("workload: {sizes: 8x8x8}\nsweep: {grid: {", name, ": ", range, "}}")))
      all.push_back(point.params[name]);
    return all;
  };
  CHECK(values("prefetch", "{from: 0, to: 3}") == Json{0, 1, 2, 3});
  CHECK(values("k_tile", "{from: 16, to: 70, step: 16}") == Json{16, 32, 48, 64});
  CHECK(values("k_tile", "{from: 16, to: 64, times: 2}") == Json{16, 32, 64});
  CHECK(values("sg_tile", "{from: [8, 16], to: [16, 32], times: 2}") ==
        Json{{8, 16}, {8, 32}, {16, 16}, {16, 32}});
  CHECK(values("prefetch", "[1, 2, 1]") == Json{1, 2});
  CHECK_FAILS(values("prefetch", "{from: 3, to: 0}"), "the range is empty");
  CHECK_FAILS(values("prefetch", "[]"), "has no values");
}

TEST_CASE_METHOD(ConfigFixture, "an id holds only what the user named") {
  // Results are matched by it across releases.
  CHECK(points("schedule: xegpu")[0].id == "a84ce365dee0f925");
  CHECK(points("schedule: XeGPU")[0].id == "a84ce365dee0f925");
  CHECK(points("sweep: {grid: {schedule: [xegpu, XeGPU]}}").size() == 1);
  CHECK(points(
            "workload: {sizes: 4_096x4096x4096, accumulate: no}\narch: b70\nparams: {k_tile: auto}")
            [0]
                .id == "a84ce365dee0f925");
  CHECK(points("params: {k_tile: 32}")[0].id != "a84ce365dee0f925");
  CHECK(points("params: {k_tile: 32}")[0].id == points("sweep: {grid: {k_tile: [32, 64]}}")[0].id);
}

TEST_CASE_METHOD(ConfigFixture, "bad configs name place, cause and cure") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"params:\n  sg_tiles: [8, 16]",
       "c.yaml:2:3: schedule 'xegpu' has no parameter 'sg_tiles'; did you mean 'sg_tile'?"},
      {"worklaod: {}", "c.yaml:1:1: unknown key 'worklaod' in a config; did you mean 'workload'?"},
      {"sweep: {where: max(m, n) > 4}",
       "c.yaml:1:23: unknown key 'n) > 4' in sweep; a comma ends a value"},
      {"workload: {sizes: [1, 2]}", "c.yaml:1:19: expected a list of 3 whole numbers"},
      {"workload: {m: 0}", "0 is too small"},
      {"workload: {post_ops: [rellu]}", "did you mean 'relu'?"},
      {"workload: {post_ops: [scale]}", "write {scale: 0.5}"},
      {"workload: {dtypes: [f17, f32]}", "unknown type 'f17'"},
      {"params: {wg_tile: 256}", "expected a list of 2"},
      {"sweep: {grid: {m: [1]}}", "did you mean 'workload.m'?"},
      {"schedule: xegpus", "did you mean 'xegpu'?"},
      {"schedule: other/s.yaml", "relative to the file that names it"},
      {"version: 2", "upgrade lh"},
      {"", "the config file is empty"},
      {"cases: [{name: a}, {name: a}]", "two cases are named 'a'"},
      {"measure: {cache: hot}", "unknown cache policy"},
      {"sweep: {grid: {workload.m: {from: 1, to: 1e9}, workload.n: {from: 1, to: 1e9}, workload.k: "
       "{from: 1, to: 1e9}}}",
       "past the limit of 2^62"}};
  for (const auto &[text, message] : cases) {
    std::string error = errorOf([&] { load(text); });
    CHECK_HAS(error, message);
    CHECK(error.starts_with("2: "));
  }
  CHECK_FAILS(Override("params.k_tile"), "expected PATH=VALUE");
}

TEST_CASE_METHOD(ConfigFixture, "a schedule extends another") {
  write("mine/s.yaml", R"(
extends: xegpu
params: {k_tile: 48, order: {default: row-major}}
rules: {spill-space: null, shallow: {holds: k < 100, else: "k is ${k}"}}
stages:
  - {name: mine, after: tiled, passes: [cse, {pass: canonicalize, when: m > 8}]}
  - {name: prefetch, passes: ["p{order=${order}}"]})");
  Point point = load("schedule: mine/s.yaml\nworkload: {sizes: 8x8x8}").find("");
  CHECK(point.description.params["k_tile"] == 48);
  CHECK(point.parts.all[0].stages[2].name == "mine");
  CHECK(point.parts.all[0].stages[2].steps.size() == 1);
  CHECK(std::ranges::find(point.parts.all[0].stages, "prefetch", &Stage::name)->steps.at(0).text ==
        "p{order=row-major}");
  CHECK(!std::ranges::count(point.schedule->rules, "spill-space", &Rule::name));
  CHECK_FAILS(load("schedule: mine/s.yaml").find(""), "k is 4096");

  write("s.yaml", "extends: s.yaml");
  CHECK_FAILS(load("schedule: s.yaml"), "s.yaml:1:10: 'extends' leads in a cycle");
  write("s.yaml", "extends: xegpu\nstages: [{name: tilde}]");
  CHECK_FAILS(load("schedule: s.yaml"), "did you mean 'tiled'?");
}

TEST_CASE_METHOD(ConfigFixture, "a workload file is read relative to its config") {
  write("w/layer.yaml", "use: matmul\nn: 96\npost_ops: [relu]");
  CHECK(points("workload: {use: w/layer.yaml, m: 3}")[0].workload.label() ==
        "sizes=3,96,4096 dt=f16,f32 post-ops=relu");
}

TEST_CASE_METHOD(ConfigFixture, "every shipped config has legal points") {
  for (const std::string &name : shippedNames("config")) {
    INFO(name);
    std::string text = readFile(dataFolder() / "configs" / (name + ".yaml"));
    CHECK(load(replaceAll(text, "../", dataFolder().string() + '/')).counts().legal() > 0);
  }
}
