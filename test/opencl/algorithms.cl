// Kernels of the usual kinds, all of them right. Each writes its first argument.

kernel void tree_sum(global int *sums, global const int *values, local int *partial) {
  size_t id = get_local_id(0);
  partial[id] = values[get_global_id(0)];
  for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < step)
      partial[id] += partial[id + step];
  }
  if (id == 0)
    sums[get_group_id(0)] = partial[0];
}

__attribute__((intel_reqd_sub_group_size(16)))
kernel void shuffled_sum(global long *sums, global const long *values) {
  local long partial[64];
  long sum = values[get_global_id(0)];
  for (uint bit = 8; bit > 0; bit /= 2)
    sum += sub_group_shuffle_xor(sum, bit);
  if (get_sub_group_local_id() == 0)
    partial[get_sub_group_id()] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) != 0)
    return;
  for (uint i = 1; i < get_num_sub_groups(); ++i)
    sum += partial[i];
  sums[get_group_id(0)] = sum;
}

kernel void scan(global int *sums, global const int *values) {
  local int rounds[2][128];
  int id = get_local_id(0), side = 0;
  rounds[0][id] = values[get_global_id(0)];
  for (int distance = 1; distance < 128; distance *= 2, side ^= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    rounds[side ^ 1][id] = rounds[side][id] + (id >= distance ? rounds[side][id - distance] : 0);
  }
  sums[get_global_id(0)] = rounds[side][id];
}

kernel void histogram(global int *bins, global const uchar *values, int count) {
  local int own[32];
  if (get_local_id(0) < 32)
    own[get_local_id(0)] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_global_id(0); i < count; i += get_global_size(0))
    atomic_add(&own[values[i] / 8], 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) < 32)
    atomic_add(&bins[get_local_id(0)], own[get_local_id(0)]);
}

kernel void transpose(global short *to, global const short *from, int rows, int columns) {
  local short tile[16][17];
  int x = get_local_id(0), y = get_local_id(1);
  int left = get_group_id(0) * 16, top = get_group_id(1) * 16;
  if (top + y < rows && left + x < columns)
    tile[y][x] = from[(top + y) * columns + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (left + y < columns && top + x < rows)
    to[(left + y) * rows + top + x] = tile[x][y];
}

__attribute__((noinline)) uint next_in_orbit(uint value, int *steps) {
  ++*steps;
  if (value % 2 == 0)
    return value / 2;
  return 3 * value + 1;
}

// The sum is right only if the lanes have met again after their loops.
__attribute__((intel_reqd_sub_group_size(16)))
kernel void orbits(global int2 *steps_and_sum) {
  int steps = 0;
  for (uint value = get_global_id(0) + 1; value != 1;)
    value = next_in_orbit(value, &steps);
  steps_and_sum[get_global_id(0)] = (int2)(steps, sub_group_reduce_add(steps));
}

kernel void sort_each(global uchar *sorted, global const uchar *values) {
  uchar own[8];
  vstore8(vload8(get_global_id(0), values), 0, own);
  for (int i = 1; i < 8; ++i)
    for (int j = i; j > 0; --j) {
      if (own[j - 1] <= own[j])
        break;
      uchar moved = own[j];
      own[j] = own[j - 1];
      own[j - 1] = moved;
    }
  vstore8(vload8(0, own), get_global_id(0), sorted);
}

#define COLLECTIVES(name, lanes)                                                                   \
  __attribute__((intel_reqd_sub_group_size(lanes)))                                                \
  kernel void name(global int8 *results, global const int *values) {                               \
    int x = values[get_global_id(0)];                                                              \
    results[get_global_id(0)] =                                                                    \
        (int8)(work_group_reduce_min(x), work_group_scan_inclusive_add(x),                         \
               work_group_broadcast(x, 37), work_group_any(x == 5) != 0, sub_group_reduce_max(x),  \
               sub_group_scan_exclusive_add(x), sub_group_broadcast(x, 3),                         \
               sub_group_all(x > -90) != 0);                                                       \
  }
COLLECTIVES(collectives_16, 16)
COLLECTIVES(collectives_32, 32)

typedef struct {
  char shift;
  long factor;
  short offsets[3];
} Settings;
constant int primes[] = {2, 3, 5, 7, 11};

kernel void tables(global long *results, Settings settings) {
  int i = get_global_id(0);
  long result = primes[i % 5] * settings.factor + settings.offsets[i % 3];
  switch (i % 4) {
  case 0:
    result <<= settings.shift;
  case 1:
    result += 100;
    break;
  case 3:
    result = -result;
  }
  results[i] = result;
}

// The last workgroup to finish adds up what all have written.
kernel void last_one_sums(global int *total, global int *parts, global int *finished) {
  if (get_local_id(0) != 0)
    return;
  parts[get_group_id(0)] = get_group_id(0) + 1;
  atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device);
  if (atomic_add(finished, 1) == get_num_groups(0) - 1)
    for (int i = 0; i < get_num_groups(0); ++i)
      *total += parts[i];
}
