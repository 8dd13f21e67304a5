/* Counts the allocations of launches at ever new sizes, of the softmax in ./bundle. */
#include <lh/lh.h>
#include <stdatomic.h>
#include <stdio.h>

void *__libc_malloc(size_t bytes);
static atomic_int count;

void *malloc(size_t bytes) {
  ++count;
  return __libc_malloc(bytes);
}

int main(void) {
  static float values[500 * 64], shares[500 * 64];
  lh_kernel *kernel = NULL;
  if (lh_open("bundle", NULL, &kernel) != LH_OK)
    return 1;
  printf("opening allocates: %d\n", count > 0);
  for (int64_t rows = 500; rows > 0; --rows) {
    lh_tensor x = {values, LH_F32, 2, {rows, 64}}, out = {shares, LH_F32, 2, {rows, 64}};
    if (lh_launch(kernel, &x, &out, NULL, 0, NULL) != LH_OK)
      return 1;
    if (rows == 500) /* the first has started the threads */
      count = 0;
  }
  printf("launching: %d\n", count);
  return 0;
}
