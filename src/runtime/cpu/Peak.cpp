#include "runtime/cpu/Peak.h"

#include "support/Host.h"

#include <chrono>

namespace lh::cpu {

constexpr int64_t trips = 50'000, chains = 12;

// In assembly, since no compiler may shorten it. Twelve chains hide the latency of two units.
#define LH_MULTIPLY_ADDS(INSTRUCTION, REGISTER)                                                    \
  int64_t left = trips;                                                                            \
  asm volatile("vzeroall\n1:\n"                                                                    \
               ".irp sum,0,1,2,3,4,5,6,7,8,9,10,11\n" INSTRUCTION " %%" REGISTER "14, %%" REGISTER \
               "15, %%" REGISTER "\\sum\n"                                                         \
               ".endr\ndec %0\njnz 1b\nvzeroupper"                                                 \
               : "+r"(left)                                                                        \
               :                                                                                   \
               : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",     \
                 "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")

static void inAvx2(const void *, int64_t, int64_t) { LH_MULTIPLY_ADDS("vfmadd231ps", "ymm"); }
static void inAvx512(const void *, int64_t, int64_t) { LH_MULTIPLY_ADDS("vfmadd231ps", "zmm"); }
static void inPairs(const void *, int64_t, int64_t) { LH_MULTIPLY_ADDS("vdpbf16ps", "zmm"); }

double measurePeakGflops(Team &team, int64_t threads, bool ofPairs) {
  // With the products that one of its instructions makes.
  auto [loop, products] = ofPairs              ? std::pair{&inPairs, 32}
                          : hostHas("avx512f") ? std::pair{&inAvx512, 16}
                                               : std::pair{&inAvx2, 8};
  CoreLimit limit(1);
  double best = 0;
  for (int run = 0; run < 40; ++run) {
    auto start = std::chrono::steady_clock::now();
    team.run(threads, threads, loop, nullptr);
    std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2.0 * products * chains * trips * threads / time.count());
  }
  return best;
}

} // namespace lh::cpu
