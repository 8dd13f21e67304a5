#include "runtime/cuda/CublasLt.h"

namespace lh::cuda {
namespace {

/// From cublasLt.h.
const vendors::BlasLtDialect dialect = {.title = "cuBLASLt",
                                        .prefix = "cublasLt",
                                        .dataTypes = {{DType::F32, 0},
                                                      {DType::F16, 2},
                                                      {DType::BF16, 14},
                                                      {DType::F8E4M3, 28},
                                                      {DType::F8E5M2, 29}},
                                        .computeInF32 = 68,
                                        .asItLies = 0,
                                        .transposed = 1,
                                        .transposeA = 3,
                                        .transposeB = 4,
                                        .epilogue = 7,
                                        .biasPointer = 8,
                                        .batchCount = 5,
                                        .batchStride = 6,
                                        .maxWorkspace = 1,
                                        .reductionSchemes = 3,
                                        .algorithmBytes = 64};

Library openCublasLt() {
  Library library({"libcublasLt.so.13", "libcublasLt.so.12"});
  if (!library)
    throw Error(ExitCode::Missing,
                cat("baseline 'cublaslt' is missing (", library.problem,
                    "); install CUDA's cuBLAS 12 or 13 and "
                    "put its folder in LD_LIBRARY_PATH, or say --set 'baselines=[]'"));
  return library;
}

class CublasLtCall final : public StreamWork {
public:
  CublasLtCall(const Stream &stream, vendors::BlasLt::Enqueue call)
      : StreamWork(stream), call(std::move(call)) {}

private:
  void enqueue(const Bindings &bindings) override { call(bindings); }

  vendors::BlasLt::Enqueue call;
};

} // namespace

CublasLt::CublasLt(const Stream &stream)
    : stream(stream), workspace(vendors::BlasLt::workspaceBytes),
      blas(dialect, openCublasLt(), stream.handle, workspace.address()) {}

std::string CublasLt::version() const {
  size_t number = blas.library.require<size_t()>("cublasLtGetVersion")();
  return cat(number / 10000, '.', number / 100 % 100, '.', number % 100);
}

std::string CublasLt::obstacleTo(const Matmul &workload) {
  return vendors::BlasLt::obstacleTo(dialect, workload);
}

Candidates CublasLt::prepare(const Matmul &workload) {
  Candidates candidates;
  for (vendors::BlasLt::Enqueue &call : blas.prepare(workload))
    candidates.push_back(std::make_unique<CublasLtCall>(stream, std::move(call)));
  return candidates;
}

} // namespace lh::cuda
