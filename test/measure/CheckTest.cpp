#include "Catch.h"
#include "measure/Bench.h"
#include "measure/Inputs.h"
#include "measure/MatmulReference.h"

#include <cmath>
#include <set>

using namespace lh;
using Kind = PostOp::Kind;

static Tensor filled(const TensorSpec &spec, const std::vector<double> &values) {
  Tensor tensor(spec);
  for (size_t i = 0; i < values.size(); ++i)
    tensor.set(static_cast<int64_t>(i), values[i]);
  return tensor;
}

TEST_CASE("the reference, on numbers that can be followed by hand") {
  Matmul workload{.m = 2,
                  .n = 2,
                  .k = 3,
                  .transposeB = true,
                  .accumulate = true,
                  .postOps = {{Kind::Bias}, {Kind::Relu}, {Kind::Scale, 0.5}}};
  std::vector<TensorSpec> specs = workload.inputs();
  Tensors inputs = {filled(specs[0], {1, 2, 3, 4, 5, 6}), filled(specs[1], {1, 0, -1, 2, 1, 0}),
                    filled(specs[2], {10, 0, 0, 1}), filled(specs[3], {1, 2})};
  CHECK(computeReference(workload, inputs, true).expected.bytes ==
        filled(workload.output(), {4.5, 3, 0, 8}).bytes);
}

TEST_CASE("one product missing from a sum of 4096 fails, whatever follows it") {
  for (const std::vector<PostOp> &postOps :
       {std::vector<PostOp>{}, {{Kind::Tanh}}, {{Kind::Bias}, {Kind::Sigmoid}}}) {
    Matmul workload{.m = 1, .n = 4, .k = 4096, .postOps = postOps};
    Problem problem = Problem::generated({workload});
    CheckResult right = check(problem.references[0].expected, problem.references[0]);
    CHECK(right.failure.empty());
    CHECK(right.exact == postOps.empty());
    problem.inputs[0].set(1234, 0);
    CHECK(!check(computeReference(workload, problem.inputs, true).expected, problem.references[0])
               .failure.empty());
  }
}

TEST_CASE("with the user's own data, a dropped K step still fails") {
  Matmul workload{.m = 2, .n = 8, .k = 4096};
  Tensors inputs = timingInputs({workload});
  Reference reference = computeReference(workload, inputs, false);
  for (int k = 0; k < 16; ++k)
    inputs[0].set(k, 0);
  CHECK(check(computeReference(workload, inputs, false).expected, reference).mismatches >= 6);
}

TEST_CASE("NaN and poison fail, and are told apart") {
  Problem problem = Problem::generated({Matmul{.m = 2, .n = 3, .k = 4}});
  Tensor output = problem.references[0].expected;
  output.set(5, NAN);
  CHECK_HAS(check(output, problem.references[0]).failure,
            "1 of 6 elements are wrong; out[1, 2] is nan");
  std::ranges::fill(output.bytes, poisonFor(DType::F32));
  CHECK_HAS(check(output, problem.references[0]).failure, "out[0, 0] was never written");
}

TEST_CASE("a kernel that stores zeros fails even after ReLU") {
  for (int64_t k = 1; k < 40; ++k) {
    Matmul workload{.k = k, .postOps = {{Kind::Relu}}};
    CHECK(!check(Tensor(workload.output()), Problem::generated({workload}).references[0])
               .failure.empty());
  }
}

TEST_CASE("an MLP without a reference of its own is bounded by its own scale") {
  Matmul mlp{.m = 8, .n = 64, .k = 64, .postOps = {{Kind::Scale, 0.01}}, .layers = {64, 64, 64}};
  Problem problem = Problem::generated({mlp});
  CHECK(check(problem.references[0].expected, problem.references[0]).weak.empty());
  mlp.postOps[0].factor = 0.0101;
  CHECK(check(referenceByLayers(mlp, problem.inputs).expected, problem.references[0]).mismatches >
        400);
}

TEST_CASE("timing data does not compress") {
  Tensor a = timingInputs({Matmul{.m = 64, .k = 64}}).front();
  std::set<double> values;
  for (int i = 0; i < 4096; ++i)
    values.insert(a.get(i));
  CHECK(values.size() > 2000);
}

namespace {

/// Records what a timer would hand to a kernel.
struct RecordingDevice : Device, Executable {
  struct Block : Memory {
    uint64_t start;
    uint64_t address() const override { return start; }
    void upload(uint64_t, std::span<const std::byte>) override {}
    void download(uint64_t, std::span<std::byte>) override {}
  };
  const DeviceInfo &info() const override { return facts; }
  std::unique_ptr<Memory> allocate(uint64_t bytes) override {
    auto block = std::make_unique<Block>();
    block->start = std::exchange(used, used + bytes);
    return block;
  }
  std::unique_ptr<Executable> load(const bundle::Program &) override { return nullptr; }
  void run(const Bindings &) override {}
  double time(std::span<const Bindings> calls) override {
    for (const Bindings &call : calls)
      weights.insert(call[0]);
    return 1;
  }
  DeviceInfo facts{.cacheBytes = 1 << 20};
  uint64_t used = 0;
  std::set<uint64_t> weights;
};

} // namespace

TEST_CASE("with a cold cache, the weights pass the cache's size before they come again") {
  Matmul workload{.m = 1, .n = 256, .k = 256};
  for (bool cold : {true, false}) {
    auto owned = std::make_unique<RecordingDevice>();
    RecordingDevice &device = *owned;
    LoadedProgram loaded{{{workload.inputs()[1], bundle::Buffer::Role::Input}}, std::move(owned)};
    TimingBench bench(device, {workload}, timingInputs({workload}), cold);
    bench.samplerFor(loaded)(100);
    CHECK(bench.method()["cache"] == (cold ? "cold" : "warm"));
    CHECK((device.weights.size() * workload.inputs()[1].bytes() > 2 * device.facts.cacheBytes) ==
          cold);
  }
}
