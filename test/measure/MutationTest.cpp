// The check's two promises, over random programs: spoilt ones fail, and right kernels pass.
// docs/internals/measuring.md quotes what this prints with LH_EXTENDED=1.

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

void tryMutants(const std::string &dtype, int firstSeed) {
  // Of those that pass, some have the right bits, and some come with a warning.
  int mutants = 0, unchanged = 0, warned = 0, silent = 0;
  for (int seed = firstSeed; seed < firstSeed + (isExtended() ? 42 : 1); ++seed) {
    std::string text = randomProgram(seed, dtype);
    Payload right(text);
    Problem problem = Problem::generated(right.workload, right.program);
    Random random(seed);
    for (int i = 0; i < 8; ++i, ++mutants) {
      std::string fault;
      Payload spoilt(text, [&](mlir::Operation *function) { fault = spoil(function, random); });
      CheckResult result =
          check(spoilt.run(problem.inputs).front().expected, problem.references.front());
      if (!result.failure.empty())
        continue;
      if (result.maxAbsDiff == 0)
        ++unchanged;
      else
        ++(result.weak.empty() ? silent : warned);
      std::cout << "program " << seed << ": " << fault << " passes, off by " << result.maxAbsDiff
                << ' ' << result.weak << '\n'
                << std::flush;
    }
  }
  std::cout << dtype << ": of " << mutants << " mutants, " << unchanged << " change no bit, "
            << warned << " pass with a warning, and " << silent << " pass without\n";
  // One term of a long sum, early in a deep network, can be less than a narrow type's rounding.
  int allowed = isExtended() && dtype != "f32" ? mutants / 15 : 0;
  CHECK_FALSE(silent > allowed);
}

void tryKernels(const std::string &dtype, int firstSeed) {
  std::unique_ptr<Device> device = cpu::open();
  int problems = 0, warned = 0;
  for (int seed = firstSeed; seed < firstSeed + (isExtended() ? 9 : 1); ++seed) {
    auto [description, general] = packedForCpu(randomProgram(seed, dtype));
    const Workload &workload = description.workload;
    bundle::Program program = general.at(workload.sizes());
    LoadedProgram loaded = loadProgram(*device, program);
    for (int data = 0; data < 80; ++data, ++problems) {
      Problem problem{workload, data == 0 ? checkInputs(workload, 1)
                                          : awkwardInputs(workload, 100 * seed + data)};
      problem.references = runReference(workload, problem.inputs, program);
      Tensors outputs;
      CheckResult result = runChecked(*device, loaded, problem, outputs);
      INFO("program " << seed << ", data " << data << ": " << result.failure);
      CHECK(result.failure.empty());
      warned += !result.weak.empty();
    }
  }
  std::cout << dtype << ": " << problems << " problems, " << warned << " of them with a warning\n";
}

} // namespace

TEST_CASE("spoilt f16 programs fail") { tryMutants("f16", 2); }
TEST_CASE("spoilt bf16 programs fail") { tryMutants("bf16", 100); }
TEST_CASE("spoilt f32 programs fail") { tryMutants("f32", 200); }

TEST_CASE("right f16 kernels pass") { tryKernels("f16", 2); }
TEST_CASE("right bf16 kernels pass") { tryKernels("bf16", 100); }
TEST_CASE("right f32 kernels pass") { tryKernels("f32", 200); }
