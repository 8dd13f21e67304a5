#include "targets/xe/CostModel.h"

#include "config/Arch.h"
#include "config/WorkloadSlots.h"
#include "targets/FormCosts.h"
#include "targets/xe/Hardware.h"

#include <cmath>
#include <numeric>

namespace lh::xe {
namespace {

struct Card {
  explicit Card(const Json &arch)
      : cores(archNumber(arch, "xe_cores")), engines(archNumber(arch, "engines_per_core")),
        subgroups(archNumber(arch, "subgroups_per_core")),
        cyclesPerMs(archNumber(arch, "clock_ghz") * 1e6),
        dpasCycles(archNumber(arch, "dpas_cycles")), l1Bytes(archNumber(arch, "l1_kib") * 1024),
        l1Rate(archNumber(arch, "l1_bytes_per_cycle")),
        l2Bytes(archNumber(arch, "l2_mib") * 0x1p20),
        l2Rate(archNumber(arch, "l2_bytes_per_cycle")),
        memoryRate(archNumber(arch, "memory_gb_per_s") * archNumber(arch, "memory_efficiency") *
                   1e6 / cyclesPerMs),
        latency(archNumber(arch, "memory_latency_cycles")),
        launch(archNumber(arch, "launch_us") * 1e-3 * cyclesPerMs) {}

  // Times are in cycles, and rates in bytes a cycle: of one core for the caches.
  double cores, engines, subgroups, cyclesPerMs, dpasCycles, l1Bytes, l1Rate, l2Bytes, l2Rate,
      memoryRate, latency, launch;
};

bool isFloat8(DType type) { return bytesOf(type) == 1 && !isInteger(type); }

struct Tuning {
  double wgM, wgN, sgM, sgN, kTile, prefetch, prefetchSteps, prefetchDelay, registers, splitK, band;
  bool repackA, repackB;
  Form form;
};

/// What one subgroup spends on one operand in one K step.
struct OperandCost {
  double messages, instructions, registers;
};

class Model {
public:
  Model(const Card &card, const Matmul &workload, const Tuning &tuning)
      : card(card), w(workload), t(tuning), bytes(bytesOf(w.a)),
        tileRows(t.form.rowsOfTiles(w, t.wgM)), tileColumns(piecesOf(w.n, t.wgN)),
        steps(piecesOf(piecesOf(t.form.depthOf(w, t.kTile), t.splitK), t.kTile)),
        parts(piecesOf(t.form.depthOf(w, t.kTile), steps * t.kTile)),
        workgroups(tileRows * tileColumns * w.batches() * parts),
        subgroups(t.wgM / t.sgM * t.wgN / t.sgN), perCore(piecesOf(workgroups, card.cores)),
        resident(
            std::clamp(std::floor(card.subgroups * 128 / t.registers / subgroups), 1.0, perCore)) {}

  Estimate estimate() const {
    double alone = stepCycles(1), together = stepCycles(resident);
    // A workgroup's step waits for memory, unless prefetches or its neighbours fill the time.
    double lead = t.prefetch * t.prefetchSteps - std::min(t.prefetchDelay, t.prefetchSteps - 1);
    double ahead = std::clamp(lead, 0.0, steps - 1);
    double held = resident * (ahead + t.prefetchSteps) * (t.wgM + t.wgN) * t.kTile * bytes;
    ahead *= std::min(1.0, card.l1Bytes / held);
    double waiting = (card.latency + alone) / (1 + ahead);
    double waves = perCore / resident;
    double loop = steps * std::max(waves * together, std::ceil(waves) * waiting);

    // Memory is at its best when every core asks for as much.
    double balance = workgroups / (perCore * card.cores);
    double inputs = inputBytes() / card.memoryRate / std::pow(balance, 0.25);
    double outputs = epilogueBytes() / card.memoryRate;
    double fill = std::ceil(waves) * card.latency + perCore * storeCycles();
    double total = card.launch + fill + outputs + std::max(loop, inputs) +
                   0.02 * std::min(loop, inputs) + repackCycles();
    if (parts > 1)
      total += card.launch + parts * card.latency + 2 * partialBytes() / (card.cores * card.l2Rate);

    double busyShare = balance * std::min(1.0, resident * subgroups / card.engines);
    return {total / card.cyclesPerMs,
            boundOf(inputs + outputs >= loop, waiting > together || busyShare < 0.75)};
  }

private:
  bool isBlockable(int64_t rows, int64_t columns, int64_t elementBytes) const {
    int64_t pitch = columns * elementBytes;
    return allowsBlockAccess(rows, pitch, pitch,
                             w.batches() > 1 ? rows * pitch % baseAlignment : 0);
  }

