#include "Catch.h"
#include "ConfigFixture.h"
#include "targets/xe/IsaStatistics.h"

using namespace lh;

/// By rule: a config that breaks it, and a part of its message.
using Breaches = std::map<std::string, std::pair<std::string, std::string>>;

static void checkEveryRule(const std::string &schedule, const Breaches &cases) {
  // Only a workload that is cut can break these; e2e/test_products.py does.
  const std::set<std::string> ofForms = {
      "fused-operands",      "gated-tile",        "grouped-tile",    "quantized-weights",
      "quantized-tile",      "window-range",      "stored-operands", "whole-k",
      "quantized-registers", "windows-are-packed"};
  for (const Rule &rule : Schedule(scalarNode(schedule, {})).rules) {
    if (ofForms.contains(rule.name))
      continue;
    const auto &[text, message] = cases.at(rule.name);
    ConfigFixture fixture;
    Plan &plan = fixture.load(text, {"schedule=" + schedule});
    CHECK(plan.counts().illegalByRule == std::map<std::string, uint64_t>{{rule.name, 1}});
    CHECK_FAILS(plan.requireLegalPoint(), message);
  }
}

TEST_CASE("each Hopper rule refuses with the value and the limit") {
  const Breaches cases = {
      {"input-types", {"workload: {dtypes: f32}", "not f32 by f32"}},
      {"output-type", {"workload: {dtypes: [f16, f64]}", "not f32 and f64"}},
      {"coordinate-range", {"workload: {sizes: 1x1x1, batch: 70000}", "batch 65535"}},
      {"tile-shape", {"params: {wg_tile: 44x64}", "the tile is [44, 64]"}},
      {"accumulator-registers",
       {"params: {wg_tile: 192x256, swap: false}", "128 sums in each thread, which has 128"}},
      {"cluster-shape", {"params: {cluster: 4, cluster_across: 4}", "not 4 by 4"}},
      {"split-range", {"params: {split_k: 65}", "split_k is 65"}},
      {"tma-alignment", {"workload: {k: 33}\nparams: {repack_a: false}", "a multiple of 16 bytes"}},
      {"warp-weights", {"params: {warp_mma: true}", "for weights of 4 bits"}},
      {"swapped-store", {"params: {swap: true, tma_store: true}", "leave tma_store"}},
      {"shared-memory", {"params: {wg_tile: 128x256, stages: 5}", "in 232448 bytes, and 5 take"}}};
  checkEveryRule("cuda", cases);
}

TEST_CASE("each AMD rule refuses with the value and the limit") {
  const Breaches cases = {
      {"input-types", {"workload: {dtypes: i32}", "not i32 by i32"}},
      {"accumulator-type", {"workload: {dtypes: {acc: f16}}", "not f16 in f16"}},
      {"integer-post-ops",
       {"workload: {dtypes: [i8, i32], post_ops: [gelu]}", "not all of [gelu]"}},
      {"wave-tile-shape", {"params: {sg_tile: [24, 16]}", "[24, 16] is not made of those"}},
      {"waves-fill-workgroup",
       {"params: {wg_tile: 100x100, sg_tile: 32x32}", "[100, 100] must be a whole number"}},
      {"waves-per-workgroup", {"params: {wg_tile: 128x128, sg_tile: 16x16}", "makes 64 waves"}},
      {"accumulator-registers",
       {"params: {wg_tile: 512x256, sg_tile: 128x128}",
        "take 256 registers, and each of 8 waves has 224"}},
      {"k-tile-depth", {"params: {k_tile: 48}", "48 elements are 96"}},
      {"operand-alignment",
       {"workload: {k: 33}\nparams: {repack_a: false}", "a multiple of 16 bytes"}},
      {"direct-loads", {"params: {direct_loads: true}", "need gfx950"}},
      {"ping-pong-waves",
       {"params: {wg_tile: 48x16, sg_tile: 16x16, ping_pong: true}", "there are 3"}},
      {"stage-count",
       {"params: {stages: 3, ping_pong: false, direct_loads: false}", "there are 3"}},
      {"lds-size",
       {"params: {wg_tile: 256x256, sg_tile: 128x64, k_tile: 64, stages: 2}",
        "take 131072 bytes of LDS"}},
      {"split-range", {"params: {split_k: 65}", "split_k is 65"}},
      {"offset-range", {"workload: {sizes: [1, 2e7, 1]}", "at most 1.6e7 elements"}}};
  checkEveryRule("amdgpu", cases);
}

