#include "sim/xe/translate/Routines.h"
#include "sim/xe/translate/Translator.h"

#include <cmath>

namespace lh::sim::xe {

/// Any conversion. A long double holds every integer and float, so it rounds only once.
static Row convertSlowly(Builder &builder, Row from, bool fromSigned, Scalar to, bool toSigned,
                         Rounding rounding) {
  auto function = [=](uint64_t bits, uint64_t, uint64_t) -> uint64_t {
    auto value = static_cast<long double>(bits);
    if (isFloat(from.type))
      value = decode(bits, from.type);
    else if (fromSigned)
      value = static_cast<long double>(signedValue(bits, from.type));
    if (isFloat(to))
      return encode(value, to, rounding);
    if (std::isnan(value))
      return 0;
    auto most = static_cast<long double>(allOnes(to) >> toSigned);
    value = std::clamp(roundToWhole(value, rounding), toSigned ? -most - 1 : 0, most);
    return toSigned ? uint64_t(int64_t(value)) : uint64_t(value);
  };
  return builder.scalarwise(function, to, {from});
}

Row convert(Builder &builder, Row from, Scalar to, bool isSigned,
            std::optional<Rounding> rounding) {
  if (from.type == to)
    return from;
  Rounding usual = isFloat(to) ? Rounding::NearestEven : Rounding::TowardZero;
  if (rounding.value_or(usual) == usual) {
    if (Step::Routine routine = conversionRoutine(from.type, to, isSigned))
      return builder.lanewise(routine, to, {from});
    // 32-bit floats hold all narrower ones, and all integers that a 16-bit float can.
    if (isFloat(from.type) ? from.bytes() == 2 : to == Scalar::F16)
      return convert(builder, convert(builder, from, Scalar::F32, isSigned), to, isSigned);
  }
  return convertSlowly(builder, from, isSigned, to, isSigned, rounding.value_or(usual));
}

static Row convertNumber(Builder &builder, const Operation &operation, const Rows &in) {
  using enum Op;
  Op opcode = operation.opcode;
  Scalar to = operation.type().scalar;
  bool isSigned = opcode == OpSConvert || opcode == OpConvertFToS || opcode == OpConvertSToF;
  if (opcode == OpSatConvertSToU || opcode == OpSatConvertUToS)
    return convertSlowly(builder, in.at(0), opcode == OpSatConvertSToU, to,
                         opcode == OpSatConvertUToS, Rounding::TowardZero);
  if (operation.decorations().saturated && !isFloat(in.at(0).type))
    return convertSlowly(builder, in[0], isSigned, to, isSigned, Rounding::TowardZero);
  return convert(builder, in.at(0), to, isSigned, operation.decorations().rounding);
}

/// Joins narrow scalars into wide ones, or parts them; the lowest bits come first.
static Rows bitcast(Builder &builder, const Operation &operation) {
  Rows from = operation.operand(0).rows, result;
  Scalar to = operation.type().scalar;
  Scalar fromBits = integerOf(from.at(0).bytes()), toBits = integerOf(bytesOf(to));
  auto shifted = [&](Op shift, Row row, uint32_t bits) {
    return bits ? compute(builder, shift, row.type, {row, builder.constant(row.type, bits)}) : row;
  };
  uint32_t position = 0;
  for (Row row : from) {
    row = row.as(fromBits);
    if (bitsOf(fromBits) >= bitsOf(to)) {
      for (uint32_t bit = 0; bit < bitsOf(fromBits); bit += bitsOf(to))
        result.push_back(convert(builder, shifted(Op::OpShiftRightLogical, row, bit), toBits));
      continue;
    }
    Row part = shifted(Op::OpShiftLeftLogical, convert(builder, row, toBits), position);
    if (position == 0)
      result.push_back(part);
    else
      result.back() = compute(builder, Op::OpBitwiseOr, toBits, {result.back(), part});
    position = (position + bitsOf(fromBits)) % bitsOf(to);
  }
  for (Row &row : result)
    row = row.as(to);
  return result;
}

/// Gives null for a pointer into another memory than the one that is asked for.
static Rows castFromGeneric(Builder &builder, const Operation &operation) {
  using enum spv::StorageClass;
  auto wanted = spv::StorageClass(operation.literal(1));
  auto function = [wanted](uint64_t address, uint64_t, uint64_t) {
    spv::StorageClass actual = LocalAddresses::holds(address) ? Workgroup : CrossWorkgroup;
    return (PrivateAddresses::holds(address) ? Function : actual) == wanted ? address : 0;
  };
  Row pointer = operation.operand(0).first();
  Row result = builder.scalarwise(function, Scalar::I64, {pointer});
  builder.derive(result, pointer);
  return {result};
}

static Row roundToTf32(Builder &builder, const Operation &, const Rows &in) {
  auto function = [](uint64_t bits, uint64_t, uint64_t) -> uint64_t {
    bool isNan = std::isnan(decode(bits, Scalar::F32));
    return (isNan ? bits | 0x400000 : bits + 0xFFF + (bits >> 13 & 1)) & ~uint64_t{0x1FFF};
  };
  return builder.scalarwise(function, Scalar::F32, in);
}

void addConversions(Handlers &handlers) {
  using enum Op;
  handlers.add({OpUConvert, OpSConvert, OpFConvert, OpConvertFToS, OpConvertFToU, OpConvertSToF,
                OpConvertUToF, OpSatConvertSToU, OpSatConvertUToS, OpConvertPtrToU, OpConvertUToPtr,
                OpPtrCastToGeneric, OpGenericCastToPtr},
               perScalar(convertNumber));
  handlers.add({OpBitcast}, bitcast);
  handlers.add({OpGenericCastToPtrExplicit}, castFromGeneric);

  Handler narrow = perScalar([](Builder &builder, auto &, const Rows &in) {
    return convert(builder, in.at(0), Scalar::BF16).as(Scalar::I16);
  });
  Handler widen = perScalar([](Builder &builder, auto &, const Rows &in) {
    return convert(builder, in.at(0).as(Scalar::BF16), Scalar::F32);
  });
  handlers.opcodes[opFloatToBrainFloat] = handlers.builtins["intel_convert_bfloat16"] = narrow;
  handlers.opcodes[opBrainFloatToFloat] = handlers.builtins["intel_convert_as_bfloat16"] = widen;
  handlers.builtins["__spirv_ConvertFToBF16INTEL"] = narrow;
  handlers.builtins["__builtin_IB_ftobf_1"] = narrow;
  handlers.builtins["__spirv_ConvertBF16ToFINTEL"] = widen;
  handlers.opcodes[opRoundToTf32] = handlers.builtins["intel_convert_tfloat32"] =
      perScalar(roundToTf32);
}

} // namespace lh::sim::xe
