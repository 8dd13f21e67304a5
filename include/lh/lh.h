/* Launches the kernels of a bundle from `lh pack` on the caller's memory. Link with -llh_runtime.
 *
 * No function aborts or throws. An open kernel never changes, so any threads may use it at once. */
#ifndef LH_LH_H
#define LH_LH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum lh_status {
  LH_OK = 0,
  LH_DEVICE_FAILED = 1, /* a driver refused a call, or memory ran out */
  LH_BAD_ARGUMENT = 2,  /* such as a wrong shape, type or alignment; nothing was launched */
  LH_MISSING = 3,       /* the machine lacks the driver, the device or an instruction */
  LH_BAD_BUNDLE = 4
} lh_status;

/* Why this thread's last failed call did so. It is valid until the next one fails. */
const char *lh_last_error(void);
const char *lh_version(void);

/* An i1 takes a byte, which is 0 or 1. */
typedef enum lh_dtype {
  LH_F64,
  LH_F32,
  LH_F16,
  LH_BF16,
  LH_F8E4M3,
  LH_F8E5M2,
  LH_I8,
  LH_I32,
  LH_I16,
  LH_I64,
  LH_I1,
  LH_F8E4M3FNUZ,
  LH_F8E5M2FNUZ
} lh_dtype;

#define LH_MAX_RANK 12
#define LH_DYNAMIC (-1)

/* Dense and row-major. On a GPU, `data` is a multiple of 64; on a CPU, of the element's size. */
typedef struct lh_tensor {
  void *data;
  lh_dtype dtype;
  int32_t rank;
  int64_t shape[LH_MAX_RANK];
} lh_tensor;

/* Zero is the default of every member. */
typedef struct lh_options {
  /* The id of one of the bundle's points; by default the first. */
  const char *point;
  /* "gpu:N"; by default the thread's current device. With `host_memory`, also "sim". */
  const char *device;
  /* On Xe, the caller's ze_context_handle_t and ze_device_handle_t. */
  void *context_handle, *device_handle;
  /* If not 0, the tensors are in the host's memory, whatever the target. The library then opens
   * the device itself, and a launch copies, waits, and takes no workspace or queue. */
  int32_t host_memory;
} lh_options;

typedef struct lh_kernel lh_kernel;

/* Reads the bundle's folder, and loads its code on the device. `options` may be null. */
lh_status lh_open(const char *bundle, const lh_options *options, lh_kernel **kernel);
/* Its launches must have finished. `kernel` may be null. */
void lh_close(lh_kernel *kernel);

/* Such as "xe", "cpu" or "cuda". */
const char *lh_target(const lh_kernel *kernel);
size_t lh_input_count(const lh_kernel *kernel);
size_t lh_output_count(const lh_kernel *kernel);

typedef struct lh_declaration {
  const char *name;
  /* Its `data` is null, and a size that a call chooses is LH_DYNAMIC. */
  lh_tensor tensor;
  /* Whether it is an input that stays the same between calls. */
  int32_t constant;
} lh_declaration;

lh_status lh_input(const lh_kernel *kernel, size_t index, lh_declaration *declaration);
lh_status lh_output(const lh_kernel *kernel, size_t index, lh_declaration *declaration);

/* For inputs of these shapes, sets the type and shape of each output, and how much workspace a
 * launch needs. It reads and changes no `data`. `outputs` or `workspace_bytes` may be null. */
lh_status lh_infer(const lh_kernel *kernel, const lh_tensor *inputs, lh_tensor *outputs,
                   size_t *workspace_bytes);

/* Launches at the sizes of the inputs, without a copy, an allocation on the device or a wait for
 * it. No output may overlap another tensor. The workspace is the device's memory at a multiple of
 * 64, and belongs to the launch until that has finished.
 *
 *   target   `queue`
 *   cuda     a CUstream or cudaStream_t, which may be capturing a graph
 *   amd      a hipStream_t
 *   xe       a ze_command_list_handle_t; every launch is followed by a barrier
 *   cpu      an lh_threads *, or null for the library's own; the call returns when it is done */
lh_status lh_launch(const lh_kernel *kernel, const lh_tensor *inputs, const lh_tensor *outputs,
                    void *workspace, size_t workspace_bytes, void *queue);

/* Makes a kernel that takes only the inputs that are not constant, in their order. `constants` are
 * the others, in theirs; they must stay as they are until it is closed. If the bundle repacks them,
 * that is done once, into memory that this call allocates: on a GPU now, on `queue`, and on a CPU
 * by the first launch that needs it. The two kernels share their code, and either may be closed
 * first. */
lh_status lh_bind_constants(const lh_kernel *kernel, const lh_tensor *constants, void *queue,
                            lh_kernel **bound);

/* The caller's threads. `run` must call work(job, i) once for each i from 0 to `shares` - 1, in any
 * order and on any threads, and return when all have. `shares` is at most `count`. A kernel may use
 * 1 MiB of its thread's stack. */
typedef struct lh_threads {
  void (*run)(void *pool, int shares, void (*work)(void *job, int share), void *job);
  void *pool;
  int count;
} lh_threads;

#ifdef __cplusplus
}
#endif

#endif
