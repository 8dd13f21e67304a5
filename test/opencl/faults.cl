// Each kernel is right, and has one fault where FAULTY is 1. All run as 2 workgroups of 32 over 64
// ints. A test finds the line of a fault by its comment.

#define KERNEL(name) __attribute__((intel_reqd_sub_group_size(16))) kernel void name(global int *data)
#define ID get_local_id(0)
#define OWN data[get_global_id(0)]

KERNEL(past_a_buffer) {
  data[get_global_id(0) + FAULTY] = 1; // past_a_buffer
}

KERNEL(before_a_local_array) {
  local int first[32], second[32];
  first[ID] = second[ID] = OWN;
  barrier(CLK_LOCAL_MEM_FENCE);
  OWN = first[31 - ID] + second[31 - (int)ID - FAULTY]; // before_a_local_array
}

KERNEL(past_a_private_array) {
  int own[4] = {OWN, 2, 3, 4};
  OWN = own[ID % (4 + FAULTY)]; // past_a_private_array
}

constant int table[4] = {1, 2, 3, 4};
KERNEL(past_a_constant) {
  OWN = table[ID % (4 + FAULTY)]; // past_a_constant
}

KERNEL(misaligned) {
  if (get_global_id(0) == 3)
    *(global int4 *)(data + 4 + FAULTY) = 7; // misaligned
}

KERNEL(local_race) {
  local int board[32];
  board[ID] = OWN;
  barrier(CLK_LOCAL_MEM_FENCE);
  int other = board[ID ^ 16]; // local_race
  if (!FAULTY)
    barrier(CLK_LOCAL_MEM_FENCE);
  if (ID >= 16)
    board[ID] = other + 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  OWN = board[ID];
}

KERNEL(race_of_workgroups) {
  if (ID == 0 && FAULTY)
    data[0] = get_group_id(0) + 100; // race_of_workgroups
  else if (ID == 0)
    atomic_xchg(data, get_group_id(0) + 100);
}

KERNEL(race_of_subgroups) {
  OWN = 5;
  if (!FAULTY)
    barrier(CLK_GLOBAL_MEM_FENCE);
  if (ID == 20)
    OWN += data[get_global_id(0) - 17]; // race_of_subgroups
}

KERNEL(race_with_an_atomic) {
  local int sum;
  if (ID == 0)
    sum = 0;
  if (!FAULTY)
    barrier(CLK_LOCAL_MEM_FENCE);
  if (ID % 16 == 0)
    atomic_add(&sum, OWN); // race_with_an_atomic
  barrier(CLK_LOCAL_MEM_FENCE);
  OWN = sum;
}

KERNEL(race_in_a_split_barrier) {
  local int board[32];
  board[ID] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  board[ID] = OWN; // race_in_a_split_barrier
  intel_work_group_barrier_arrive(CLK_LOCAL_MEM_FENCE);
  if (FAULTY && ID >= 16)
    OWN = board[ID - 16];
  intel_work_group_barrier_wait(CLK_LOCAL_MEM_FENCE);
  OWN += board[ID ^ 16];
}

KERNEL(barrier_for_some_subgroups) {
  if (ID < (FAULTY ? 16 : 32))
    barrier(CLK_LOCAL_MEM_FENCE); // barrier_for_some_subgroups
  OWN = 1;
}

KERNEL(unwritten_local) {
  local int board[32];
  if (ID < 32 - FAULTY)
    board[ID] = OWN;
  barrier(CLK_LOCAL_MEM_FENCE);
  OWN = board[31 - ID]; // unwritten_local
}

KERNEL(block_pitch) {
  uint two[2];
  intel_sub_group_2d_block_read_32b_2r16x1c(data, 64, 2, 64 + 4 * FAULTY, 0, two); // block_pitch
  if (two[0] + two[1] == 12345)
    OWN = 0;
}

KERNEL(block_in_some_lanes) {
  if (ID % 16 >= FAULTY)
    intel_sub_group_2d_block_prefetch_32b_2r16x1c(data, 64, 2, 64, 0); // block_in_some_lanes
}

// Hardware tolerates the rest.

KERNEL(lanes_in_step) {
  local int board[32];
  board[ID] = OWN;
  if (!FAULTY)
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  OWN = board[ID ^ 1]; // lanes_in_step
}

KERNEL(barrier_without_the_fence) {
  OWN += 1;
  barrier(FAULTY ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
  if (ID == 0)
    OWN = data[get_global_id(0) + 31]; // barrier_without_the_fence
}

KERNEL(barrier_for_some_lanes) {
  if (FAULTY && ID == 21)
    return;
  barrier(CLK_LOCAL_MEM_FENCE); // barrier_for_some_lanes
  OWN = 1;
}

KERNEL(narrow_block) {
  intel_sub_group_2d_block_prefetch_32b_2r8x1c(data, FAULTY ? 32 : 64, 2, 64, 0); // narrow_block
}
