#include "sim/amd/isa/Families.h"

namespace lh::sim::amd {

static uint64_t addressAfter(const Instruction &instruction) {
  return instruction.address + instruction.size;
}

static void addBranches(InstructionSet &set) {
  const std::map<std::string, bool (*)(const Wave &)> conditions = {
      {"s_branch", [](const Wave &) { return true; }},
      {"s_cbranch_scc0", [](const Wave &wave) { return wave.scalars[Scc] == 0; }},
      {"s_cbranch_scc1", [](const Wave &wave) { return wave.scalars[Scc] != 0; }},
      {"s_cbranch_vccz", [](const Wave &wave) { return wave.pair(Vcc) == 0; }},
      {"s_cbranch_vccnz", [](const Wave &wave) { return wave.pair(Vcc) != 0; }},
      {"s_cbranch_execz", [](const Wave &wave) { return wave.active() == 0; }},
      {"s_cbranch_execnz", [](const Wave &wave) { return wave.active() != 0; }}};
  for (const auto &[name, isTaken] : conditions)
    set[name].run = [isTaken](Wave &wave, const Instruction &branch) {
      if (isTaken(wave))
        wave.jump(addressAfter(branch) + 4 * int64_t{branch.immediate()});
    };

  auto start = [](const Wave &wave) { return wave.workgroup.launch.kernel.code->image->address; };
  set["s_getpc_b64"].run = [=](Wave &wave, const Instruction &get) {
    wave.setScalar(get.operands[0], start(wave) + addressAfter(get));
  };
  set["s_setpc_b64"].run = [=](Wave &wave, const Instruction &jump) {
    wave.jump(wave.scalar(jump.operands[0], {8}) - start(wave));
  };
  set["s_swappc_b64"].run = [=](Wave &wave, const Instruction &call) {
    wave.jump(wave.scalar(call.operands[1], {8}) - start(wave));
    wave.setScalar(call.operands[0], start(wave) + addressAfter(call));
  };
}

void addControl(InstructionSet &set) {
  addBranches(set);
  for (const char *hint : {"s_nop", "s_setprio", "s_icache_inv", "s_dcache_inv", "s_dcache_wb",
                           "buffer_wbl2", "v_nop"})
    set[hint].run = [](Wave &, const Instruction &) {};
  // It ends a fence that acquires. Which writes that orders is not followed.
  set["buffer_inv"].run = [](Wave &wave, const Instruction &) {
    wave.observer.acquired[Global] = true;
  };
  set["s_waitcnt"].run = [](Wave &wave, const Instruction &wait) {
    uint32_t counts = wait.words[0];
    wave.waitFor(VectorMemory, (counts & 15) | (counts >> 14 & 3) << 4);
    for (Queue queue : {Lds, ScalarMemory})
      wave.waitFor(queue, counts >> 8 & 15);
  };
  set["s_barrier"].run = [](Wave &wave, const Instruction &) {
    wave.state = Wave::State::AtBarrier;
  };
  set["s_sleep"].run = [](Wave &wave, const Instruction &) { wave.sleeps = true; };
  set["s_trap"].run = [](Wave &wave, const Instruction &) {
    wave.fail(Problem::Usage, wholeWave, "the kernel has reached a trap");
  };
  set["s_endpgm"].run = [](Wave &wave, const Instruction &) {
    for (Queue queue : {VectorMemory, Lds, ScalarMemory})
      wave.waitFor(queue, 0);
    wave.state = Wave::State::Ended;
  };
}

const InstructionSet &instructionSetOf(Chip chip) {
  // They outlive the host's destructors. The disassembler knows which chip has which.
  static auto &sets = *new std::map<Chip, InstructionSet>;
  InstructionSet &set = sets[chip];
  if (set.empty()) {
    for (auto add :
         {addControl, addScalarArithmetic, addIntegers, addLaneExchanges, addGlobalMemory, addLds})
      add(set);
    addFloats(set, chip);
    addMatrices(set, chip);
  }
  return set;
}

} // namespace lh::sim::amd
