/* Runs a softmax on the CPU at two sizes. Make its bundle, and build it, with
 *   lh pack --set schedule=cpu -o bundle \
 *     --set 'workload={use: softmax, rows: 8, columns: 64, dtype: f32, dynamic: [rows]}'
 *   cc softmax.c $(pkg-config --cflags --libs lh) */
#include <lh/lh.h>
#include <stdio.h>
#include <stdlib.h>

static void check(lh_status status) {
  if (status == LH_OK)
    return;
  fprintf(stderr, "error: %s\n", lh_last_error());
  exit((int)status);
}

static void run(const lh_kernel *kernel, int64_t rows) {
  float *values = malloc(rows * 64 * sizeof(float)), *shares = malloc(rows * 64 * sizeof(float));
  for (int64_t i = 0; i < rows * 64; ++i)
    values[i] = (float)(i % 64 == 63 ? i / 64 : 0);
  lh_tensor x = {values, LH_F32, 2, {rows, 64}}, out = {.data = shares};
  size_t bytes = 0;
  check(lh_infer(kernel, &x, &out, &bytes));
  void *workspace = aligned_alloc(64, bytes);
  check(lh_launch(kernel, &x, &out, workspace, bytes, NULL));
  printf("rows=%d last=%.4f\n", (int)out.shape[0], shares[rows * 64 - 1]);
  free(workspace);
  free(shares);
  free(values);
}

int main(int argc, char **argv) {
  lh_kernel *kernel = NULL;
  check(lh_open(argc > 1 ? argv[1] : "bundle", NULL, &kernel));
  run(kernel, 1);
  run(kernel, 6);
  lh_close(kernel);
  return 0;
}
