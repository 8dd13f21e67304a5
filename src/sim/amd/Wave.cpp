#include "sim/amd/Wave.h"

#include "sim/Scalars.h"

#include <cstring>
#include <utility>

namespace lh::sim::amd {

namespace hsa = llvm::amdhsa;

Wave::Wave(Workgroup &workgroup, uint32_t index) : workgroup(workgroup), index(index) {
  const hsa::kernel_descriptor_t &descriptor = workgroup.launch.kernel.descriptor;
  constexpr uint32_t stackBytes = 16 << 10;
  bool hasStack = descriptor.kernel_code_properties & hsa::KERNEL_CODE_PROPERTY_USES_DYNAMIC_STACK;
  scratch.resize(size_t{descriptor.private_segment_fixed_size + (hasStack ? stackBytes : 0)} *
                 waveLanes);
  // A card does not hand out zeros.
  std::memset(vectors.data(), 0xEB, sizeof vectors);
}

/// As LLVM's "User Guide for AMDGPU Backend" has it, under "Initial Kernel Execution State".
void Wave::setUpScalars() {
  const Launch &launch = workgroup.launch;
  const hsa::kernel_descriptor_t &descriptor = launch.kernel.descriptor;
  struct Given {
    uint32_t flag, registers;
    uint64_t value;
  };
  uint32_t place = 0;
  for (Given given : std::initializer_list<Given>{
           {hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER, 4, 0},
           {hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_PTR, 2, launch.packet->address},
           {hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_QUEUE_PTR, 2, 0},
           {hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_KERNARG_SEGMENT_PTR, 2, launch.argumentAddress},
           {hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_ID, 2, 0},
           {hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_FLAT_SCRATCH_INIT, 2, 0},
           {hsa::KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_SIZE, 1,
            descriptor.private_segment_fixed_size}})
    if (descriptor.kernel_code_properties & given.flag) {
      setPair(place, given.value);
      place += given.registers;
    }
  // Arguments that could be preloaded are not: such a kernel begins with code that loads them.
  uint32_t resources = descriptor.compute_pgm_rsrc2;
  place = AMDHSA_BITS_GET(resources, hsa::COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT);
  for (size_t axis = 0; axis < 3; ++axis)
    if (resources & hsa::COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_X << axis)
      scalars[place++] = workgroup.position[axis];
}

void Wave::start() {
  const Grid &grid = workgroup.launch.grid;
  setUpScalars();
  uint32_t first = index * waveLanes, lanes = std::min<uint32_t>(waveLanes, grid.items() - first);
  for (uint32_t lane = 0; lane < lanes; ++lane) {
    Size3 item = grid.groupSize[0] == grid.items() ? Size3{first + lane, 0, 0}
                                                   : positionOf(first + lane, grid.groupSize);
    vectors[0][lane] = item[0] | item[1] << 10 | item[2] << 20;
  }
  setPair(Exec, UINT64_MAX >> (waveLanes - lanes));
  observer = {.subgroup = index, .laneBits = 6};
  state = State::Running;
  jump(workgroup.launch.kernel.entry);
}

void Wave::jump(uint64_t address) {
  next = workgroup.launch.kernel.code->instructionAt(address);
  if (!next)
    fail(Problem::OutOfBounds, wholeWave, "the wave goes on where the code object has no code");
}

void Wave::resume() {
  for (sleeps = false; state == State::Running && !sleeps;) {
    const Instruction &instruction = *(current = next++);
    if (!instruction.semantics)
      fail(Problem::Unsupported, wholeWave, "this instruction is not simulated");
    if (started != finished)
      requireArrived(instruction);
    if (instruction.semantics->queue != NoQueue)
      issue(instruction);
    instruction.semantics->run(*this, instruction);
  }
}

//===- Waits ----------------------------------------------------------------------------------===//

void Wave::requireArrived(const Instruction &instruction) const {
  for (size_t i = 0; i < instruction.registers.size(); ++i) {
    uint16_t number = instruction.registers[i];
    const Ticket &load = tickets[number];
    if (load.number <= finished[load.queue])
      continue;
    // The later of two loads that end in order may fill the same register.
    if (i < instruction.results && load.queue == instruction.semantics->queue &&
        load.queue != ScalarMemory)
      continue;
    std::string name = cat(number < FirstAccumulator ? 'v' : 'a', number % FirstAccumulator);
    if (number >= VectorRegisters)
      name = cat('s', number - VectorRegisters);
    fail(Problem::MissingWait, wholeWave,
         cat(name, " is used while '", load.instruction->text, "' may still be loading it; an ",
             "s_waitcnt for ", load.queue == VectorMemory ? "vmcnt" : "lgkmcnt",
             " is missing, or its count is too high"));
  }
}

void Wave::issue(const Instruction &instruction) {
  Queue queue = instruction.semantics->queue;
  ++started[queue];
  for (size_t i = 0; i < instruction.results; ++i)
    tickets[instruction.registers[i]] = {started[queue], &instruction, queue};
}

void Wave::waitFor(Queue queue, uint32_t unfinished) {
  if (started[queue] - finished[queue] <= unfinished || (queue == ScalarMemory && unfinished > 0))
    return;
  finished[queue] = started[queue] - unfinished;
  while (!ldsAccesses.empty() && ldsAccesses.front().ticket.number <= finished[Lds])
    ldsAccesses.pop_front();
  while (!directLoads.empty() && directLoads.front().ticket.number <= finished[VectorMemory]) {
    landDirectLoad(directLoads.front());
    directLoads.pop_front();
  }
}

void Wave::leaveBarrier() {
  state = State::Running;
  isLate = true;
  for (const LdsAccess &access : ldsAccesses)
    repeatLdsAccess(access);
  isLate = false;
}

//===- Registers ------------------------------------------------------------------------------===//

uint64_t Wave::scalar(const Operand &operand, Format format) const {
  uint64_t bits = operand.bits;
  if (operand.kind == Operand::Kind::Scalar)
    return operand.count == 1 ? scalars[operand.index] : pair(operand.index);
  if (operand.kind == Operand::Kind::Float && format.bytes == 8)
    return std::bit_cast<uint64_t>(operand.real);
  if (operand.kind == Operand::Kind::Float)
    return encode(operand.real, format.bytes == 2 && format.isFloat ? Scalar::F16 : Scalar::F32);
  // The 32 bits of a literal are the high ones of an f64.
  if (operand.kind == Operand::Kind::Literal && format.isFloat && format.bytes == 8 &&
      bits >> 32 == 0)
    return bits << 32;
  return format.bytes == 8 ? bits : static_cast<uint32_t>(bits);
}

void Wave::setScalar(const Operand &operand, uint64_t value) {
  if (operand.count == 1)
    scalars[operand.index] = value;
  else
    setPair(operand.index, value);
}

void Wave::read(const Operand &operand, Format format, Lanes &into) const {
  if (operand.kind != Operand::Kind::Vector)
    into.fill(scalar(operand, format));
  else if (operand.count == 1)
    std::ranges::copy(vectors[operand.index], into.begin());
  else
    for (int lane = 0; lane < waveLanes; ++lane)
      into[lane] = vectors[operand.index][lane] | uint64_t{vectors[operand.index + 1][lane]} << 32;

  if (operand.part != Part::Whole) {
    bool isByte = operand.part < Part::Word0;
    int width = isByte ? 8 : 16, shift = width * (static_cast<int>(operand.part) % 4);
    uint32_t mask = (1 << width) - 1, sign = operand.signExtended ? 1 << (width - 1) : 0;
    for (uint64_t &value : into)
      value = static_cast<uint32_t>(((value >> shift & mask) ^ sign) - sign);
  }
  if (operand.absolute || operand.negated) {
    uint64_t sign = uint64_t{1} << (8 * format.bytes - 1);
    uint64_t cleared = operand.absolute ? sign : 0, flipped = operand.negated ? sign : 0;
    for (uint64_t &value : into)
      value = (value & ~cleared) ^ flipped;
  }
}

void Wave::write(const Operand &operand, const Lanes &values, Mask mask) {
  for (int word = 0; word < operand.count; ++word) {
    Row &row = vectors[operand.index + word];
    if (mask == UINT64_MAX)
      for (int lane = 0; lane < waveLanes; ++lane)
        row[lane] = values[lane] >> 32 * word;
    else
      for (int lane : LanesOf(mask))
        row[lane] = values[lane] >> 32 * word;
  }
}

//===- Findings -------------------------------------------------------------------------------===//

Finding Wave::finding(Problem problem, int lane, std::string cause,
                      std::optional<uint64_t> address) const {
  const Launch &launch = workgroup.launch;
  return {problem,
          std::move(cause),
          address,
          launch.kernel.name,
          workgroup.position,
          positionOf(index * waveLanes + std::max(lane, 0), launch.grid.groupSize),
          current ? cat('\'', current->text, "' at ", hexAddress(current->address)) : ""};
}

void Wave::fail(Problem problem, int lane, std::string cause,
                std::optional<uint64_t> address) const {
  throw Fault(finding(problem, lane, std::move(cause), address));
}

void Wave::breach(Problem problem, int lane, std::string cause, std::optional<uint64_t> address) {
  if (std::exchange(lastBreach, current) != current)
    sim::breach(finding(problem, lane, std::move(cause), address), hexAddress(current->address));
}

} // namespace lh::sim::amd
