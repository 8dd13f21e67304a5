// Instructions that know a lane's number, or move values between lanes and registers.

#include "sim/amd/isa/Families.h"

namespace lh::sim::amd {

/// Each active lane takes the value of the lane `sourceOf` names, or 0 if that is not active.
template <typename Source>
static void gatherLanes(Wave &wave, const Operand &result, const Operand &data, Source sourceOf) {
  Lanes values = {};
  for (int lane : LanesOf(wave.active()))
    if (int other = sourceOf(lane) % waveLanes; wave.active() >> other & 1)
      values[lane] = wave.vectors[data.index][other];
  wave.write(result, values, wave.active());
}

/// They pass through the LDS unit, and so must be waited for.
static void addPermutations(InstructionSet &set) {
  auto laneAt = [](const Wave &wave, const Instruction &instruction, int lane) {
    return (wave.vectors[instruction.operands[1].index][lane] + instruction.offset) / 4 % waveLanes;
  };
  set["ds_bpermute_b32"].run = [=](Wave &wave, const Instruction &pull) {
    gatherLanes(wave, pull.operands[0], pull.operands[2],
                [&](int lane) { return laneAt(wave, pull, lane); });
  };
  set["ds_permute_b32"].run = [=](Wave &wave, const Instruction &push) {
    Lanes values = {};
    for (int lane : LanesOf(wave.active()))
      values[laneAt(wave, push, lane)] = wave.vectors[push.operands[2].index][lane];
    wave.write(push.operands[0], values, wave.active());
  };
  set["ds_swizzle_b32"].run = [](Wave &wave, const Instruction &swizzle) {
    int pattern = swizzle.immediate() & 0xFFFF;
    if (pattern >= 0xC000)
      wave.fail(Problem::Unsupported, wholeWave, "swizzles that rotate are not simulated");
    gatherLanes(wave, swizzle.operands[0], swizzle.operands[1], [&](int lane) {
      if (pattern >= 0x8000)
        return (lane & ~3) + (pattern >> 2 * (lane & 3) & 3);
      return (lane & 32) + ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
    });
  };
  for (const char *name : {"ds_bpermute_b32", "ds_permute_b32", "ds_swizzle_b32"})
    set[name] = {set[name].run, Lds, /*loads=*/true};
}

void addLaneExchanges(InstructionSet &set) {
  addPermutations(set);
  set["v_readfirstlane_b32"].run = [](Wave &wave, const Instruction &read) {
    int first = std::countr_zero(wave.active()) % waveLanes;
    wave.setScalar(read.operands[0], wave.vectors[read.operands[1].index][first]);
  };
  set["v_readlane_b32"].run = [](Wave &wave, const Instruction &read) {
    uint64_t lane = wave.scalar(read.operands[2], {4}) % waveLanes;
    wave.setScalar(read.operands[0], wave.vectors[read.operands[1].index][lane]);
  };
  set["v_writelane_b32"].run = [](Wave &wave, const Instruction &write) {
    uint64_t lane = wave.scalar(write.operands[2], {4}) % waveLanes;
    wave.vectors[write.operands[0].index][lane] = wave.scalar(write.operands[1], {4});
  };
  for (auto [name, first] : {std::pair{"v_mbcnt_lo_u32_b32", 0}, {"v_mbcnt_hi_u32_b32", 32}})
    set[name].run = [first](Wave &wave, const Instruction &count) {
      Lanes bits, sums;
      wave.read(count.operands[1], {4}, bits);
      wave.read(count.operands[2], {4}, sums);
      for (int lane = 0; lane < waveLanes; ++lane)
        sums[lane] += std::popcount(bits[lane] << first & ((Mask{1} << lane) - 1));
      wave.write(count.operands[0], sums, wave.active());
    };
  // The first register's lanes with that bit trade places with the second's without it.
  for (auto [name, bit] :
       {std::pair{"v_swap_b32", 0}, {"v_permlane16_swap_b32", 16}, {"v_permlane32_swap_b32", 32}})
    set[name].run = [bit](Wave &wave, const Instruction &swap) {
      for (int lane : LanesOf(wave.active()))
        if ((lane & bit) == bit)
          std::swap(wave.vectors[swap.operands[0].index][lane],
                    wave.vectors[swap.operands[1].index][lane - bit]);
    };
  // Its low result is a half of the first source, and its high one a half of the second.
  set["v_pk_mov_b32"].run = [](Wave &wave, const Instruction &move) {
    std::array<Lanes, 2> halves;
    for (size_t i = 0; i < 2; ++i)
      wave.read(move.operands[1 + i], {4}, halves[i]);
    for (int lane = 0; lane < waveLanes; ++lane) {
      auto half = [&](int i) {
        return halves[i][lane] >> 32 * (move.select >> i & 1) & UINT32_MAX;
      };
      halves[0][lane] = half(0) | half(1) << 32;
    }
    wave.write(move.operands[0], halves[0], wave.active());
  };
}

} // namespace lh::sim::amd
