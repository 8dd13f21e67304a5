// The PTX interpreter by itself: threads, memory, and instructions that the formulas do not reach.

#include "Catch.h"

#include "cudacard/Machine.h"
#include "worker/Worker.h"

#include <numeric>

namespace {

using Elements = std::vector<int32_t>;

Elements afterKernel(const std::string &ptx, const std::string &name, Elements data,
                     std::array<unsigned, 3> block, std::array<unsigned, 3> grid = {1, 1, 1}) {
  auto address = reinterpret_cast<uint64_t>(data.data());
  auto bytes = std::as_bytes(std::span(&address, 1));
  cudacard::run(cudacard::parsePtx(ptx).at(name),
                {.grid = grid, .block = block, .arguments = {{bytes.begin(), bytes.end()}}},
                {{address, std::as_writable_bytes(std::span(data))}});
  return data;
}

const std::string &scalarKernels() {
  static const std::string ptx = lh::runProgram({LH_LLC, "-mtriple=nvptx64-nvidia-cuda",
                                                 "-mcpu=sm_90a", LH_SCALAR_KERNELS, "-o", "-"},
                                                600)
                                     .text;
  return ptx;
}

Elements counting(size_t count) {
  Elements data(count);
  std::iota(data.begin(), data.end(), 0);
  return data;
}

/// What the instructions leave in %r0.
uint32_t resultOf(const std::string &instructions) {
  std::string ptx =
      lh::cat(".visible .entry f(\n.param .u64 data\n)\n{\n.reg .b32 %r<2>;\n.reg .b64 %rd<1>;\n",
              instructions, ";\nld.param.b64 %rd0, [data];\nst.global.b32 [%rd0], %r0;\nret;\n}\n");
  return afterKernel(ptx, "f", {0}, {1, 1, 1})[0];
}

} // namespace

TEST_CASE("the test card runs blocks of 1024 threads that shuffle and share") {
  Elements sums(1024, 1023 * 512);
  sums.resize(2048, 1023 * 512 + 1024 * 1024);
  CHECK(afterKernel(scalarKernels(), "block_sum", counting(2048), {32, 32, 1}, {1, 2, 1}) == sums);
  CHECK_FAILS(afterKernel(scalarKernels(), "block_sum", counting(1023), {32, 32, 1}),
              "outside global memory");
  CHECK_FAILS(afterKernel(scalarKernels(), "block_sum", counting(2048), {32, 33, 1}),
              "more than 1024");
}

TEST_CASE("the test card's barrier does not wait for threads that have ended") {
  Elements reversed = counting(50);
  std::reverse(reversed.begin(), reversed.begin() + 40);
  CHECK(afterKernel(scalarKernels(), "reverse", counting(50), {50, 1, 1}) == reversed);
}

TEST_CASE("the test card has local memory, tables, signed loads and atomics") {
  CHECK(afterKernel(scalarKernels(), "bytes", {0x000302FF, 0, 0, 0xFE00, 100}, {16, 1, 1})[4] ==
        100 + -1 * -3 + 2 * 5 + 3 * -7 + -2 * 5);
  CHECK_FAILS(afterKernel(scalarKernels(), "bytes", counting(5), {17, 1, 1}),
              "outside local memory");
}

TEST_CASE("the test card's instructions are right at their edges") {
  const std::pair<const char *, uint32_t> cases[] = {
      {"prmt.b32 %r0, 0x33221180, 0x77665544, 0x7480", 0x7744FF80},
      {"bfe.s32 %r0, 0x80000000, 28, 8", 0xFFFFFFF8},
      {"bfe.u32 %r0, 0x80000000, 28, 8", 8},
      {"bfi.b32 %r0, 0xAB, 0x11111111, 8, 4", 0x11111B11},
      {"shr.s32 %r0, -2, 40", 0xFFFFFFFF},
      {"shl.b16 %r0, 1, 65536", 0},
      {"shf.r.wrap.b32 %r0, 0x12345678, 0xABCDEF01, 36", 0x11234567},
      {"mad.hi.u32 %r0, -1, -1, 1", 0xFFFFFFFF},
      {"add.s16x2 %r0, 0x0001FFFF, 0x00010001", 0x00020000},
      {"add.cc.s32 %r1, -1, 1; addc.cc.s32 %r0, 2, 3", 6},
      {"min.relu.s32 %r0, -5, 9", 0},
      {"max.NaN.f32 %r0, 0f7F800000, 0fFF800000", 0x7F800000},
      {"min.f32 %r0, 0f00000000, 0f80000000", 0x80000000},
      {"mul.ftz.f32 %r0, 0f80000001, 0f4B000000", 0x80000000},
      {"cvt.rzi.u32.f32 %r0, 0fBF800000", 0},
      {"cvt.rzi.s32.f32 %r0, 0f7F800000", 0x7FFFFFFF},
      {"cvt.rz.f16.f32 %r0, 0f7F000000", 0x7BFF},
      {"cvt.rn.bf16x2.f32 %r0, 0f3F808000, 0f3F818000", 0x3F803F82},
      {"{ .reg .b16 half; mov.b32 {_, half}, 0x3C000000; cvt.f32.f16 %r0, half; }", 0x3F800000}};
  for (auto [instructions, result] : cases) {
    INFO(instructions);
    CHECK(resultOf(instructions) == result);
  }
  CHECK_FAILS(resultOf("add.rz.f32 %r0, %r1, %r1"), "does not know");
  CHECK_FAILS(resultOf("mov.u32 %r0, %clock"), "unknown register");
}