TEST_CASE("each Xe rule refuses with the value and the limit") {
  const Breaches cases = {
      {"input-types", {"workload: {dtypes: f64}", "not f64 by f64"}},
      {"accumulator-type", {"workload: {dtypes: {acc: f16}}", "not f16 in f16"}},
      {"output-type", {"workload: {dtypes: [i8, f32]}", "not i8 as f32"}},
      {"integer-post-ops",
       {"workload: {dtypes: [i8, i32], post_ops: [gelu]}", "not all of [gelu]"}},
      {"coordinate-range", {"workload: {sizes: [2e9, 1, 1]}", "at most 1e9"}},
      {"subgroup-tile-shape", {"params: {sg_tile: [0, 24]}", "[0, 24] is not made of those"}},
      {"subgroups-fill-workgroup",
       {"params: {wg_tile: [100, 100]}", "[100, 100] must be a whole number"}},
      {"k-tile-depth", {"params: {k_tile: 24}", "k_tile is 24, and must be a multiple of 16"}},
      {"register-mode", {"params: {registers: 0}", "not 0"}},
      {"threads-per-workgroup",
       {"params: {wg_tile: 256x256, sg_tile: 32x32, registers: 256}",
        "64 subgroups, and with 256 registers a workgroup has at most 32"}},
      {"spill-space", {"params: {sg_tile: 128x128}", "room for 1024"}},
      {"unrolled-size", {"params: {prefetch: 65}", "prefetch is 65"}},
      {"block-shape", {"params: {load_a: [24, 16]}", "these are [24, 16]"}},
      {"load-policy", {"params: {cache_b: write_back}", "these are default and write_back"}},
      {"store-policy", {"params: {cache_out: cached/cached}", "not cached/cached"}},
      {"ukernel-fits",
       {"params: {ukernel: xe_halves, sg_tile: 8x16, k_tile: 32}", "this is xe f16 8x16x32"}}};
  checkEveryRule("xegpu", cases);
}

TEST_CASE("each CPU rule refuses with the value and the limit") {
  const Breaches cases = {
      {"input-types", {"workload: {dtypes: {b: bf16}}", "not f16 by bf16"}},
      {"accumulator-type", {"workload: {dtypes: {acc: f16}}", "not f16 in f16"}},
      {"output-type", {"workload: {dtypes: [f64, f16]}", "sums of f64 as f16"}},
      {"integer-post-ops",
       {"workload: {dtypes: [i8, i32], post_ops: [gelu]}", "not all of [gelu]"}},
      {"coordinate-range", {"workload: {sizes: [2e9, 1, 1]}", "at most 1e9"}},
      {"whole-registers", {"params: {reg_tile: 4x12}", "[4, 12] is no whole number"}},
      {"unrolled-size", {"params: {k_unroll: 33}", "and 33"}},
      {"registers-fill-tile", {"params: {reg_tile: 6x16, wg_tile: 64x64}", "[64, 64] must be"}},
      {"tile-size", {"params: {k_tile: 5e6}", "5000000"}},
      {"transposed-b-is-packed",
       {"workload: {transpose_b: true}\nparams: {pack_a: true, pack_b: false}",
        "only after packing"}},
      {"packed-once", {"workload: {batch: 2}\nparams: {pack_once: true}", "one stored matrix"}},
      {"amx-tile", {"arch: avx2\nparams: {amx: true}", "a CPU that has it"}},
      {"split-k", {"params: {split_k: 5000}", "at most 4096 parts"}},
      {"group-size",
       {"arch: avx2\nworkload: {dtypes: [i8, i32]}\nparams: {k_group: 4}",
        "groups of [1, 2], not 4"}},
      {"groups-are-packed",
       {"workload: {dtypes: [i8, i32]}\nparams: {k_group: 2, k_tile: 7}", "groups of 2 need"}},
      {"ukernel-fits", {"params: {ukernel: cpu_outer, reg_tile: 4x16}", "this is cpu f32 4x16"}}};
  checkEveryRule("cpu", cases);
}

