#include "compiler/cuda/CostModel.h"

#include "compiler/Costs.h"
#include "config/Arch.h"
#include "config/WorkloadKeys.h"

namespace lh::cuda {
namespace {

constexpr double flopsPerCycle = 4096; // of one SM, on 16-bit types

/// Times are in microseconds, and rates are for one microsecond; all but two are of one SM.
struct Card {
  explicit Card(const Json &arch)
      : sms(archNumber(arch, "sms")), flops(flopsPerCycle * archNumber(arch, "clock_ghz") * 1e3),
        sharedRate(archNumber(arch, "shared_gb_per_s") * 1e3),
        storeRate(archNumber(arch, "store_gb_per_s") * 1e3),
        l2Rate(archNumber(arch, "l2_gb_per_s") * 1e3),
        memoryRate(archNumber(arch, "memory_gb_per_s") * archNumber(arch, "memory_efficiency") *
                   1e3),
        latency(archNumber(arch, "memory_latency_us")),
        stepLatency(archNumber(arch, "step_latency_us")), launch(archNumber(arch, "launch_us")),
        loadRate(arch.contains("load_gb_per_s") ? archNumber(arch, "load_gb_per_s") * 1e3
                                                : INFINITY) {}
  double sms, flops, sharedRate, storeRate, l2Rate, memoryRate, latency, stepLatency, launch,
      loadRate;
};

struct Tuning {
  double rows, columns, stages, cluster, splitK;
  bool swap, repackA, repackB;
};

Estimate estimate(const Card &card, const Workload &w, const Tuning &t) {
  double bytes = bytesOf(w.a), depth = 128 / bytes, batches = w.batches();
  double steps = piecesOf(piecesOf(w.k, t.splitK), depth), parts = piecesOf(w.k, steps * depth);
  double blocks =
      piecesOf(w.m, t.rows * t.cluster) * t.cluster * piecesOf(w.n, t.columns) * batches * parts;
  double waves = piecesOf(blocks, card.sms), rows = std::min<double>(t.rows, w.m);

  // Across K, b comes in whole panels, and one that starts inside a cache line touches twice as
  // many.
  bool ragged = !w.transposeB && bytes > 1 && std::fmod(t.columns, 64) != 0;
  double columns = ragged ? 128 * piecesOf(t.columns, 64) : t.columns;
  double warpgroups = (t.swap ? t.columns : t.rows) / 64, width = t.swap ? t.rows : t.columns;

  // In a K step every warpgroup reads its part of one operand, and all of the other, from shared
  // memory.
  double step = overlapped({2 * t.rows * t.columns * 64 / card.flops,
                            warpgroups * (64 + width) * 128 / card.sharedRate, card.stepLatency,
                            (rows + columns) * 128 / card.loadRate,
                            blocks / waves * (rows + columns / t.cluster) * 128 / card.l2Rate,
                            card.latency / (t.stages - 1)});
  // The blocks of a cluster wait for each other.
  double loop = waves * steps * step * (t.cluster > 1 ? 1.09 : 1);
  double memory = w.bytes() / card.memoryRate;
  double store = card.latency / 4 +
                 rows * t.columns * (parts > 1 || t.swap ? 4 : bytesOf(w.out)) / card.storeRate;
  double total = card.launch + overlapped({loop, memory}) + waves * store;

  double extraKernel = card.launch + card.latency;
  if (parts > 1)
    total += extraKernel +
             parts * (card.latency * t.columns / 128 + 4 * batches * w.m * w.n / card.memoryRate);
  for (auto [repacked, side] : {std::pair{t.repackA, w.m}, {t.repackB, w.n}})
    total += repacked ? extraKernel + 4 * batches * side * w.k * bytes / card.memoryRate : 0;
  return {total * 1e-3, memory >= loop                     ? "memory"
                        : blocks < 0.75 * waves * card.sms ? "occupancy"
                                                           : "compute"};
}

} // namespace

Estimator makeEstimator(const Schedule &schedule, const Json &arch) {
  ParameterReader tile(schedule, "wg_tile"), stages(schedule, "stages", 4),
      cluster(schedule, "cluster", 1), splitK(schedule, "split_k", 1), swap(schedule, "swap"),
      repackA(schedule, "repack_a"), repackB(schedule, "repack_b");
  if (!tile)
    return {};
  return [=, card = Card(arch)](const Env &env) {
    return estimate(card, workloadOf(env),
                    {tile(env, 0), tile(env, 1), stages(env), cluster(env), splitK(env),
                     swap(env) != 0, repackA(env) != 0, repackB(env) != 0});
  };
}

Json peakOf(const Json &arch, const Workload &workload) {
  Card card(arch);
  return {{"gflops", card.sms * card.flops * 1e-3 * 2 / bytesOf(workload.a)},
          {"gb_per_s", archNumber(arch, "memory_gb_per_s")}};
}

} // namespace lh::cuda
