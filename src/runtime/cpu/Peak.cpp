#include "runtime/cpu/Peak.h"

#include "runtime/cpu/HostMemory.h"
#include "support/Host.h"

#include <chrono>
#include <emmintrin.h>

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

/// With the products that one of its instructions makes.
static auto widestLoop(bool ofPairs) {
  if (ofPairs)
    return std::pair{&inPairs, 32};
  return hostHas("avx512f") ? std::pair{&inAvx512, 16} : std::pair{&inAvx2, 8};
}

double measurePeakGflops(Team &team, int64_t threads, bool ofPairs) {
  auto [loop, products] = widestLoop(ofPairs);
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

namespace {

constexpr int64_t vectorsOfPart = 1 << 16;

struct Buffers {
  __m128i *from, *to;
};

/// The stores pass the cache by, so that no line is read only to be overwritten.
void copyPart(const void *context, int64_t part, int64_t) {
  auto [from, to] = *static_cast<const Buffers *>(context);
  for (int64_t i = part * vectorsOfPart; i < (part + 1) * vectorsOfPart; ++i)
    _mm_stream_si128(to + i, from[i]);
  _mm_sfence();
}

/// One load of each line, from both buffers.
void readPart(const void *context, int64_t part, int64_t) {
  auto [from, to] = *static_cast<const Buffers *>(context);
  __m128i seen = _mm_setzero_si128();
  for (int64_t i = part * vectorsOfPart; i < (part + 1) * vectorsOfPart; i += 4)
    seen |= from[i] | to[i];
  asm volatile("" : : "x"(seen));
}

} // namespace

double measurePeakGbPerS(Team &team, int64_t threads, uint64_t cacheBytes) {
  constexpr uint64_t bytesOfPart = vectorsOfPart * sizeof(__m128i);
  uint64_t parts = std::max<uint64_t>(2 * cacheBytes / bytesOfPart, 4 * threads);
  HostMemory first(parts * bytesOfPart), second(parts * bytesOfPart);
  Buffers buffers = {reinterpret_cast<__m128i *>(first.data),
                     reinterpret_cast<__m128i *>(second.data)};
  CoreLimit limit(1);
  auto rateOf = [&](Team::Task task) {
    auto start = std::chrono::steady_clock::now();
    team.run(threads, int64_t(parts), task, &buffers);
    std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    std::swap(buffers.from, buffers.to);
    return 2.0 * double(parts * bytesOfPart) / time.count();
  };
  // Until a page is written, it is one page of zeros with all the others.
  rateOf(copyPart);
  rateOf(copyPart);
  return std::max({rateOf(copyPart), rateOf(readPart), rateOf(copyPart), rateOf(readPart)});
}

} // namespace lh::cpu