  /// Each block of neighbouring windows is a load with an address of its own.
  OperandCost windowsCost() const {
    double rows = std::gcd(std::gcd(int64_t(t.form.rowWindows), int64_t(t.sgM)), maxBlockRows);
    double loads = t.sgM / rows * piecesOf(t.kTile * bytes, maxBlockBytes),
           registers = t.sgM * t.kTile * bytes / registerBytes;
    if (t.form.channels * bytes < maxBlockBytes)
      return {2 * registers, 16 * registers, 5 * registers};
    return {loads, 16 * loads + (rows < maxDpasRows ? 2 * registers : 0), registers + 3 * loads};
  }

  /// Only some of the weights are decoded at a time.
  OperandCost codesCost() const {
    double codes = t.sgN * t.kTile * t.form.bits / 8, words = t.sgN * t.kTile / 2 / lanes;
    return {codes / (lanes * dpasDepthBytes), 6 * words + t.sgM * t.sgN / lanes,
            codes / registerBytes + words / 2};
  }

  OperandCost operandCost(bool isA) const {
    if (isA && t.form.channels > 0)
      return windowsCost();
    if (!isA && t.form.bits > 0)
      return codesCost();
    bool transposed = isA ? w.transposeA && !t.repackA : w.transposeB;
    int64_t outer = isA ? w.m : w.n;
    double side = isA ? t.sgM : t.sgN, elements = side * t.kTile;
    double registers = std::max(elements * bytes / registerBytes, t.kTile * bytes / dpasDepthBytes);
    bool alongK = isA != transposed; // whether rows run along K
    bool blocks = (isA ? t.repackA : t.repackB) ||
                  (alongK ? isBlockable(outer, w.k, bytes) : isBlockable(w.k, outer, bytes));
    if (!blocks || (isA && transposed && (bytes == 1 || side == 1))) {
      // Each load has an address for each lane; when those lie in different rows, a line each.
      double loads = elements / lanes;
      return {loads * (transposed ? 8 : 1), 8 * loads, registers + 2 * loads};
    }
    double rowsOfBlock = transposed ? lanes : maxBlockRows,
           bytesOfBlock = transposed ? 32 : maxBlockBytes;
    double loads = piecesOf(alongK ? side : t.kTile, rowsOfBlock) *
                   piecesOf((alongK ? t.kTile : side) * bytes, bytesOfBlock);
    double moves = isA && transposed ? elements / lanes : 0;
    return {loads, 2 * loads + moves, registers * (moves > 0 ? 5 : 1)};
  }

  /// One K step of `count` workgroups on one core.
  double stepCycles(double count) const {
    OperandCost a = operandCost(true), b = operandCost(false);
    double products = t.form.products;
    b = {b.messages * products, b.instructions * products, b.registers * products};
    double dpasRows = std::min<double>(t.sgM, maxDpasRows);
    double dpas = products * t.sgM / dpasRows * t.sgN / lanes * t.kTile * bytes / dpasDepthBytes;
    // 8-bit floats are widened in registers, and multiplied as f16.
    if (isFloat8(w.a))
      for (OperandCost *operand : {&a, &b}) {
        operand->instructions += operand->registers * (w.a == DType::F8E4M3 ? 10 : 2);
        operand->registers *= 2;
      }
    dpas *= isFloat8(w.a) ? 2 : 1;
    double weightBytes = products * t.form.bytesOfWeight(w);
    double fetched = (t.wgM * bytes + t.wgN * weightBytes) * t.kTile;
    double prefetches =
        t.prefetch > 0 ? std::max(2 / t.prefetchSteps, fetched / subgroups / 2048) : 0;
    double instructions = a.instructions + b.instructions + 7 * prefetches + 4;

    // The compiler keeps some registers for addresses, and the epilogue needs some of its own.
    double needed = products * t.sgM * t.sgN * 4 / registerBytes +
                    std::max(a.registers + b.registers, epilogueRegisters()) + 24;
    double spilled = std::max(0.0, needed - t.registers);
    double spillCycles = spilled > 0 ? card.latency + 16 * spilled : 0;

    double threads = count * subgroups;
    double engine = piecesOf(threads, card.engines) *
                    (dpas * card.dpasCycles * std::max(dpasRows, 4.0) / maxDpasRows + instructions +
                     spillCycles);
    double l1 = threads * ((t.sgM * bytes + t.sgN * weightBytes) * t.kTile / card.l1Rate +
                           2 * (a.messages + b.messages));
    // A row shorter than a cache line still moves the line.
    double lineUse = std::min(1.0, t.kTile * bytes * (t.prefetch > 0 ? t.prefetchSteps : 1) / 64);
    return overlapped({engine, l1, count * fetched / lineUse / card.l2Rate}) *
           (spilled > 0 ? 2 : 1);
  }

