#include "sim/xe/Opcodes.h"

#include "support/Text.h"

#include <map>

namespace lh::sim::xe {
namespace {

struct NewerOpcode {
  const char *name;
  bool givesValue;
};

const std::map<Op, NewerOpcode> newerOpcodes = {
    {opFloatToBrainFloat, {"OpConvertFToBF16INTEL", true}},
    {opBrainFloatToFloat, {"OpConvertBF16ToFINTEL", true}},
    {opSubgroupPrefetch, {"OpSubgroupBlockPrefetchINTEL", false}},
    {opBlockLoad, {"OpSubgroup2DBlockLoadINTEL", false}},
    {opBlockLoadTransform, {"OpSubgroup2DBlockLoadTransformINTEL", false}},
    {opBlockLoadTranspose, {"OpSubgroup2DBlockLoadTransposeINTEL", false}},
    {opBlockPrefetch, {"OpSubgroup2DBlockPrefetchINTEL", false}},
    {opBlockStore, {"OpSubgroup2DBlockStoreINTEL", false}},
    {opMatrixMultiply, {"OpSubgroupMatrixMultiplyAccumulateINTEL", true}},
    {opBitwiseFunction, {"OpBitwiseFunctionINTEL", true}},
    {opRoundToTf32, {"OpRoundFToTF32INTEL", true}}};

} // namespace

std::string nameOf(Op opcode) {
  static constexpr std::pair<uint32_t, const char *> names[] = {
#include "OpcodeNames.inc"
  };
  auto number = static_cast<uint32_t>(opcode);
  if (number >= firstExtendedOp)
    return cat("OpExtInst number ", number - firstExtendedOp, " of OpenCL.std");
  for (auto [known, name] : names)
    if (known == number)
      return name;
  return newerOpcodes.contains(opcode) ? newerOpcodes.at(opcode).name : cat("number ", number);
}

OpcodeForm formOf(Op opcode) {
  if (auto newer = newerOpcodes.find(opcode); newer != newerOpcodes.end())
    return {newer->second.givesValue, newer->second.givesValue};
  OpcodeForm form{};
  spv::HasResultAndType(opcode, &form.hasResult, &form.hasType);
  return form;
}

} // namespace lh::sim::xe
