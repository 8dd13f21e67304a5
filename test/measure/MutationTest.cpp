// The check's two promises, over random programs and the shipped workloads: spoilt ones fail, and
// right kernels pass. docs/figures.md quotes what this prints with LH_EXTENDED=1.

#include "Catch.h"
#include "ConfigFixture.h"
#include "measure/Bench.h"
#include "measure/CompiledReference.h"
#include "measure/FurtherRuns.h"
#include "measure/Inputs.h"
#include "measure/Mutations.h"
#include "measure/RandomPrograms.h"
#include "runtime/cpu/CpuDevice.h"
#include "worker/Worker.h"

#include <cmath>
#include <iostream>

using namespace lh;
using testing::randomProgram;

namespace {

bool isExtended() { return environment("LH_EXTENDED") == "1"; }

/// A workload, as a user would give it.
class Subject {
public:
  /// A random program.
  Subject(int seed, const std::string &dtype) : name(cat("program ", seed)), seed(seed) {
    fixture.write("network.mlir", randomProgram(seed, dtype));
    load("mlir: network.mlir");
  }
  /// A shipped workload.
  Subject(const std::string &keys, int seed) : name(keys), seed(seed), shipped(true) { load(keys); }

  /// Its reference, which `edit` may spoil.
  bundle::Program reference(const std::function<void(mlir::Operation *)> &edit = nullptr) const {
    return testing::Payload(payload::payloadOf(workload).source.text, edit).program;
  }

  bundle::Program kernelsForCpu() const {
    fs::path folder = fixture.folder.path;
    ProgramOutput output = runProgram(
        {programPath().replace_filename("lh"), "pack", folder / "c.yaml", "-o", folder / "bundle"},
        600);
    INFO(output.text);
    REQUIRE(output.succeeded);
    return bundle::read(folder / "bundle").points.front().program.at(workload.sizes());
  }

  std::string name;
  int seed;
  bool shipped = false;
  Workload workload;

private:
  void load(const std::string &keys) {
    workload = fixture.points(cat("schedule: cpu\nworkload: {", keys, "}\n")).front().workload;
  }

  ConfigFixture fixture;
};

std::vector<std::string> shippedIn(const std::string &dtype) {
  std::vector<std::string> all = {
      "use: attention, batch: 1, heads: 4, kv_heads: 2, q_len: 33, kv_len: 200, head_dim: 32",
      cat("use: attention, batch: 2, heads: 1, kv_heads: 1, q_len: 9, kv_len: 700, ",
          "head_dim: 64, causal: true"),
      "use: conv2d, batch: 2, height: 9, width: 11, channels: 24, filters: 20",
      "use: gated_matmul, m: 19, n: 50, k: 300",
      "use: grouped_matmul, m: 45, n: 30, k: 200, groups: 4",
      "use: quantized_matmul, m: 9, n: 40, k: 256, group: 32, weights: int4",
      "use: quantized_matmul, m: 9, n: 40, k: 256, group: 32, weights: int8",
      "use: layer_norm, rows: 21, columns: 500",
      "use: rms_norm, rows: 21, columns: 500",
      "use: softmax, rows: 21, columns: 500"};
  for (std::string &keys : all)
    keys += ", dtype: " + dtype;
  all.push_back(cat("use: mlp, m: 19, layers: [70, 90, 50, 30], dtypes: [", dtype, ", f32]"));
  return all;
}

/// With LH_EXTENDED=1, `count` random programs of each type and the shipped workloads. Else one
/// program of each type; some of their faults a single run cannot see.
void forEachSubject(int count, const std::function<void(const Subject &)> &visit) {
  for (auto [dtype, first, usual] :
       {std::tuple("f16", 2, 14), std::tuple("bf16", 100, 116), std::tuple("f32", 200, 253)}) {
    if (!isExtended()) {
      visit(Subject(usual, dtype));
      continue;
    }
    for (int seed = first; seed < first + count; ++seed)
      visit(Subject(seed, dtype));
    for (int seed = 10 * first; const std::string &keys : shippedIn(dtype))
      visit(Subject(keys, ++seed));
  }
}

/// Of a kernel that gives exactly what that program's reference does.
CheckedRun runOf(const bundle::Program &program) {
  return [&program](const Problem &problem, Tensors &outputs) {
    outputs = {runReference(problem.workload, problem.inputs, program).front().expected};
    return check(outputs, problem.references);
  };
}

/// Data of the kinds that users load, and that break an estimate which takes errors to be
/// independent: of one sign, far from 0, tiny, large, all the same, or with outliers.
Tensors awkwardInputs(const Workload &workload, uint64_t seed) {
  Tensors inputs = checkInputs(workload, seed);
  Random random(seed);
  for (Tensor &input : inputs) {
    uint64_t kind = random.below(10);
    double unit = std::abs(input.get(0)) + 0.01, scale = std::exp2(8 * random.uniform() - 6);
    for (int64_t i = 0; !isInteger(input.spec.type) && i < input.spec.elements(); ++i) {
      double x = input.get(i) * (0.5 + random.uniform());
      const std::vector<double> kinds = {std::abs(x), x + 4 * unit,
                                         x * scale,   x * scale * 1e-3,
                                         0.3 * unit,  random.below(50) == 0 ? 30 * x : x};
      input.set(i, kind < kinds.size() ? kinds[kind] : x);
    }
  }
  return inputs;
}

} // namespace

