// The integer functions of OpenCL.std, and the rarer integer instructions.

#include "sim/xe/translate/Translator.h"

#include <spirv/unified1/OpenCL.std.h>

namespace lh::sim::xe {
namespace {

__extension__ using Huge = __int128;
__extension__ using HugeUnsigned = unsigned __int128;

/// Operands as the numbers that they stand for, so that nothing overflows.
struct Integers {
  Huge x, y, z;
  int bits;
  bool isSigned;

  Huge most() const { return (Huge(1) << (bits - isSigned)) - 1; }
  Huge saturate(Huge value) const { return std::clamp(value, isSigned ? -most() - 1 : 0, most()); }
  Huge highProduct() const {
    return isSigned ? x * y >> bits : Huge(HugeUnsigned(x) * HugeUnsigned(y) >> bits);
  }
  /// Of the low 24 bits of each.
  Huge shortProduct() const {
    auto low = [&](Huge value) {
      return isSigned ? Huge(int32_t(uint32_t(value) << 8) >> 8) : value & 0xFFFFFF;
    };
    return low(x) * low(y);
  }
};
using Whole = Huge (*)(const Integers &);

Row applyWhole(Builder &builder, Whole function, bool isSigned, Scalar result, const Rows &in) {
  auto onBits = [=, type = in.at(0).type](uint64_t x, uint64_t y, uint64_t z) {
    auto number = [&](uint64_t bits) { return isSigned ? Huge(signedValue(bits, type)) : bits; };
    return uint64_t(function({number(x), number(y), number(z), int(bitsOf(type)), isSigned}));
  };
  return builder.scalarwise(onBits, result, in);
}

Handler wholeHandler(Whole function, bool isSigned) {
  return perScalar([=](Builder &builder, const Operation &operation, const Rows &in) {
    return applyWhole(builder, function, isSigned, operation.type().scalar, in);
  });
}

/// For an instruction that gives a structure of a low and a high part.
Handler twoPartHandler(Op low, Whole high, bool isSigned) {
  return [=](Builder &builder, const Operation &operation) {
    Rows x = operation.operand(0).rows, y = operation.operand(1).rows, rows;
    for (size_t i = 0; i < x.size(); ++i)
      rows.push_back(compute(builder, low, x[i].type, {x[i], y.at(i)}));
    for (size_t i = 0; i < x.size(); ++i)
      rows.push_back(applyWhole(builder, high, isSigned, x[i].type, {x[i], y[i]}));
    return rows;
  };
}

Row bitwiseSelect(Builder &builder, const Operation &, const Rows &in) {
  auto function = [](uint64_t x, uint64_t y, uint64_t which) { return (x & ~which) | (y & which); };
  return builder.scalarwise(function, in.at(0).type, in);
}

/// A vector's scalars are chosen by their top bits, and a lone scalar by any bit.
Row selectByInteger(Builder &builder, const Operation &operation, const Rows &in) {
  Op test = operation.type().scalars > 1 ? Op::OpSLessThan : Op::OpINotEqual;
  Row which = compute(builder, test, Scalar::I8, {in.at(2), builder.constant(in[2].type, 0)});
  return select(builder, which, in[1], in[0]);
}

Row bitwiseFunction(Builder &builder, const Operation &operation, const Rows &in) {
  auto function = [table = operation.constant(3)](uint64_t x, uint64_t y, uint64_t z) {
    uint64_t result = 0;
    for (int row = 0; row < 8; ++row)
      if (table >> row & 1)
        result |= (row & 1 ? x : ~x) & (row & 2 ? y : ~y) & (row & 4 ? z : ~z);
    return result;
  };
  return builder.scalarwise(function, in.at(0).type, {in[0], in.at(1), in.at(2)});
}

Row extractBitField(Builder &builder, const Operation &operation, const Rows &in) {
  bool isSigned = operation.opcode == Op::OpBitFieldSExtract;
  auto function = [isSigned](uint64_t base, uint64_t offset, uint64_t count) -> uint64_t {
    if (count == 0)
      return 0;
    uint64_t atTop = base << ((64 - offset - count) & 63), down = (64 - count) & 63;
    return isSigned ? int64_t(atTop) >> down : atTop >> down;
  };
  return builder.scalarwise(function, in.at(0).type, in);
}

Row insertBitField(Builder &builder, const Operation &operation, const Rows &in) {
  Scalar type = in.at(0).type;
  auto fieldMask = [](uint64_t offset, uint64_t count, uint64_t) {
    return (count < 64 ? (uint64_t{1} << count) - 1 : UINT64_MAX) << (offset & 63);
  };
  Row moved =
      compute(builder, Op::OpShiftLeftLogical, type, {in.at(1), convert(builder, in.at(2), type)});
  return bitwiseSelect(builder, operation,
                       {in[0], moved, builder.scalarwise(fieldMask, type, {in[2], in.at(3)})});
}

} // namespace

void addIntegerFunctions(Handlers &handlers) {
  using namespace OpenCLLIB;
  using N = const Integers &;
  auto add = [&](uint32_t forSigned, uint32_t forUnsigned, Whole function) {
    handlers.add({extendedOp(forSigned)}, wholeHandler(function, true));
    handlers.add({extendedOp(forUnsigned)}, wholeHandler(function, false));
  };
  add(SAbs, UAbs, [](N n) { return std::max(n.x, -n.x); });
  add(SAbs_diff, UAbs_diff, [](N n) { return std::max(n.x - n.y, n.y - n.x); });
  add(SAdd_sat, UAdd_sat, [](N n) { return n.saturate(n.x + n.y); });
  add(SSub_sat, USub_sat, [](N n) { return n.saturate(n.x - n.y); });
  add(SHadd, UHadd, [](N n) { return (n.x + n.y) >> 1; });
  add(SRhadd, URhadd, [](N n) { return (n.x + n.y + 1) >> 1; });
  add(SClamp, UClamp, [](N n) { return std::min(std::max(n.x, n.y), n.z); });
  add(SMul_hi, UMul_hi, [](N n) { return n.highProduct(); });
  add(SMad_hi, UMad_hi, [](N n) { return n.highProduct() + n.z; });
  add(SMad_sat, UMad_sat, [](N n) {
    return !n.isSigned && n.highProduct() != 0 ? n.most() : n.saturate(n.x * n.y + n.z);
  });
  add(SMul24, UMul24, [](N n) { return n.shortProduct(); });
  add(SMad24, UMad24, [](N n) { return n.shortProduct() + n.z; });

  auto addOnBits = [&](std::initializer_list<Op> opcodes, Whole function) {
    handlers.add(opcodes, wholeHandler(function, false));
  };
  addOnBits({extendedOp(S_Upsample), extendedOp(U_Upsample)},
            [](N n) { return n.x << n.bits | n.y; });
  addOnBits({extendedOp(Clz)},
            [](N n) { return Huge(n.bits - int(std::bit_width(uint64_t(n.x)))); });
  addOnBits({extendedOp(Ctz)},
            [](N n) { return Huge(std::min(n.bits, std::countr_zero(uint64_t(n.x)))); });
  addOnBits({extendedOp(Popcount), Op::OpBitCount},
            [](N n) { return Huge(std::popcount(uint64_t(n.x))); });
  addOnBits({extendedOp(Rotate)},
            [](N n) { return n.x << n.y % n.bits | n.x >> (n.bits - n.y % n.bits); });
  addOnBits({Op::OpBitReverse}, [](N n) {
    Huge reversed = 0;
    for (int bit = 0; bit < n.bits; ++bit)
      reversed = reversed << 1 | (n.x >> bit & 1);
    return reversed;
  });
  handlers.add({Op::OpSMod},
               wholeHandler([](N n) { return n.y ? (n.x % n.y + n.y) % n.y : 0; }, true));

  auto addExtreme = [&](uint32_t number, Op less, bool isMax) {
    handlers.add({extendedOp(number)}, perScalar([=](Builder &builder, auto &, const Rows &in) {
                   return select(builder, compute(builder, less, Scalar::I8, in), in.at(isMax),
                                 in.at(!isMax));
                 }));
  };
  addExtreme(SMax, Op::OpSLessThan, true);
  addExtreme(SMin, Op::OpSLessThan, false);
  addExtreme(UMax, Op::OpULessThan, true);
  addExtreme(UMin, Op::OpULessThan, false);

  Whole highProduct = [](N n) { return n.highProduct(); };
  handlers.add({Op::OpUMulExtended}, twoPartHandler(Op::OpIMul, highProduct, false));
  handlers.add({Op::OpSMulExtended}, twoPartHandler(Op::OpIMul, highProduct, true));
  handlers.add({Op::OpIAddCarry},
               twoPartHandler(Op::OpIAdd, [](N n) { return (n.x + n.y) >> n.bits; }, false));
  handlers.add({Op::OpISubBorrow},
               twoPartHandler(Op::OpISub, [](N n) { return Huge(n.x < n.y); }, false));
  handlers.add({extendedOp(Bitselect)}, perScalar(bitwiseSelect));
  handlers.add({extendedOp(Select)}, perScalar(selectByInteger));
  handlers.add({opBitwiseFunction}, perScalar(bitwiseFunction));
  handlers.add({Op::OpBitFieldSExtract, Op::OpBitFieldUExtract}, perScalar(extractBitField));
  handlers.add({Op::OpBitFieldInsert}, perScalar(insertBitField));
}

} // namespace lh::sim::xe
