#include "targets/amd/CostModel.h"

#include "config/Arch.h"
#include "targets/FormCosts.h"

namespace lh::amd {
namespace {

constexpr double simds = 4, lanes = 64, registersOfSimd = 512;

/// Times are in cycles, and rates are for one cycle. Only `memoryRate` is of the whole card.
struct Card {
  explicit Card(const Json &arch)
      : units(archNumber(arch, "compute_units")), ghz(archNumber(arch, "clock_ghz")),
        ldsBytes(archNumber(arch, "lds_bytes")), ldsRate(4 * archNumber(arch, "lds_banks")),
        l2Rate(archNumber(arch, "l2_bytes_per_cycle")),
        memoryRate(archNumber(arch, "memory_gb_per_s") * archNumber(arch, "memory_efficiency") /
                   ghz),
        latency(archNumber(arch, "memory_latency_cycles")),
        barrier(archNumber(arch, "barrier_cycles")),
        launch(archNumber(arch, "launch_us") * ghz * 1e3),
        f16Flops(archNumber(arch, "f16_flops_per_cycle")),
        f32Flops(archNumber(arch, "f32_flops_per_cycle")),
        f64Flops(archNumber(arch, "f64_flops_per_cycle")),
        isNewer(member(arch, "chip") == "gfx950") {}

  /// The bytes of an element as the MFMA takes it.
  double operandBytes(DType type) const {
    bool isWidened =
        isNewer ? type == DType::F8E4M3FNUZ || type == DType::F8E5M2FNUZ : type == DType::F8E5M2;
    return isWidened ? 2 : bytesOf(type);
  }
  double flops(DType type) const {
    if (bytesOf(type) > 2)
      return bytesOf(type) == 4 ? f32Flops : f64Flops;
    return f16Flops * 2 / operandBytes(type);
  }

