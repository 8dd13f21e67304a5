#pragma once

// For templates that are compiled for several instruction sets, which `target_clones` cannot do.

namespace lh::sim {

#ifdef __x86_64__
#define LH_WITH_AVX2 [[gnu::target("avx2,fma,f16c,bmi,bmi2")]]
#define LH_WITH_AVX512 [[gnu::target("avx512f,avx512bw,avx512vl,fma,f16c")]]
inline bool hasAvx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"); }
inline bool hasAvx512() { return __builtin_cpu_supports("avx512bw"); }
#else
#define LH_WITH_AVX2
#define LH_WITH_AVX512
inline bool hasAvx2() { return false; }
inline bool hasAvx512() { return false; }
#endif

} // namespace lh::sim
