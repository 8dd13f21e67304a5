#include "targets/cuda/CostModel.h"

#include "config/Arch.h"
#include "config/WorkloadSlots.h"
#include "targets/FormCosts.h"

namespace lh::cuda {
namespace {

constexpr double flopsPerCycle = 4096; // of one SM, on 16-bit types

/// Times are in microseconds, and rates are for one microsecond; all but two are of one SM.
struct Card {
  explicit Card(const Json &arch)
      : sms(archNumber(arch, "sms")), cyclesPerUs(archNumber(arch, "clock_ghz") * 1e3),
        flops(flopsPerCycle * cyclesPerUs), sharedRate(archNumber(arch, "shared_gb_per_s") * 1e3),
        storeRate(archNumber(arch, "store_gb_per_s") * 1e3),
        l2Rate(archNumber(arch, "l2_gb_per_s") * 1e3),
        memoryRate(archNumber(arch, "memory_gb_per_s") * archNumber(arch, "memory_efficiency") *
                   1e3),
        latency(archNumber(arch, "memory_latency_us")),
        stepLatency(archNumber(arch, "step_latency_us")), launch(archNumber(arch, "launch_us")),
        loadRate(arch.contains("load_gb_per_s") ? archNumber(arch, "load_gb_per_s") * 1e3
                                                : INFINITY),
        powerCost(arch.contains("power_cost") ? archNumber(arch, "power_cost") : 0) {}
  double sms, cyclesPerUs, flops, sharedRate, storeRate, l2Rate, memoryRate, latency, stepLatency,
      launch, loadRate, powerCost;
};

struct Tuning {
  double rows, columns, stages, down, across, splitK, codeBytes;
  bool swap, warpMma, lateStores, earlyStart, repackA, repackB;
  Form form;
};

/// How the work falls on the SMs.
struct Grid {
  Grid(const Card &card, const Matmul &w, const Tuning &t) {
    double depth = 128.0 / bytesOf(w.a);
    steps = piecesOf(piecesOf(t.form.depthOf(w, depth), t.splitK), depth);
    parts = piecesOf(t.form.depthOf(w, depth), steps * depth);
    double cluster = t.down * t.across;
    blocks = t.form.rowsOfTiles(w, t.rows * t.down) * piecesOf(w.n, t.columns * t.across) *
             cluster * w.batches() * parts;
    double resident = card.sms - (cluster > 2 ? std::floor(card.sms / 11) : 0);
    waves = piecesOf(blocks, resident);
    // An early start takes the SMs that come free first. Unless those are nearly all, or two grids
    // fit side by side, they are spread unevenly over the paths to memory.
    double idle = card.sms - std::min(blocks, resident);
    // With a split K, the launch before is the small one that adds the parts.
    bool isUneven = (2 * idle < card.sms || parts > 1) && 16 * idle > card.sms;
    crowding = t.earlyStart && isUneven ? 1 + 0.28 * idle / card.sms : 1;
    // So are the SMs of a last wave that is not full.
    lastCrowding = waves > 1 ? 1 + 0.28 * (waves * resident - blocks) / card.sms / waves : 1;
  }
  double steps, parts, blocks, waves, crowding, lastCrowding;
};

double stepTime(const Card &card, const Matmul &w, const Tuning &t, const Grid &grid) {
  // Across K, b comes in whole panels, and one that starts inside a cache line touches twice as
  // many.
  bool ragged = !w.transposeB && bytesOf(w.b) > 1 && std::fmod(t.columns, 64) != 0;
  double columns = (ragged ? 128 * piecesOf(t.columns, 64) : t.columns) * t.form.products *
                   t.form.bytesOfWeight(w) / bytesOf(w.b);
  double rows = std::min<double>(t.rows, w.m);
  // The card merges neighbours' requests for one line: most of a's while it has few tiles, part of
  // a transposed a's, and some of all where no cluster has paired the blocks already.
  double unmerged = std::min(piecesOf(w.m, t.rows) / 5, w.transposeA && !t.repackA ? 0.65 : 1.0);
  double fromL2 =
      (unmerged * rows / t.across + columns / t.down) * (t.down * t.across > 1 ? 1 : 0.8);
  // Every warpgroup reads its part of one operand, and all of the other, from shared memory.
  double warpgroups = (t.swap ? t.columns : t.rows) / 64,
         width = t.swap ? t.rows : t.columns * t.form.products;
  double multiplying = 2 * 64 * width * 64 / card.flops;
  // A warpgroup decodes its weights, multiplies, and scales its sums, one after another.
  double decoding =
      t.form.bits > 0 ? (160 + (t.form.scaled ? width / 4 : 16)) / card.cyclesPerUs : 0;
  double alone = decoding > 0 ? decoding + multiplying + 80 / card.cyclesPerUs : 0;
  // With mma.sync, each warp also loads all of a into its registers.
  if (t.warpMma) {
    decoding = (105 + 3 * width) / card.cyclesPerUs;
    alone = decoding + 25 / card.cyclesPerUs;
  }
  // A stage of quantized weights holds several of the steps that are counted here.
  double steps = t.form.bits > 0 ? t.codeBytes * 8 / t.form.bits / 64 : 1;
  return overlapped({warpgroups * multiplying, warpgroups * decoding, alone,
                     warpgroups * ((decoding > 0 ? 0 : 64) + width) * 128 / card.sharedRate,
                     card.stepLatency / steps, (rows + columns) * 128 / card.loadRate,
                     grid.crowding * grid.blocks / grid.waves * fromL2 * 128 / card.l2Rate,
                     1.5 * card.latency / (t.stages - 1) / steps});
}

/// Of the kernels that copy an operand, or add the parts of K.
double helperTime(const Card &card, const Matmul &w, const Tuning &t, double parts) {
  double time = 0, batches = w.batches();
  if (parts > 1)
    time += card.launch + card.latency + parts * 8 * batches * w.m * w.n / card.memoryRate;
  for (auto [repacked, side] : {std::pair{t.repackA, w.m}, {t.repackB && !t.form.constantB, w.n}})
    if (repacked)
      time +=
          card.launch + card.latency + 4 * batches * side * w.k * bytesOf(w.a) / card.memoryRate;
  return time;
}

Estimate estimate(const Card &card, const Matmul &w, const Tuning &t) {
  Grid grid(card, w, t);
  double loop = grid.waves * grid.steps * stepTime(card, w, t, grid);
  // Each half of L2 keeps a copy of what its SMs read.
  double copiesOfB = w.m > t.rows * t.down ? 0.08 * t.form.bytesOfB(w) : 0;
  double memory =
      (t.form.tensorBytes(w) + copiesOfB) / card.memoryRate * grid.crowding * grid.lastCrowding;
  double storedBytes = grid.parts > 1 ? 4 : bytesOf(w.out) * (t.swap ? 1.25 : 1);
  double store =
      card.latency + std::min<double>(t.rows, w.m) * t.columns * storedBytes / card.storeRate;
  // Late stores are in part hidden behind the next tile.
  double stores = 1 + (grid.waves - 1) * (t.lateStores ? 0.5 : 1);
  double total = card.launch * (t.earlyStart ? 1 : 1.75) + overlapped({loop, memory}) +
                 stores * store + helperTime(card, w, t, grid.parts);
  // Busy tensor cores bring the card to its power limit, and so lower its clock.
  double busy = w.flops() * t.form.products * bytesOf(w.a) / 2 / (card.sms * card.flops);
  total += card.powerCost * busy;
  return {total * 1e-3, boundOf(memory >= loop, grid.blocks < 0.75 * grid.waves * card.sms)};
}

} // namespace

Estimator makeEstimator(const Schedule &schedule, const Json &arch) {
  ParameterReader tile(schedule, "wg_tile"), stages(schedule, "stages", 4),
      down(schedule, "cluster", 1), across(schedule, "cluster_across", 1),
      earlyStart(schedule, "early_start", 1), splitK(schedule, "split_k", 1),
      swap(schedule, "swap"), warpMma(schedule, "warp_mma"), codeBytes(schedule, "code_bytes", 128),
      lateStores(schedule, "late_stores"), repackA(schedule, "repack_a"),
      repackB(schedule, "repack_b");
  if (!tile)
    return {};
  return [=, card = Card(arch)](const Env &env) {
    return estimate(card, matmulOf(env),
                    {tile(env, 0), tile(env, 1), stages(env), down(env), across(env), splitK(env),
                     codeBytes(env), swap(env) != 0, warpMma(env) != 0, lateStores(env) != 0,
                     earlyStart(env) != 0, repackA(env) != 0, repackB(env) != 0, Form(env)});
  };
}

Json peakOf(const Json &arch, const Matmul &workload) {
  Card card(arch);
  return {{"gflops", card.sms * card.flops * 1e-3 * 2 / bytesOf(workload.a)},
          {"gb_per_s", archNumber(arch, "memory_gb_per_s")}};
}

} // namespace lh::cuda
