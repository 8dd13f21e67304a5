// Kernels for single features, which a CPU does not have or whose effects are no buffers.

#define SIXTEEN __attribute__((intel_reqd_sub_group_size(16)))

kernel void prints(global const float *values) {
  int i = get_global_id(0);
  printf("%d|%-4s|%#06x|%.2f|%v2hld|%hhd%%|%lu\n", -i, "ab", 26 + i, values[i], (int2)(i, 7), (char)-3, ~0UL);
}

// Only subgroups 0 and 1 meet, while subgroup 2 ends.
SIXTEEN kernel void named_barrier(global int *results) {
  local int board[32];
  local NamedBarrier_t *pair = named_barrier_init(2);
  int id = get_local_id(0);
  if (id >= 32)
    return;
  board[id] = id * id;
  work_group_named_barrier(pair, CLK_LOCAL_MEM_FENCE);
  results[id] = board[31 - id];
}

// Subgroup 0 spins until subgroup 1 has had its turn.
SIXTEEN kernel void handover(global int *results, global atomic_int *flag) {
  if (get_local_id(0) == 16) {
    results[0] = 41;
    atomic_store_explicit(flag, 1, memory_order_release, memory_scope_device);
  } else if (get_local_id(0) == 0) {
    while (!atomic_load_explicit(flag, memory_order_acquire, memory_scope_device))
      ;
    results[1] = results[0] + 1;
  }
}

kernel void atomics(global int *ints, global atomic_float *sum) {
  int id = get_global_id(0);
  atomic_sub(ints, id);
  atomic_min(ints + 1, 5 - id);
  atomic_max((global uint *)ints + 2, 5 - id);
  atomic_xor(ints + 3, id * id);
  for (int seen = 0, old; (old = atomic_cmpxchg(ints + 4, seen, seen + 3)) != seen;)
    seen = old;
  atomic_fetch_add_explicit(sum, 0.5f, memory_order_relaxed);
}

SIXTEEN kernel void lanes(global uint4 *results, global uint *copy, global const uint *values) {
  uint2 pair = intel_sub_group_block_read2(values);
  intel_sub_group_block_write2(copy, pair.yx);
  results[get_local_id(0)] = (uint4)(intel_sub_group_shuffle_down(pair.x, pair.y, 3),
                                     intel_sub_group_shuffle_up(pair.x, pair.y, 3),
                                     sub_group_ballot(pair.x % 2).x,
                                     sub_group_clustered_reduce_add(pair.x, 4));
}

// With a stride of 16 words, all 16 lanes meet in one bank.
SIXTEEN kernel void strided(global int *values, int stride) {
  local int board[32 * 17];
  board[get_local_id(0) * stride] = values[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  values[get_global_id(0)] = board[0];
}

kernel void add(global int *values, int first, int step, int term) {
  values[first + get_global_id(0) * step] += term;
}

kernel void gather(global int *results, global const int *values) {
  local int board[32];
  event_t copied = async_work_group_strided_copy(board, values, 32, 3, 0);
  wait_group_events(1, &copied);
  results[get_local_id(0)] = board[31 - get_local_id(0)];
}