  bool storesBlocks() const { return isBlockable(w.m, w.n, bytesOf(w.out)); }
  double epilogueRegisters() const {
    double partialsInFlight = parts > 1 ? t.sgM * t.sgN * 2 / registerBytes : 0;
    // Intel's compiler interleaves the polynomials of many rows.
    double forGelu = std::ranges::count(w.postOps, PostOp{PostOp::Kind::Gelu}) ? 96 : 0;
    return (storesBlocks() ? 16 : 64) + partialsInFlight + forGelu;
  }
  double storeCycles() const {
    double rows = t.sgM * t.sgN / lanes;
    return piecesOf(subgroups, card.engines) * rows * (storesBlocks() ? 2 : 12) *
           (1.0 + w.postOps.size());
  }

  double bytesOfA() const { return t.form.bytesOfA(w); }
  double bytesOfB() const { return t.form.bytesOfB(w); }
  double partialBytes() const { return 4 * parts * w.batches() * w.m * w.n; }

  double epilogueBytes() const {
    double matrices = 1 + w.accumulate;
    for (const PostOp &op : w.postOps)
      matrices += op.hasInput() && op.kind != PostOp::Kind::Bias;
    double spilledPartials =
        parts > 1 && partialBytes() > card.l2Bytes / 2 ? 2 * partialBytes() : 0;
    return matrices * w.batches() * w.m * w.n * bytesOf(w.out) + spilledPartials;
  }

  /// Workgroups that run together share their operands in L2; from one wave to the next only a
  /// band of a stays, and only if it fits.
  double inputBytes() const {
    // Short runs of a row use cache lines and DRAM pages badly.
    double alongK = t.kTile * (t.prefetch > 0 ? t.prefetchSteps * t.prefetch : 1);
    auto waste = [&](double run) { return std::max(1.0, 128 / (run * bytes)); };
    double a = bytesOfA() * waste(w.transposeA ? t.wgM : alongK),
           b = bytesOfB() * waste(w.transposeB ? alongK : t.wgN);
    // Workgroups that share a column of b drift apart, and some of it is fetched again.
    b *= 1 + 0.1 * std::log2(tileRows);
    if ((bytesOfA() + bytesOfB()) / w.batches() < 0.75 * card.l2Bytes)
      return a + b;
    double wave = card.cores * resident;
    double rows = std::min({std::max(t.band, wave / tileColumns), tileRows, wave});
    double columns = std::clamp(wave / rows, 1.0, tileColumns);
    bool bandStays = (rows * t.wgM + columns * t.wgN) * w.k * bytes < card.l2Bytes;
    return a * (bandStays ? 1 : tileColumns / columns) + b * tileRows / rows;
  }

  double repackCycles() const {
    auto copy = [&](double size) {
      return card.launch + card.latency + 2 * size / card.memoryRate;
    };
    return (t.repackA ? copy(bytesOfA() * (w.transposeA ? 3 : 1)) : 0) +
           (t.repackB && !t.form.constantB ? copy(bytesOfB()) : 0);
  }

  const Card &card;
  const Matmul &w;
  const Tuning &t;
  double bytes, tileRows, tileColumns, steps, parts, workgroups, subgroups, perCore, resident;
};

} // namespace

Estimator makeEstimator(const Schedule &schedule, const Json &arch) {
  ParameterReader wg(schedule, "wg_tile"), sg(schedule, "sg_tile"), kTile(schedule, "k_tile");
  if (!wg || !sg || !kTile)
    return {};
  ParameterReader prefetch(schedule, "prefetch", 0), steps(schedule, "prefetch_steps", 1),
      delay(schedule, "prefetch_delay", 0), registers(schedule, "registers", 128),
      splitK(schedule, "split_k", 1), band(schedule, "wg_order", 1),
      repackA(schedule, "repack_a", 0), repackB(schedule, "repack_b", 0);
  return [=, card = Card(arch)](const Env &env) {
    Tuning tuning{wg(env, 0),    wg(env, 1),        sg(env, 0),        sg(env, 1),     kTile(env),
                  prefetch(env), steps(env),        delay(env),        registers(env), splitK(env),
                  band(env),     repackA(env) != 0, repackB(env) != 0, Form(env)};
    return Model(card, matmulOf(env), tuning).estimate();
  };
}

Json peakOf(const Json &arch, const Matmul &workload) {
  Card card(arch);
  double flopsPerDpas =
      2.0 * maxDpasRows * lanes * dpasDepthBytes / (isFloat8(workload.a) ? 2 : bytesOf(workload.a));
  return {{"gflops",
           card.cores * card.engines * flopsPerDpas / card.dpasCycles * card.cyclesPerMs * 1e-6},
          {"gb_per_s", archNumber(arch, "memory_gb_per_s")}};
}

} // namespace lh::xe
