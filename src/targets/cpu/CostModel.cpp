#include "targets/cpu/CostModel.h"

#include "config/Arch.h"
#include "config/WorkloadSlots.h"
#include "support/Numbers.h"
#include "targets/FormCosts.h"

namespace lh::cpu {
namespace {

// Times are in cycles, and rates in bytes a cycle, of one core.
constexpr double fmaUnits = 2, fmaLatency = 4, loadUnits = 2, startOfThreads = 1500,
                 startOfRunBytes = 512, l1Ways = 8;
constexpr int64_t l1WayBytes = 4096;

struct Cpu {
  explicit Cpu(const Json &arch)
      : vectorBytes(archNumber(arch, "vector_bytes")),
        registers(archNumber(arch, "vector_registers")), cores(archNumber(arch, "cores")),
        l2Bytes(archNumber(arch, "l2_kib") * 1024), l3Bytes(archNumber(arch, "l3_kib") * 1024),
        cyclesPerMs(archNumber(arch, "clock_ghz") * 1e6),
        l3Rate(archNumber(arch, "l3_bytes_per_cycle")),
        memoryRate(archNumber(arch, "memory_bytes_per_cycle")) {}
  double vectorBytes, registers, cores, l2Bytes, l3Bytes, cyclesPerMs, l3Rate, memoryRate;
};

struct Tuning {
  double threads, regM, regN, wgM, wgN, kTile, group;
  bool packA, packB;
};

class Model {
public:
  Model(const Cpu &cpu, const Matmul &workload, const Tuning &tuning)
      : cpu(cpu), w(workload), t(tuning), lanes(cpu.vectorBytes / bytesOf(w.acc)),
        steps(piecesOf(w.k, t.kTile)) {}

  Estimate estimate() const {
    double tasks = piecesOf(w.m, t.wgM) * piecesOf(w.n, t.wgN) * w.batches();
    double threads = std::min({t.threads, tasks, cpu.cores});
    double work = w.batches() * overTiles(w.m, w.n, t.wgM, t.wgN, [&](double rows, double columns) {
                    return taskCycles(rows, columns);
                  });
    double largest = taskCycles(std::min<double>(t.wgM, w.m), std::min<double>(t.wgN, w.n));
    // Cores are never quite as fast as each other, which smaller tasks even out.
    double shared = threads == 1 ? work
                                 : startOfThreads + 0.03 * largest +
                                       std::max(largest, piecesOf(tasks, threads) * work / tasks);
    double memory = tensorBytesOf(w) / rateFrom(tensorBytesOf(w)) / threads;
    return {overlapped({shared, memory}) / cpu.cyclesPerMs,
            boundOf(memory > shared, threads < 0.75 * std::min(t.threads, cpu.cores))};
  }

private:
  /// The sum over the full and the partial tiles of a matrix.
  template <typename Cost>
  static double overTiles(double m, double n, double rows, double columns, Cost cost) {
    double sum = 0;
    for (auto [down, height] : {std::pair{std::floor(m / rows), rows}, {1, std::fmod(m, rows)}})
      for (auto [across, width] :
           {std::pair{std::floor(n / columns), columns}, {1, std::fmod(n, columns)}})
        if (down * height * across * width > 0)
          sum += down * across * cost(height, width);
    return sum;
  }

  double rateFrom(double bytes) const {
    if (bytes < cpu.l2Bytes)
      return cpu.vectorBytes;
    return bytes < cpu.l3Bytes / 2 ? cpu.l3Rate : cpu.memoryRate;
  }

  /// Of a register tile, along all of K.
  double tileCycles(double rows, double columns) const {
    double across = piecesOf(columns, lanes), sums = rows * across;
    // Integers are multiplied into a spare register and then added, except in fours.
    bool fused = !isInteger(w.acc) || t.group == 4;
    // A single row takes b straight from memory.
    double spilled =
        std::max(0.0, sums + (rows > 1 ? across : 0) + (fused ? 1 : 2) - cpu.registers);
    double loads = rows + across;
    double widening = w.a == w.acc ? 0 : (t.packA ? 0 : rows) + (t.packB ? 0 : across);
    double step = std::max(
        {(sums * (fused ? 1 : 2) + widening) / fmaUnits, fmaLatency + 0.4, loads / loadUnits});
    // Rows of a that share a set of L1 push each other out.
    bool shareSets = !t.packA && !w.transposeA && w.k * bytesOf(w.a) % l1WayBytes == 0;
    double evicted = shareSets ? std::max(0.0, rows - l1Ways) : 0;
    // b comes from further away than a.
    return w.k / t.group * (step + evicted + 4 * spilled + 0.02 * rows + 0.1 * across) +
           steps * (12 + sums) + sums * w.postOps.size();
  }

  double taskCycles(double rows, double columns) const {
    double bytesOfA = rows * w.k * bytesOf(w.a), bytesOfB = columns * w.k * bytesOf(w.b);
    double packing =
        (t.packA ? rows * w.k / (w.transposeA ? 2 : lanes * t.group) : 0) +
        (t.packB ? columns * w.k / lanes * (w.transposeB ? 3 / t.group : 3 * cpu.vectorBytes / 64)
                 : 0);
    // Prefetches hide most of this.
    double reading = 0.25 * (bytesOfA + bytesOfB) / rateFrom(tensorBytesOf(w));
    // Each run along a row of b starts with a wait for memory.
    if (bytesOfB * w.n / columns > cpu.l2Bytes && !w.transposeB)
      reading += w.k * startOfRunBytes / rateFrom(tensorBytesOf(w));
    return 30 + t.regM + packing + reading +
           overTiles(rows, columns, t.regM, t.regN,
                     [&](double height, double width) { return tileCycles(height, width); });
  }

  const Cpu &cpu;
  const Matmul &w;
  const Tuning &t;
  double lanes, steps;
};

} // namespace

Estimator makeEstimator(const Schedule &schedule, const Json &arch) {
  ParameterReader reg(schedule, "reg_tile"), wg(schedule, "wg_tile"), kTile(schedule, "k_tile"),
      group(schedule, "k_group", 1), threads(schedule, "threads", 1), packA(schedule, "pack_a"),
      packB(schedule, "pack_b"), splitK(schedule, "split_k", 1);
  if (!reg || !wg || !kTile)
    return {};
  return [=, cpu = Cpu(arch)](const Env &env) {
    Tuning tuning{threads(env), reg(env, 0), reg(env, 1),     wg(env, 0),     wg(env, 1),
                  kTile(env),   group(env),  packA(env) != 0, packB(env) != 0};
    // Each group of rows is a product of its own, and so is each of several on one a.
    Form form(env);
    Matmul product = matmulOf(env);
    if (form.groups > 1) {
      product.batch = std::min(product.m, static_cast<int64_t>(form.groups));
      product.m /= *product.batch;
    }
    product.k = ceilDiv(product.k, static_cast<int64_t>(splitK(env)));
    product.batch = product.batches() * static_cast<int64_t>(splitK(env));
    Estimate estimate = Model(cpu, product, tuning).estimate();
    estimate.timeMs *= form.products;
    return estimate;
  };
}

} // namespace lh::cpu
