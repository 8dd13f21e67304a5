// cuBLASLt is column-major, so it is asked for the transposed product, b' x a'.

#include "runtime/cuda/CublasLt.h"

#include "workload/Task.h"

#include <algorithm>

namespace lh::cuda {
namespace {

constexpr size_t workspaceBytes = 64 << 20;

// From cublasLt.h.
enum MatmulAttribute { TransposeA = 3, TransposeB = 4, EpilogueKind = 7, BiasPointer = 8 };
enum LayoutAttribute { BatchCount = 5, BatchStride = 6 };
enum Preference { MaxWorkspace = 1, ReductionSchemes = 3 };
constexpr int plainEpilogue = 1, reluEpilogue = 2, biasEpilogue = 4, computeInF32 = 68,
              reduceInComputeType = 2;
const std::map<DType, int> dataTypes = {
    {DType::F32, 0}, {DType::F16, 2}, {DType::BF16, 14}, {DType::F8E4M3, 28}, {DType::F8E5M2, 29}};

struct Heuristic {
  uint64_t algorithm[8];
  size_t workspaceBytes;
  int state;
  float waves;
  int reserved[4];
};

/// The library computes relu(alpha a b + beta c + bias).
struct Fusion {
  float alpha = 1;
  /// Among the workload's inputs; 0 for none.
  size_t addend = 0, bias = 0;
  int epilogue = 0;
};

std::optional<Fusion> fusionOf(const Matmul &workload) {
  using enum PostOp::Kind;
  Fusion fusion;
  size_t input = 2;
  if (workload.accumulate)
    fusion.addend = input++;
  for (const PostOp &op : workload.postOps) {
    if (fusion.epilogue & reluEpilogue)
      return std::nullopt;
    if (op.kind == Scale && input == 2)
      fusion.alpha *= static_cast<float>(op.factor);
    else if (op.kind == Residual && !fusion.addend)
      fusion.addend = input++;
    else if (op.kind == Bias && !fusion.bias)
      fusion.bias = input++, fusion.epilogue |= biasEpilogue;
    else if (op.kind == Relu)
      fusion.epilogue |= reluEpilogue;
    else
      return std::nullopt;
  }
  return fusion;
}

} // namespace

/// The descriptions that the candidates share.
struct CublasLt::Problem {
  Problem(const CublasLt &owner, const Matmul &workload, Fusion fusion)
      : owner(owner), fusion(fusion) {
    std::vector<TensorSpec> inputs = workload.inputs();
    a = layoutOf(inputs[0]), b = layoutOf(inputs[1]), out = layoutOf(workload.output());
    owner.call("cublasLtMatmulDescCreate", &matmul, computeInF32, dataTypes.at(DType::F32));
    set(TransposeA, int{workload.transposeB});
    set(TransposeB, int{workload.transposeA});
    set(EpilogueKind, fusion.epilogue ? fusion.epilogue : plainEpilogue);
    if (fusion.bias)
      set(BiasPointer,
          owner.workspace.address()); // for the heuristics, which look at its alignment
  }
  Problem(const Problem &) = delete;
  ~Problem() {
    owner.call("cublasLtMatmulDescDestroy", matmul);
    for (Handle layout : {a, b, out})
      owner.call("cublasLtMatrixLayoutDestroy", layout);
  }

  template <typename T>
  void set(MatmulAttribute attribute, T value) const {
    owner.call("cublasLtMatmulDescSetAttribute", matmul, attribute, &value, sizeof value);
  }

  Handle layoutOf(const TensorSpec &tensor) const {
    int64_t columns = tensor.shape.back(), rows = tensor.shape.end()[-2], stride = rows * columns;
    auto batches = static_cast<int>(tensor.elements() / stride);
    Handle layout = nullptr;
    owner.call("cublasLtMatrixLayoutCreate", &layout, dataTypes.at(tensor.type), columns, rows,
               columns);
    if (batches > 1) {
      owner.call("cublasLtMatrixLayoutSetAttribute", layout, BatchCount, &batches, sizeof batches);
      owner.call("cublasLtMatrixLayoutSetAttribute", layout, BatchStride, &stride, sizeof stride);
    }
    return layout;
  }

