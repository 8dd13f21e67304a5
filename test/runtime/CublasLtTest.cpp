#include "runtime/cuda/CublasLt.h"
#include "Catch.h"

using namespace lh;

TEST_CASE("cuBLASLt is not given a bias that it would read as another type") {
  auto obstacle = [](DType in, DType out, PostOp::Kind op) {
    Matmul workload;
    workload.a = workload.b = in;
    workload.out = out;
    workload.postOps = {{op}};
    return cuda::CublasLt::obstacleTo(workload);
  };
  for (DType in : {DType::F8E4M3, DType::F8E5M2}) {
    CHECK_HAS(obstacle(in, DType::F32, PostOp::Kind::Bias), "only a 16-bit bias");
    CHECK(obstacle(in, DType::BF16, PostOp::Kind::Bias).empty());
    CHECK(obstacle(in, DType::F32, PostOp::Kind::Relu).empty());
  }
  CHECK(obstacle(DType::F16, DType::F32, PostOp::Kind::Bias).empty());
}
