// The check's two promises, over random programs: spoilt ones fail, and right kernels pass.
// docs/measuring.md quotes what this prints with LH_EXTENDED=1.

#include "Catch.h"
#include "measure/Bench.h"
#include "measure/CompiledReference.h"
#include "measure/Inputs.h"
#include "measure/Mutations.h"
#include "measure/RandomPrograms.h"
#include "runtime/cpu/CpuDevice.h"
#include "worker/Worker.h"

#include <cmath>
#include <iostream>

using namespace lh;
using namespace lh::testing;

namespace {

bool isExtended() { return environment("LH_EXTENDED") == "1"; }

struct Tally {
  int mutants = 0;
  /// Those that passed: with the right bits, with a warning, and with neither.
  int unchanged = 0, warned = 0;
  std::vector<std::string> silent;
};

bundle::Point packedForCpu(const std::string &text) {
  TemporaryFolder folder;
  writeFile(folder.path / "network.mlir", text);
  ProgramOutput output =
      runProgram({programPath().replace_filename("lh"), "pack", "--set", "schedule=cpu", "--set",
                  cat("workload={mlir: ", Json(folder.path / "network.mlir"), '}'), "-o",
                  folder.path / "bundle"},
                 600);
  INFO(output.text);
  REQUIRE(output.succeeded);
  return bundle::read(folder.path / "bundle").points.front();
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

TEST_CASE("spoilt programs fail the check", "[mutants]") {
  std::map<DType, Tally> tallies;
  for (int seed = 0; seed < (isExtended() ? 130 : 4); ++seed) {
    std::string text = randomProgram(seed);
    Payload right(text);
    Problem problem = Problem::generated(right.workload, right.program);
    const Reference &reference = problem.references.front();
    Tally &tally = tallies[problem.inputs.front().spec.type];
    Random random(seed);
    for (int i = 0; i < 8; ++i, ++tally.mutants) {
      std::string fault;
      Payload spoilt(text, [&](mlir::Operation *function) { fault = spoil(function, random); });
      CheckResult result = check(spoilt.run(problem.inputs).front().expected, reference);
      if (!result.failure.empty())
        continue;
      if (result.maxAbsDiff == 0)
        ++tally.unchanged;
      else if (!result.weak.empty())
        ++tally.warned;
      else
        tally.silent.push_back(cat("program ", seed, ": ", fault, ", off by ", result.maxAbsDiff));
    }
  }
  for (const auto &[type, tally] : tallies) {
    std::cout << nameOf(type) << ": of " << tally.mutants << " mutants, " << tally.unchanged
              << " change no bit, " << tally.warned << " pass with a warning, and "
              << tally.silent.size() << " pass without\n";
    for (const std::string &survivor : tally.silent)
      std::cout << "  " << survivor << '\n';
    // One term of a long sum, early in a deep network, can be less than a narrow type's rounding.
    CHECK(std::ssize(tally.silent) <= (type == DType::F32 ? 0 : tally.mutants / 20));
  }
}

TEST_CASE("right kernels pass the check, whatever the data", "[right]") {
  std::unique_ptr<Device> device = cpu::open();
  int problems = 0, warned = 0;
  for (int seed = 0; seed < (isExtended() ? 60 : 2); ++seed) {
    auto [description, general] = packedForCpu(randomProgram(seed));
    const Workload &workload = description.workload;
    bundle::Program program = general.at(workload.sizes());
    Entrant entrant = entrantOf(*device, program);
    for (int data = 0; data < 40; ++data, ++problems) {
      Problem problem{workload, data == 0 ? checkInputs(workload, 1)
                                          : awkwardInputs(workload, 100 * seed + data)};
      problem.references = runReference(workload, problem.inputs, program);
      Tensors outputs;
      CheckResult result = runChecked(*device, entrant, problem, outputs);
      INFO("program " << seed << ", data " << data);
      CHECK(result.failure == "");
      warned += !result.weak.empty();
    }
  }
  std::cout << problems << " problems, " << warned << " of them with a warning\n";
}