  const CublasLt &owner;
  Fusion fusion;
  Handle matmul = nullptr, a, b, out;
};

class CublasLt::Call final : public StreamWork {
public:
  Call(std::shared_ptr<Problem> problem, const Heuristic &choice)
      : StreamWork(problem->owner.stream), problem(std::move(problem)), choice(choice) {}

private:
  void enqueue(const Bindings &bindings) override {
    const CublasLt &owner = problem->owner;
    const Fusion &fusion = problem->fusion;
    if (fusion.bias)
      problem->set(BiasPointer, bindings[fusion.bias]);
    float beta = fusion.addend ? 1 : 0;
    if (int status = owner.call("cublasLtMatmul", owner.handle, problem->matmul, &fusion.alpha,
                                bindings[1], problem->b, bindings[0], problem->a, &beta,
                                fusion.addend ? bindings[fusion.addend] : bindings.back(),
                                problem->out, bindings.back(), problem->out, choice.algorithm,
                                owner.workspace.address(), workspaceBytes, stream.handle))
      throw DeviceError(cat("cublasLtMatmul failed with status ", status));
  }

  std::shared_ptr<Problem> problem;
  Heuristic choice;
};

CublasLt::CublasLt(const Stream &stream)
    : stream(stream), library({"libcublasLt.so.13", "libcublasLt.so.12"}),
      workspace(workspaceBytes) {
  if (!library)
    throw Error(ExitCode::Missing,
                cat("baseline 'cublaslt' is missing (", library.problem,
                    "); install CUDA's cuBLAS 12 or 13 and "
                    "put its folder in LD_LIBRARY_PATH, or say --set baselines=[]"));
  if (int status = call("cublasLtCreate", &handle))
    throw DeviceError(cat("cublasLtCreate failed with status ", status));
}

std::string CublasLt::version() const {
  size_t number = library.require<size_t()>("cublasLtGetVersion")();
  return cat(number / 10000, '.', number / 100 % 100, '.', number % 100);
}

std::string CublasLt::obstacleTo(const Matmul &workload) {
  std::optional<Fusion> fusion = fusionOf(workload);
  if (!fusion)
    return "cuBLASLt cannot fuse these post-ops";
  if (!std::ranges::all_of(std::array{workload.a, workload.b, workload.out},
                           [](DType type) { return dataTypes.contains(type); }))
    return "cuBLASLt is not set up for these types";
  // It would not refuse, but read the bias as bf16.
  if (fusion->bias && bytesOf(workload.a) == 1 && bytesOf(workload.out) != 2)
    return cat("with 8-bit inputs cuBLASLt takes only a 16-bit bias, and this one is ",
               nameOf(workload.out));
  return "";
}

Candidates CublasLt::prepare(const Matmul &workload) {
  if (std::string obstacle = obstacleTo(workload); !obstacle.empty())
    throw Unsupported(obstacle);
  auto problem = std::make_shared<Problem>(*this, workload, fusionOf(workload).value_or(Fusion()));
  Handle preference = nullptr;
  call("cublasLtMatmulPreferenceCreate", &preference);
  call("cublasLtMatmulPreferenceSetAttribute", preference, MaxWorkspace, &workspaceBytes,
       sizeof workspaceBytes);
  // The workload rounds once, so partial sums may not be rounded to a narrower output.
  if (workload.out != DType::F32)
    call("cublasLtMatmulPreferenceSetAttribute", preference, ReductionSchemes, &reduceInComputeType,
         sizeof reduceInComputeType);
  std::array<Heuristic, 8> choices = {};
  int count = 0;
  int status = call("cublasLtMatmulAlgoGetHeuristic", handle, problem->matmul, problem->b,
                    problem->a, problem->out, problem->out, preference,
                    static_cast<int>(choices.size()), choices.data(), &count);
  call("cublasLtMatmulPreferenceDestroy", preference);

  Candidates candidates;
  for (int i = 0; status == 0 && i < count; ++i)
    if (choices[i].state == 0)
      candidates.push_back(std::make_unique<Call>(problem, choices[i]));
  if (candidates.empty())
    throw Unsupported("cuBLASLt has no algorithm for this workload");
  return candidates;
}

} // namespace lh::cuda
