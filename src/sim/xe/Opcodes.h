#pragma once

#define SPV_ENABLE_UTILITY_CODE
#include <cstdint>
#include <spirv/unified1/spirv.hpp11>
#include <string>

namespace lh::sim::xe {

using spv::Op;

// Instructions that are newer than the oldest SPIR-V headers that we build with.
constexpr auto opFloatToBrainFloat = Op(6116), opBrainFloatToFloat = Op(6117);
constexpr auto opBarrierArrive = Op(6142), opBarrierWait = Op(6143);
constexpr auto opSubgroupPrefetch = Op(6221);
constexpr auto opBlockLoad = Op(6231), opBlockLoadTransform = Op(6232);
constexpr auto opBlockLoadTranspose = Op(6233), opBlockPrefetch = Op(6234), opBlockStore = Op(6235);
constexpr auto opMatrixMultiply = Op(6237), opBitwiseFunction = Op(6242), opRoundToTf32 = Op(6426);

/// A function of OpenCL.std, numbered past the opcodes, so that one table can hold both.
constexpr uint32_t firstExtendedOp = 0x10000;
constexpr Op extendedOp(uint32_t number) { return Op(firstExtendedOp + number); }

std::string nameOf(Op opcode);

struct OpcodeForm {
  bool hasResult, hasType;
};
OpcodeForm formOf(Op opcode);

} // namespace lh::sim::xe
