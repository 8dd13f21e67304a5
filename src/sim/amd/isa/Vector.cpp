#include "sim/amd/isa/Vector.h"

#include "sim/Scalars.h"

namespace lh::sim::amd {

/// The lane that DPP makes a lane read; -1 if there is none.
static int dppSourceOf(uint32_t control, int lane) {
  int row = lane & ~15, place = lane & 15, by = static_cast<int>(control & 15);
  auto within = [&](int other) { return other >= 0 && other < 16 ? row + other : -1; };
  if (control < 0x100)
    return (lane & ~3) + static_cast<int>(control >> 2 * (lane & 3) & 3);
  switch (control & ~15) {
  case 0x100: // row_shl
    return within(place + by);
  case 0x110: // row_shr
    return within(place - by);
  case 0x120: // row_ror
    return row + ((place - by) & 15);
  case 0x150: // row_newbcast
    return row + by;
  default:
    break;
  }
  switch (control) {
  case 0x130: // wave_shl
    return lane < waveLanes - 1 ? lane + 1 : -1;
  case 0x134: // wave_rol
    return (lane + 1) % waveLanes;
  case 0x138: // wave_shr
    return lane - 1;
  case 0x13C: // wave_ror
    return (lane + waveLanes - 1) % waveLanes;
  case 0x140: // row_mirror
    return lane ^ 15;
  case 0x141: // row_half_mirror
    return lane ^ 7;
  case 0x142: // row_bcast:15
    return row - 1;
  default: // row_bcast:31
    return lane >= 32 ? 31 : -1;
  }
}

VectorStep::VectorStep(Wave &wave, const Instruction &instruction, std::span<const Format> formats,
                       size_t results)
    : wave(wave), instruction(instruction), count(formats.size()), lanes(wave.active()) {
  for (size_t i = 0; i < count; ++i) {
    bool isNamed = results + i < instruction.operands.size();
    Operand operand = instruction.operands[isNamed ? results + i : 0];
    if (formats[i].bytes == 1) {
      Mask bits = isNamed ? wave.scalar(operand, {8}) : wave.pair(Vcc);
      for (int lane = 0; lane < waveLanes; ++lane)
        sources[i][lane] = bits >> lane & 1;
      continue;
    }
    if (instruction.encoding == Instruction::Encoding::Sdwa && isNamed && i < 2)
      operand.part = static_cast<Part>(instruction.words[1] >> (16 + 8 * i) & 7);
    else if (formats[i].bytes == 2 && instruction.select >> i & 1)
      operand.part = Part::Word1;
    wave.read(operand, formats[i], sources[i]);
  }
  if (instruction.encoding == Instruction::Encoding::Dpp)
    exchangeLanes(instruction.operands[results], formats[0]);
}

void VectorStep::exchangeLanes(Operand first, Format format) {
  uint32_t word = instruction.words[1], rows = word >> 28, banks = word >> 24 & 15;
  bool readsZero = word >> 19 & 1;
  Lanes own = sources[0];
  first.kind = Operand::Kind::Integer; // a zero with the same changes of sign
  wave.read(first, format, sources[0]);
  Mask running = lanes;
  for (int lane = 0; lane < waveLanes; ++lane) {
    int other = dppSourceOf(word >> 8 & 0x1FF, lane);
    bool exists = other >= 0 && (running >> other & 1);
    if (exists)
      sources[0][lane] = own[other];
    if (!(rows >> lane / 16 & 1) || !(banks >> lane / 4 % 4 & 1) || (!exists && !readsZero))
      lanes &= ~(Mask{1} << lane);
  }
}

VectorStep::VectorStep(Wave &wave, const Instruction &instruction, std::span<const Format> formats,
                       bool isHigh, bool mixesTypes)
    : wave(wave), instruction(instruction), count(formats.size()), lanes(wave.active()) {
  int select = isHigh ? instruction.selectHigh : instruction.select;
  int negate = isHigh ? instruction.negateHigh : instruction.negateLow;
  for (size_t i = 0; i < count; ++i) {
    bool isNamed = 1 + i < instruction.operands.size(), takesHigh = select >> i & 1;
    Operand operand = instruction.operands[isNamed ? 1 + i : 0];
    operand.negated ^= negate >> i & 1;
    // Where types mix, op_sel_hi says which sources are f16.
    bool isWidened = mixesTypes && std::max(instruction.selectHigh, 0) >> i & 1;
    Format format = isWidened ? formatOf<Half> : formats[i];
    if (format.bytes == 2) {
      operand.part = takesHigh ? Part::Word1 : Part::Word0;
    } else if (operand.count == 2) {
      operand.index += takesHigh;
      operand.count = 1;
    } else if (takesHigh && !mixesTypes) { // of a constant
      operand = {
          .kind = Operand::Kind::Integer, .bits = operand.bits >> 32, .negated = operand.negated};
    }
    wave.read(operand, format, sources[i]);
    if (isWidened)
      for (uint64_t &value : sources[i])
        value = toBits<float>(fromBits<Half>(value));
  }
}

void VectorStep::finish(Format format, Lanes &values) const {
  if (!format.isFloat || (!instruction.clamps && instruction.scale == 1))
    return;
  Scalar type = format.bytes == 4 ? Scalar::F32 : Scalar::F64;
  if (format.bytes == 2)
    type = Scalar::F16;
  for (uint64_t &value : values) {
    double scaled = sim::decode(value, type) * instruction.scale;
    if (instruction.clamps) // a NaN becomes 0
      scaled = scaled > 0 ? std::min(scaled, 1.0) : 0;
    value = encode(scaled, type);
  }
}

void VectorStep::store(Format format, Lanes &values, bool keep) {
  finish(format, values);
  const Operand &result = instruction.operands[0];
  Part part = Part::Whole;
  bool extendsSign = false;
  if (instruction.encoding == Instruction::Encoding::Sdwa && result.count == 1) {
    part = static_cast<Part>(instruction.words[1] >> 8 & 7);
    extendsSign = (instruction.words[1] >> 11 & 3) == 1;
    keep = (instruction.words[1] >> 11 & 3) == 2;
  } else if (format.bytes == 2 && keep) {
    part = instruction.select >> count & 1 ? Part::Word1 : Part::Word0;
  }
  if (part != Part::Whole) {
    int width = part < Part::Word0 ? 8 : 16, shift = width * (static_cast<int>(part) % 4);
    uint32_t mask = (1 << width) - 1, sign = extendsSign ? 1 << (width - 1) : 0;
    uint32_t kept = keep ? ~(mask << shift) : 0;
    for (int lane = 0; lane < waveLanes; ++lane)
      values[lane] = (((values[lane] & mask) ^ sign) - sign) << shift |
                     (wave.vectors[result.index][lane] & kept);
  }
  wave.write(result, values, lanes);
}

void VectorStep::storeMask(const Operand &to, Mask bits) { wave.setScalar(to, bits & lanes); }

void addWithExec(InstructionSet &set, const std::string &comparison) {
  set["v_cmpx_" + comparison].run =
      [&plain = set.at("v_cmp_" + comparison)](Wave &wave, const Instruction &instruction) {
        plain.run(wave, instruction);
        wave.setPair(Exec, wave.scalar(instruction.operands[0], {8}));
      };
}

} // namespace lh::sim::amd