  double units, ghz, ldsBytes, ldsRate, l2Rate, memoryRate, latency, barrier, launch;
  double f16Flops, f32Flops, f64Flops;
  bool isNewer;
};

struct Tuning {
  double rows, columns, waveRows, waveColumns, depth, stages, splitK;
  bool pingPong, directLoads, repackA, repackB;
};

/// What one workgroup takes of a compute unit.
struct Workgroup {
  Workgroup(const Card &card, const Matmul &w, const Form &form, const Tuning &t)
      : waves(t.rows / t.waveRows * t.columns / t.waveColumns),
        rowBytes(t.depth * card.operandBytes(w.a)),
        stepBytes((t.rows + form.products * t.columns) * rowBytes),
        readBytes((t.waveRows + form.products * t.waveColumns) * rowBytes) {
    bool isFloat8 = card.operandBytes(w.a) == 1 && !isInteger(w.a);
    bool isDeep = card.isNewer && isFloat8 && rowBytes >= 128;
    flops = card.flops(w.a) / (card.isNewer && isFloat8 && !isDeep ? 2 : 1);
    fetchedSteps = t.stages == 2 && rowBytes < 128 ? 2 : 1;
    // Sums, fragments, loads on their way, and addresses.
    double held = t.pingPong ? 1 : (isDeep ? 96 : 64) / rowBytes;
    double sums = t.waveRows * t.waveColumns * (form.scaled ? 2 : form.products);
    double bytes = sums * bytesOf(w.acc) + held * readBytes +
                   (t.directLoads ? 0.25 : fetchedSteps + 0.25) * stepBytes / waves;
    registers = bytes / (4 * lanes) + 24;
    double wavesOfSimd = std::min(std::floor(registersOfSimd / registers), 8.0);
    resident = std::min(std::floor(wavesOfSimd / piecesOf(waves, simds)),
                        std::floor(card.ldsBytes / (t.stages * stepBytes)));
  }
  /// `readBytes` are those that one wave reads from LDS in a step.
  double waves, rowBytes, stepBytes, readBytes, flops, fetchedSteps, registers;
  /// How many fit on a compute unit; 0 if even one spills.
  double resident;
};

/// Of `together` workgroups on one compute unit.
double stepTime(const Card &card, const Matmul &w, const Form &form, const Tuning &t,
                const Workgroup &group, double together) {
  double busiestSimd = piecesOf(together * group.waves, simds);
  double sums = form.products * t.waveRows * t.waveColumns;
  double mfma = busiestSimd * 2 * sums * t.depth / (group.flops / simds);
  // A SIMD does a quarter of a wave's lanes in a cycle.
  constexpr double instructionsOfWeight = 2.5;
  double decoding = form.bits > 0 ? instructionsOfWeight * t.columns * t.depth / group.waves : 0;
  double arithmetic = busiestSimd * (decoding + (form.scaled ? sums : 0)) / (lanes / 4);
  // An operand that lies across K and passes through registers is written in small pieces.
  double acrossRows =
      (w.transposeA && !t.repackA ? t.rows : 0) + (!w.transposeB && !t.repackB ? t.columns : 0);
  double written =
      t.directLoads ? group.stepBytes / 2 : group.stepBytes + acrossRows * group.rowBytes / 2;
  double lds = together * (group.waves * group.readBytes + written) / card.ldsRate;
  double shareOfB = form.products * form.bytesOfWeight(w) / bytesOf(w.b);
  double rows = std::min<double>(t.rows, w.m) + shareOfB * std::min<double>(t.columns, w.n);
  // A step of half a cache line asks for the line twice, unless two steps are fetched together.
  double alongShare = 1 - acrossRows / (t.rows + t.columns);
  double waste = group.rowBytes * group.fetchedSteps < 128 ? 1 + alongShare / 4 : 1;
  double loads = together * rows * group.rowBytes * waste / card.l2Rate;
  double inFlight = t.directLoads ? t.stages - 1 : (1 + group.fetchedSteps) / 2;
  double busy = overlapped({mfma + arithmetic, lds, loads, card.latency / inFlight});
  // After a barrier the matrix units wait for LDS, unless another wave has work for them.
  double exposed = t.pingPong ? 0.3 * card.barrier : card.barrier * (t.stages == 1 ? 3 : 1);
  return (busy + exposed / together) * (group.resident < 1 ? 3 : 1);
}

/// Of the kernels that copy an operand, or add the parts of K.
double helperTime(const Card &card, const Matmul &w, const Form &form, const Tuning &t,
                  double parts) {
  double time = 0, batches = w.batches();
  if (parts > 1)
    time += card.launch + 2 * card.latency +
            2 * parts * bytesOf(w.acc) * batches * w.m * w.n / card.memoryRate;
  for (auto [repacked, side] : {std::pair{t.repackA, 1.0 * w.m},
                                {t.repackB && !form.constantB, form.products * form.groups * w.n}})
    if (repacked)
      time += card.launch + card.latency +
              4 * batches * side * w.k * card.operandBytes(w.a) / card.memoryRate;
  return time;
}

Estimate estimate(const Card &card, const Matmul &w, const Form &form, const Tuning &t) {
  Workgroup group(card, w, form, t);
  double needed = piecesOf(piecesOf(w.k, t.splitK), t.depth);
  double parts = piecesOf(w.k, needed * t.depth), steps = piecesOf(needed, t.stages) * t.stages;
  double groups = form.rowsOfTiles(w, t.rows) * piecesOf(w.n, t.columns) * w.batches() * parts;
  double ofUnit = piecesOf(groups, card.units);
  double rounds = piecesOf(ofUnit, std::max(group.resident, 1.0));
  double together = piecesOf(ofUnit, rounds);
  double loop = rounds * steps * stepTime(card, w, form, t, group, together);
  double memory = form.tensorBytes(w) / card.memoryRate;
  double stored = std::min<double>(t.rows, w.m) * t.columns * bytesOf(parts > 1 ? w.acc : w.out);
  double ends = rounds * (2 * card.latency + together * stored / card.l2Rate);
  double total =
      card.launch + overlapped({loop, memory}) + ends + helperTime(card, w, form, t, parts);
  const char *bound = groups < 0.75 * ofUnit * card.units ? "occupancy" : "compute";
  return {total / card.ghz * 1e-6, memory >= loop ? "memory" : bound};
}

} // namespace

Estimator makeEstimator(const Schedule &schedule, const Json &arch) {
  ParameterReader tile(schedule, "wg_tile"), waveTile(schedule, "sg_tile"),
      depth(schedule, "k_tile"), stages(schedule, "stages", 2), splitK(schedule, "split_k", 1),
      pingPong(schedule, "ping_pong"), directLoads(schedule, "direct_loads"),
      repackA(schedule, "repack_a"), repackB(schedule, "repack_b");
  if (!tile || !waveTile || !depth)
    return {};
  return [=, card = Card(arch)](const Env &env) {
    return estimate(card, matmulOf(env), Form(env),
                    {tile(env, 0), tile(env, 1), waveTile(env, 0), waveTile(env, 1), depth(env),
                     stages(env), splitK(env), pingPong(env) != 0, directLoads(env) != 0,
                     repackA(env) != 0, repackB(env) != 0});
  };
}

Json peakOf(const Json &arch, const Matmul &workload) {
  Card card(arch);
  return {{"gflops", card.units * card.flops(workload.a) * card.ghz},
          {"gb_per_s", archNumber(arch, "memory_gb_per_s")}};
}

} // namespace lh::amd
