// SPIR-V's types, laid out as OpenCL C lays them out.

#include "sim/xe/SpirvModule.h"

namespace lh::sim::xe {

const Type &Type::part(uint64_t index) const {
  if (kind == Kind::Struct)
    return *members.at(index);
  if (kind != Kind::Vector && kind != Kind::Array)
    fault(Problem::InvalidModule, "an index is applied to ", nameOf(opcode));
  return *element;
}

uint64_t Type::offsetOf(uint64_t index) const {
  return kind == Kind::Struct ? offsets.at(index) : index * part(index).bytes;
}

uint64_t Type::scalarsBefore(uint64_t index) const {
  if (kind != Kind::Struct)
    return index * part(index).scalars;
  uint64_t sum = 0;
  for (uint64_t i = 0; i < index; ++i)
    sum += members.at(i)->scalars;
  return sum;
}

std::vector<Leaf> Type::leaves() const {
  constexpr uint64_t mostScalars = 1 << 20;
  if (kind == Kind::Opaque)
    unsupported("values of ", nameOf(opcode), " are not simulated");
  if (scalars > mostScalars)
    unsupported("a value of ", scalars, " scalars is too large to simulate");
  if (kind == Kind::Void || scalars == 0)
    return {};
  if (kind == Kind::Bool || kind == Kind::Number || kind == Kind::Pointer)
    return {{0, scalar}};
  std::vector<Leaf> all;
  for (uint64_t i = 0; i < count; ++i)
    for (Leaf leaf : part(i).leaves())
      all.push_back({offsetOf(i) + leaf.offset, leaf.scalar});
  return all;
}

const Type &Type::pointee() const {
  if (kind != Kind::Pointer || !element)
    fault(Problem::InvalidModule, nameOf(opcode), " is used as a pointer");
  return *element;
}

static Type numberType(const Instruction &instruction) {
  uint32_t bits = instruction.operands.at(0);
  bool isInteger = instruction.opcode == Op::OpTypeInt;
  std::optional<Scalar> scalar;
  if (isInteger && std::has_single_bit(bits) && bits >= 8 && bits <= 64)
    scalar = integerOf(bits / 8);
  else if (!isInteger && bits == 16) // the only encoding of that width is bfloat16
    scalar = instruction.operands.size() > 1 ? Scalar::BF16 : Scalar::F16;
  else if (!isInteger && (bits == 32 || bits == 64))
    scalar = bits == 32 ? Scalar::F32 : Scalar::F64;
  else
    unsupported(nameOf(instruction.opcode), " of ", bits, " bits is not simulated");
  return {Type::Kind::Number, *scalar, bits / 8, bits / 8, 1};
}

static Type structType(std::vector<const Type *> members, bool packed) {
  Type type = {Type::Kind::Struct, members.empty() ? Scalar::I8 : members[0]->scalar};
  auto padTo = [&](uint64_t alignment) { type.bytes += -type.bytes & (alignment - 1); };
  for (const Type *member : members) {
    uint64_t alignment = packed ? 1 : member->alignment;
    padTo(alignment);
    type.offsets.push_back(type.bytes);
    type.bytes += member->bytes;
    type.scalars += member->scalars;
    type.alignment = std::max(type.alignment, alignment);
  }
  padTo(type.alignment);
  type.count = members.size();
  type.members = std::move(members);
  return type;
}

void SpirvModule::addType(const Instruction &instruction) {
  using Kind = Type::Kind;
  const std::vector<uint32_t> &operands = instruction.operands;
  Type type = {Kind::Pointer, Scalar::I64, 8, 8, 1};
  Id id = instruction.result;
  switch (instruction.opcode) {
  case Op::OpTypeVoid:
  case Op::OpTypeFunction:
    type = {};
    break;
  case Op::OpTypeBool:
    type = {Kind::Bool, Scalar::I8, 1, 1, 1};
    break;
  case Op::OpTypeInt:
  case Op::OpTypeFloat:
    type = numberType(instruction);
    break;
  case Op::OpTypeForwardPointer:
    id = operands.at(0);
    break;
  case Op::OpTypePointer:
    type.storage = spv::StorageClass(operands.at(0));
    type.element = &types.at(operands.at(1));
    break;
  case Op::OpTypeNamedBarrier:
  case Op::OpTypeEvent:
    type.kind = Kind::Number;
    break;
  case Op::OpTypeVector: { // one of three takes the room of four
    const Type &element = types.at(operands.at(0));
    uint32_t count = operands.at(1);
    uint64_t bytes = element.bytes * std::bit_ceil(uint64_t{count});
    type = {Kind::Vector, element.scalar, bytes, bytes, count, &element, count};
    break;
  }
  case Op::OpTypeArray: {
    const Type &element = types.at(operands.at(0));
    std::optional<uint64_t> count = literalOf(operands.at(1));
    if (!count)
      unsupported("an array whose length is computed by OpSpecConstantOp is not simulated");
    if (element.bytes && *count > (uint64_t{1} << 40) / element.bytes)
      unsupported("an array of ", *count, " elements is too large to simulate");
    type = {Kind::Array,
            element.scalar,
            element.bytes * *count,
            element.alignment,
            element.scalars * *count,
            &element,
            *count};
    break;
  }
  case Op::OpTypeStruct: {
    std::vector<const Type *> members;
    members.reserve(operands.size());
    for (Id member : operands)
      members.push_back(&types.at(member));
    type = structType(std::move(members), decorationsOf(id).packed);
    break;
  }
  default:
    type.kind = Kind::Opaque;
  }
  type.opcode = instruction.opcode;
  if (types.contains(id) && types[id].opcode != Op::OpTypeForwardPointer)
    fault(Problem::InvalidModule, "the type %", id, " is defined twice");
  types[id] = std::move(type);
}

} // namespace lh::sim::xe