TEST_CASE_METHOD(ConfigFixture, "defaults suit the shape and what is pinned") {
  Json large = points("schedule: xegpu")[0].params;
  CHECK(Json{large["wg_tile"], large["sg_tile"], large["k_tile"], large["registers"]} ==
        Json{{256, 256}, {32, 64}, 32, 256});
  CHECK(points("params: {wg_tile: 256x256, sg_tile: 32x32}")[0].params["registers"] == 128);
  CHECK(points("workload: {m: 1}")[0].params["sg_tile"][0] == 1);
  CHECK(points("workload: {sizes: [1, 256, 65536]}")[0].params["split_k"] > 1);
  CHECK(points("workload: {sizes: [1024, 50257, 4096]}")[0].params["repack_b"] == true);
}

TEST_CASE_METHOD(ConfigFixture, "an estimate names its bound, and follows the hardware") {
  auto estimate = [&](const std::string &text) { return points(text)[0].estimate; };
  CHECK(estimate("arch: b580")["bound"] == "compute");
  CHECK(estimate("workload: {m: 1}")["bound"] == "memory");
  CHECK(
      estimate(
          "workload: {sizes: [256, 256, 4096]}\nparams: {wg_tile: 256x256, split_k: 1}")["bound"] ==
      "occupancy");
  CHECK(estimate("arch: b70")["time_ms"] < estimate("arch: b580")["time_ms"]);
  CHECK(estimate("arch: {extends: b580, xe_cores: 10}")["time_ms"] >
        1.7 * estimate("arch: b580")["time_ms"].get<double>());
  CHECK_FAILS(estimate("arch: {extends: b580, xe_cores: many}"),
              "'xe_cores' must be a number above 0");
}

TEST_CASE("the shipped figures give the cards' published peaks") {
  Schedule schedule(scalarNode("xegpu", {}));
  for (auto [name, tflops] :
       {std::pair{"b580", 116.7}, {"b60", 98.3}, {"b50", 85.2}, {"b70", 183.5}, {"max1100", 355.5}})
    CHECK(targetOf(schedule).peak(loadArch(scalarNode(name, {})), {})["gflops"].get<double>() ==
          Approx(1e3 * tflops).epsilon(0.001));
}

// The table of docs/figures.md.
TEST_CASE_METHOD(ConfigFixture, "the cost model stays near published measurements") {
  const std::string tiles =
      "params: {wg_tile: 256x256, sg_tile: 32x64, k_tile: 32, prefetch_steps: 1";
  const std::string decode = "arch: b60\nworkload: {dtypes: bf16, m: ";
  const std::vector<std::pair<std::string, double>> published = {
      {"workload: {accumulate: true}\n" + tiles + ", prefetch: 0}", 2.114},
      {"workload: {accumulate: true}\n" + tiles + "}", 1.536},
      {"workload: {dtypes: [bf16, f32]}\n" + tiles + "}", 1.432},
      {decode + "1}", 0.0753},
      {decode + "32}", 0.0779},
      {decode + "128}", 0.0854},
      {decode + "256}", 0.1184},
      {decode + "512}", 0.2346}};
  for (const auto &[text, ms] : published) {
    INFO(text);
    CHECK(points(text)[0].estimate["time_ms"].get<double>() == Approx(ms).epsilon(0.16));
  }
}

TEST_CASE("the main loop is the innermost with the most DPAS") {
  Json loop = xe::mainLoopOf(R"(
L0:
(W)     mov (1|M0)  r1 r2
L16:
        send.ugm (1|M0)   r4    r2  null:0  0x0 {$1} // wr:1+0, rd:31; load_block2d.ugm.d16.a64
        send.ugm (1|M0)   null  r3  null:0  0x0 {$2} // wr:1+0, rd:0; load_block2d.ugm.d16.a64
        dpas.8x8 (16|M0)  r10 r10 r4 r5
        dpas.8x8 (16|M0)  r18 r18 r4 r5
(W&f0.0) jmpi  L16
        dpas.8x8 (16|M0)  r10 r10 r4 r5
(W&f0.0) jmpi  L0)");
  CHECK(loop == Json{{"instructions", 5},
                     {"dpas", 2},
                     {"loads", 1},
                     {"prefetches", 1},
                     {"instructions_per_dpas", 2.5}});
  CHECK(xe::mainLoopOf("L0:\n dpas.8x8 r1").is_null());
  CHECK(xe::resourcesOf("  grf_count: 128\n  grf_count: 256\n  spill_size: 64") ==
        Json{{"registers", 256}, {"spill_bytes", 64}});
}
