#include "Catch.h"
#include "support/Json.h"
#include "support/Parallel.h"
#include "support/Sha256.h"
#include "workload/Workload.h"

#include <cmath>

using namespace lh;

TEST_CASE("sha256 gives the standard's digests") {
  CHECK(sha256("") == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  CHECK(sha256("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  CHECK(sha256("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq") ==
        "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
  CHECK(sha256(std::string(1'000'000, 'a')) ==
        "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

TEST_CASE("a hash does not depend on the order of keys") {
  CHECK(hashJson({{"a", 1}, {"b", {{"x", 1}, {"y", 2}}}}) ==
        hashJson({{"b", {{"y", 2}, {"x", 1}}}, {"a", 1}}));
  CHECK(hashJson({1, 2}) != hashJson({2, 1}));
}

TEST_CASE("text for people and shells") {
  CHECK(significant(1.7604, 3) == "1.76");
  CHECK(significant(78072.4, 3) == "78072");
  CHECK(significant(0.012345, 3) == "0.0123");
  CHECK(shellQuote("it's $(x)") == "'it'\\''s $(x)'");
  CHECK(suggest("sg_tiles", {"wg_tile", "sg_tile"}) == "did you mean 'sg_tile'?");
  CHECK(suggest("zzz", {"a", "b"}) == "choose from: a, b");
}

TEST_CASE("parallelFor hands on an exception") {
  CHECK_FAILS(
      parallelFor(100, [](int64_t i) { i == 50 ? throw std::runtime_error("fifty") : void(); }),
      "fifty");
}

TEST_CASE("small floats round to nearest even") {
  CHECK(roundTo(DType::F16, 2049) == 2048);
  CHECK(roundTo(DType::F16, 2051) == 2052);
  CHECK(roundTo(DType::F16, 65519) == 65504);
  CHECK(std::isinf(roundTo(DType::F16, 65520)));
  CHECK(roundTo(DType::F16, 0x1p-25) == 0);
  CHECK(roundTo(DType::F16, 0x1.8p-25) == 0x1p-24);
  CHECK(roundTo(DType::BF16, 257) == 256);
  CHECK(roundTo(DType::BF16, -259) == -260);
  CHECK(roundTo(DType::F8E4M3, 448) == 448);
  CHECK(std::isnan(roundTo(DType::F8E4M3, 480)));
  CHECK(roundTo(DType::F8E5M2, 57344) == 57344);
  CHECK(roundTo(DType::I32, 0x1p31) == -0x1p31);
}

TEST_CASE("every 16-bit pattern survives a round trip") {
  for (DType type : {DType::F16, DType::BF16}) {
    int changed = 0;
    for (uint32_t bits = 0; bits < 1 << 16; ++bits) {
      uint32_t back = 0;
      double value = loadValue(type, reinterpret_cast<std::byte *>(&bits));
      storeValue(type, value, reinterpret_cast<std::byte *>(&back));
      changed += !std::isnan(value) && back != bits;
    }
    CHECK(changed == 0);
  }
}

TEST_CASE("a workload gives its tensors and counts") {
  using enum PostOp::Kind;
  Matmul workload{.m = 2,
                  .n = 3,
                  .k = 5,
                  .batch = 7,
                  .transposeB = true,
                  .accumulate = true,
                  .postOps = {{Bias}, {Scale, 0.5}, {Bias}}};
  CHECK(workload.inputs() == std::vector<TensorSpec>{{"a", DType::F16, {7, 2, 5}},
                                                     {"b", DType::F16, {7, 3, 5}},
                                                     {"c", DType::F32, {7, 2, 3}},
                                                     {"bias", DType::F32, {3}}});
  CHECK(workload.flops() == 420);
  CHECK(Workload{workload}.bytes() == 140 + 210 + 168 + 12 + 168);
  CHECK(matmulFromJson(toJson(workload)) == workload);
}