TEST_CASE("spoilt programs fail") {
  int mutants = 0, needFurtherRuns = 0, survivors = 0;
  int64_t latestRun = 0;
  forEachSubject(84, [&](const Subject &subject) {
    bundle::Program right = subject.reference();
    Problem first = Problem::generated(subject.workload, right);
    std::vector<Problem> further = furtherProblems(first, right);
    Random random(subject.seed);
    for (int i = 0; i < 8; ++i, ++mutants) {
      std::string fault;
      bundle::Program spoilt = subject.reference([&](mlir::Operation *function) {
        if (subject.shipped)
          testing::spellOut(function);
        fault = testing::spoil(function, random);
      });
      CheckResult result = checkAll(first, further, runOf(spoilt)).result;
      if (result.failure.empty()) {
        ++survivors;
        FAIL_CHECK(subject.name << ": " << fault << " passes " << result.runs << " runs");
      } else if (result.runs > 1) {
        ++needFurtherRuns;
        latestRun = std::max(latestRun, result.runs);
      }
    }
  });
  std::cout << "Of " << mutants << " mutants, " << survivors << " survive. " << needFurtherRuns
            << " pass the first run and fail a further one, the last in run " << latestRun << ".\n";
  CHECK(needFurtherRuns > 0);
}

TEST_CASE("right kernels pass") {
  std::unique_ptr<Device> device = cpu::open();
  int programs = 0, problems = 0, furtherRuns = 0, accused = 0;
  forEachSubject(9, [&](const Subject &subject) {
    const Workload &workload = subject.workload;
    bundle::Program program = subject.kernelsForCpu();
    LoadedProgram loaded = loadProgram(*device, program);
    auto expectRight = [&](const Problem &problem, const std::string &data) {
      Tensors outputs;
      std::string failure = runChecked(*device, loaded, problem, outputs).failure;
      INFO(subject.name << ", " << data << ": " << failure);
      CHECK(failure.empty());
      accused += !failure.empty();
      ++problems;
    };
    ++programs;
    Problem first = Problem::generated(workload, program);
    expectRight(first, "the usual data");
    for (const Problem &problem : furtherProblems(first, program)) {
      expectRight(problem, "a further run");
      ++furtherRuns;
    }
    for (int data = 1; data < (isExtended() && !subject.shipped ? 80 : 20); ++data) {
      Problem problem{workload, awkwardInputs(workload, 100 * subject.seed + data)};
      problem.references = runReference(workload, problem.inputs, program);
      expectRight(problem, cat("data ", data));
    }
  });
  std::cout << "Of " << problems << " problems of " << programs << " programs, " << accused
            << " are called wrong. " << furtherRuns << " of them are further runs.\n";
}
