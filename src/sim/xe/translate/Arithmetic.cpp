// The arithmetic, logic and comparisons of the core instruction set.

#include "sim/xe/translate/Routines.h"
#include "sim/xe/translate/Translator.h"

#include <cmath>

namespace lh::sim::xe {

Row compute(Builder &builder, Op opcode, Scalar result, Rows in) {
  // The four basic operations on 16-bit floats round the same when they go through 32 bits.
  auto isNarrowFloat = [](Scalar type) { return isFloat(type) && bytesOf(type) == 2; };
  for (Row &row : in)
    if (isNarrowFloat(row.type))
      row = convert(builder, row, Scalar::F32);
  Step::Routine routine = arithmeticRoutine(opcode, in.at(0).type);
  if (!routine || in.size() < 2 || in[0].bytes() != in[1].bytes())
    fault(Problem::InvalidModule, nameOf(opcode), " has operands of the wrong types");
  if (!isNarrowFloat(result))
    return builder.lanewise(routine, result, in);
  return convert(builder, builder.lanewise(routine, Scalar::F32, in), result);
}

Row select(Builder &builder, Row condition, Row whenTrue, Row whenFalse) {
  if (std::optional<uint64_t> known = builder.constantIn(condition))
    return *known ? whenTrue : whenFalse;
  Row chosen = builder.lanewise(arithmeticRoutine(Op::OpSelect, whenTrue.type), whenTrue.type,
                                {condition, whenTrue, whenFalse});
  builder.derive(chosen, whenTrue);
  builder.derive(chosen, whenFalse);
  return chosen;
}

/// An operation on the bits of any scalar, and a constant.
static Row withBits(Builder &builder, Op opcode, Row x, uint64_t bits) {
  Scalar integer = integerOf(x.bytes());
  return compute(builder, opcode, integer, {x.as(integer), builder.constant(integer, bits)})
      .as(x.type);
}

static Row divide(Builder &builder, Op opcode, Row x, Row y) {
  uint64_t divisor = builder.constantIn(y).value_or(0);
  if (opcode == Op::OpUDiv && std::has_single_bit(divisor))
    return withBits(builder, Op::OpShiftRightLogical, x, std::countr_zero(divisor));
  return compute(builder, opcode, x.type, {x, y});
}

static Row remainderOf(Builder &builder, Op division, Row x, Row y) {
  Row whole = compute(builder, Op::OpIMul, x.type, {divide(builder, division, x, y), y});
  return compute(builder, Op::OpISub, x.type, {x, whole});
}

static void addComparisons(Handlers &handlers) {
  using enum Op;
  struct Comparison {
    Op opcode, basic;
    bool swapped, negated;
  };
  constexpr Comparison comparisons[] = {{OpIEqual, OpIEqual, false, false},
                                        {OpLogicalEqual, OpIEqual, false, false},
                                        {OpPtrEqual, OpIEqual, false, false},
                                        {OpINotEqual, OpINotEqual, false, false},
                                        {OpLogicalNotEqual, OpINotEqual, false, false},
                                        {OpPtrNotEqual, OpINotEqual, false, false},
                                        {OpULessThan, OpULessThan, false, false},
                                        {OpULessThanEqual, OpULessThanEqual, false, false},
                                        {OpUGreaterThan, OpULessThan, true, false},
                                        {OpUGreaterThanEqual, OpULessThanEqual, true, false},
                                        {OpSLessThan, OpSLessThan, false, false},
                                        {OpSLessThanEqual, OpSLessThanEqual, false, false},
                                        {OpSGreaterThan, OpSLessThan, true, false},
                                        {OpSGreaterThanEqual, OpSLessThanEqual, true, false},
                                        {OpFOrdEqual, OpFOrdEqual, false, false},
                                        {OpFOrdNotEqual, OpFOrdNotEqual, false, false},
                                        {OpLessOrGreater, OpFOrdNotEqual, false, false},
                                        {OpFOrdLessThan, OpFOrdLessThan, false, false},
                                        {OpFOrdLessThanEqual, OpFOrdLessThanEqual, false, false},
                                        {OpFOrdGreaterThan, OpFOrdLessThan, true, false},
                                        {OpFOrdGreaterThanEqual, OpFOrdLessThanEqual, true, false},
                                        {OpFUnordEqual, OpFOrdNotEqual, false, true},
                                        {OpFUnordNotEqual, OpFOrdEqual, false, true},
                                        {OpFUnordLessThan, OpFOrdLessThanEqual, true, true},
                                        {OpFUnordLessThanEqual, OpFOrdLessThan, true, true},
                                        {OpFUnordGreaterThan, OpFOrdLessThanEqual, false, true},
                                        {OpFUnordGreaterThanEqual, OpFOrdLessThan, false, true},
                                        {OpUnordered, OpUnordered, false, false},
                                        {OpOrdered, OpUnordered, false, true}};
  for (Comparison each : comparisons)
    handlers.add({each.opcode}, perScalar([each](Builder &builder, auto &, const Rows &in) {
                   Row holds = compute(builder, each.basic, Scalar::I8,
                                       {in.at(each.swapped), in.at(!each.swapped)});
                   return each.negated ? withBits(builder, OpBitwiseXor, holds, 1) : holds;
                 }));

  auto classify = [&](Op opcode, bool (*holds)(double, Scalar)) {
    handlers.add({opcode}, perScalar([holds](Builder &builder, auto &, const Rows &in) {
                   auto test = [holds, type = in.at(0).type](uint64_t x, uint64_t, uint64_t) {
                     return holds(decode(x, type), type);
                   };
                   return builder.scalarwise(test, Scalar::I8, in);
                 }));
  };
  classify(OpIsInf, [](double x, Scalar) { return std::isinf(x); });
  classify(OpIsFinite, [](double x, Scalar) { return std::isfinite(x); });
  classify(OpSignBitSet, [](double x, Scalar) { return std::signbit(x); });
  classify(OpIsNormal, [](double x, Scalar type) {
    // A normal number has a bit of its exponent set, and infinity has all of them.
    return std::isfinite(x) && (encode(x, type) & encode(HUGE_VAL, type)) != 0;
  });
  handlers.add({OpIsNan}, perScalar([](Builder &builder, auto &, const Rows &in) {
                 return compute(builder, OpUnordered, Scalar::I8, {in.at(0), in.at(0)});
               }));
}

/// Folds the scalars of a vector into one.
static Row folded(Builder &builder, Op opcode, const Rows &rows) {
  Row result = rows.at(0);
  for (size_t i = 1; i < rows.size(); ++i)
    result = compute(builder, opcode, result.type, {result, rows[i]});
  return result;
}

static Rows dotProduct(Builder &builder, const Operation &operation) {
  Rows x = operation.operand(0).rows, y = operation.operand(1).rows, products;
  for (size_t i = 0; i < x.size(); ++i)
    products.push_back(compute(builder, Op::OpFMul, x[i].type, {x[i], y.at(i)}));
  return {folded(builder, Op::OpFAdd, products)};
}

static Rows integerDotProduct(Builder &builder, const Operation &operation) {
  Scalar type = operation.type().scalar;
  auto widened = [&](size_t index, bool isSigned) {
    Rows rows = operation.operand(index).rows;
    if (rows.size() == 1) { // four bytes, packed in a word
      Row word = rows[0];
      rows.clear();
      for (int shift = 0; shift < 32; shift += 8)
        rows.push_back(
            convert(builder, withBits(builder, Op::OpShiftRightLogical, word, shift), Scalar::I8));
    }
    for (Row &row : rows)
      row = convert(builder, row, type, isSigned);
    return rows;
  };
  Rows x = widened(0, operation.opcode != Op::OpUDot),
       y = widened(1, operation.opcode == Op::OpSDot);
  for (size_t i = 0; i < x.size(); ++i)
    x[i] = compute(builder, Op::OpIMul, type, {x[i], y.at(i)});
  return {folded(builder, Op::OpIAdd, x)};
}

void addArithmetic(Handlers &handlers) {
  using enum Op;
  auto add = [&](std::initializer_list<Op> opcodes, Row (*make)(Builder &, Op, Row, Row)) {
    handlers.add(opcodes,
                 perScalar([make](Builder &builder, const Operation &operation, const Rows &in) {
                   return make(builder, operation.opcode, in.at(0), in.back());
                 }));
  };
  add({OpIAdd, OpISub, OpIMul, OpBitwiseOr, OpBitwiseXor, OpFAdd, OpFSub, OpFMul, OpFDiv},
      [](Builder &b, Op opcode, Row x, Row y) { return compute(b, opcode, x.type, {x, y}); });
  add({OpShiftLeftLogical, OpShiftRightLogical, OpShiftRightArithmetic},
      [](Builder &b, Op opcode, Row x, Row y) {
        return compute(b, opcode, x.type, {x, convert(b, y, x.type)});
      });
  add({OpVectorTimesScalar},
      [](Builder &b, Op, Row x, Row y) { return compute(b, OpFMul, x.type, {x, y}); });
  add({OpLogicalAnd},
      [](Builder &b, Op, Row x, Row y) { return compute(b, OpBitwiseAnd, x.type, {x, y}); });
  add({OpLogicalOr},
      [](Builder &b, Op, Row x, Row y) { return compute(b, OpBitwiseOr, x.type, {x, y}); });
  add({OpLogicalNot}, [](Builder &b, Op, Row x, Row) { return withBits(b, OpBitwiseXor, x, 1); });
  add({OpNot}, [](Builder &b, Op, Row x, Row) { return withBits(b, OpBitwiseXor, x, UINT64_MAX); });
  add({OpFNegate}, [](Builder &b, Op, Row x, Row) {
    return withBits(b, OpBitwiseXor, x, (allOnes(x.type) >> 1) + 1);
  });
  add({OpSNegate}, [](Builder &b, Op, Row x, Row) {
    return compute(b, OpISub, x.type, {b.constant(x.type, 0), x});
  });
  add({OpUDiv, OpSDiv}, divide);
  add({OpUMod}, [](Builder &b, Op, Row x, Row y) { return remainderOf(b, OpUDiv, x, y); });
  add({OpSRem}, [](Builder &b, Op, Row x, Row y) { return remainderOf(b, OpSDiv, x, y); });

  // When it optimises, LLVM's back end leaves out the widening of a value that is then masked.
  handlers.add(
      {OpBitwiseAnd}, perScalar([](Builder &builder, const Operation &operation, const Rows &in) {
        Scalar type = operation.type().scalar;
        return compute(builder, OpBitwiseAnd, type,
                       {convert(builder, in.at(0), type), convert(builder, in.at(1), type)});
      }));
  handlers.add({OpSelect}, perScalar([](Builder &builder, auto &, const Rows &in) {
                 return select(builder, in.at(0), in.at(1), in.at(2));
               }));
  handlers.add({OpAny, OpAll}, [](Builder &builder, const Operation &operation) {
    return Rows{folded(builder, operation.opcode == OpAny ? OpBitwiseOr : OpBitwiseAnd,
                       operation.operand(0).rows)};
  });
  handlers.add({OpPtrDiff}, [](Builder &builder, const Operation &operation) {
    Value x = operation.operand(0);
    Row bytes = compute(builder, OpISub, Scalar::I64, {x.first(), operation.operand(1).first()});
    Row size = builder.constant(Scalar::I64, x.type->pointee().bytes);
    return Rows{convert(builder, divide(builder, OpSDiv, bytes, size), operation.type().scalar)};
  });
  handlers.add({OpDot}, dotProduct);
  handlers.add({OpSDot, OpUDot, OpSUDot}, integerDotProduct);
  addComparisons(handlers);
}

} // namespace lh::sim::xe
