// A HIP program for the simulator, built by clang alone. Its argument names one kernel to run; it
// returns 0 if that gives the right numbers.

#define GLOBAL extern "C" __attribute__((global))
#define DEVICE __attribute__((device))
#define SHARED __attribute__((shared))

#include <stdio.h>
#include <string.h>

struct dim3 {
  unsigned x, y, z;
  dim3(unsigned x, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

extern "C" {
int hipMalloc(void *, size_t);
int hipMemcpy(void *, const void *, size_t, int);
int hipMemset(void *, int, size_t);
int hipStreamCreateWithFlags(void **, unsigned);
int hipDeviceSynchronize();
int hipLaunchKernel(const void *, dim3, dim3, void **, size_t, void *);
int __hipPushCallConfiguration(dim3, dim3, size_t = 0, void * = nullptr);
}

constexpr int threads = 256, groups = 3, count = threads * groups;

DEVICE int own() { return __builtin_amdgcn_workitem_id_x(); }
DEVICE int place() { return __builtin_amdgcn_workgroup_id_x() * threads + own(); }
DEVICE void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

template <bool waits>
DEVICE void reverseThroughLds(const int *x, int *y) {
  SHARED int board[threads];
  board[own()] = x[place()];
  if (waits)
    barrier();
  y[place()] = board[threads - 1 - own()];
}

GLOBAL void reverse(const int *x, int *y) { reverseThroughLds<true>(x, y); }
GLOBAL void reverse_without_barrier(const int *x, int *y) { reverseThroughLds<false>(x, y); }
GLOBAL void histogram(const int *x, int *y) { __atomic_fetch_add(&y[x[place()] % 7], 1, __ATOMIC_RELAXED); }
GLOBAL void histogram_without_atomics(const int *x, int *y) { y[x[place()] % 7] += place(); }
GLOBAL void past_the_end(const int *x, int *y) { y[place()] = x[place() + 1]; }

GLOBAL void barrier_for_some(const int *x, int *y) {
  if (own() >= 64)
    return;
  __builtin_amdgcn_s_barrier();
  y[place()] = x[place()];
}

/// A call, a table in the code object, scratch, divergence, division and doubles.
__attribute__((noinline, host)) DEVICE int mixed(int x) {
  static constexpr int primes[] = {2, 3, 5, 7, 11, 13, 17, 19, 23};
  volatile int kept[24];
  for (int i = 0; i < 24; ++i)
    kept[i] = x * i / primes[(x + i) % 9];
  long long sum = 0;
  for (int i = 0; i < x % 24; ++i)
    sum += static_cast<long long>(kept[i]) * 1000003 % (x + 1);
  return static_cast<int>(__builtin_sqrt(static_cast<double>(sum)) / 0.37);
}

GLOBAL void arithmetic(const int *x, int *y) { y[place()] = mixed(x[place()]); }

int main(int, char **words) {
  static int x[count], y[count], wanted[count];
  auto is = [&](const char *name) { return strcmp(words[1], name) == 0; };
  for (int i = 0; i < count; ++i)
    x[i] = i * 37 % 1001;
  for (int i = 0; i < count; ++i) {
    if (is("histogram"))
      ++wanted[x[i] % 7];
    else
      wanted[i] = is("arithmetic") ? mixed(x[i]) : x[i ^ (threads - 1)];
  }
  int *in, *out;
  hipMalloc(&in, sizeof x);
  hipMalloc(&out, sizeof y);
  hipMemcpy(in, x, sizeof x, 1);
  hipMemset(out, 0, sizeof y);
#define RUN(kernel)                                                                                \
  if (is(#kernel))                                                                                 \
  kernel<<<groups, threads>>>(in, out)
  RUN(reverse);
  RUN(reverse_without_barrier);
  RUN(histogram);
  RUN(histogram_without_atomics);
  RUN(past_the_end);
  RUN(barrier_for_some);
  RUN(arithmetic);
  for (int i = 0; i < 2 && is("two_streams"); ++i) {
    void *stream;
    hipStreamCreateWithFlags(&stream, 1);
    reverse<<<groups, threads, 0, stream>>>(in, out);
  }
  if (hipDeviceSynchronize() != 0 || hipMemcpy(y, out, sizeof y, 2) != 0)
    return 2;
  return memcmp(y, wanted, sizeof y) == 0 ? 0 : 3;
}
