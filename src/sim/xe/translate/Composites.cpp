// Taking values apart and putting them together, which mostly only renames rows.

#include "sim/xe/translate/Translator.h"

#include <spirv/unified1/OpenCL.std.h>

namespace lh::sim::xe {

/// The first scalar of the part that the literal indices from `first` on select.
static size_t firstScalarOf(const Type *type, const Operation &operation, size_t first) {
  size_t at = 0;
  for (uint32_t index : operation.words.subspan(first)) {
    at += type->scalarsBefore(index);
    type = &type->part(index);
  }
  return at;
}

static Rows concatenated(const std::vector<Value> &values) {
  Rows rows;
  for (const Value &value : values)
    rows.insert(rows.end(), value.rows.begin(), value.rows.end());
  return rows;
}

static Row isIndex(Builder &builder, Row index, size_t value) {
  return compute(builder, Op::OpIEqual, Scalar::I8, {index, builder.constant(index.type, value)});
}

static Row chosen(Builder &builder, const Rows &rows, Row index) {
  Row result = rows.at(0);
  for (size_t i = 1; i < rows.size(); ++i)
    result = select(builder, isIndex(builder, index, i), rows[i], result);
  return result;
}

static Rows extractPart(Builder &, const Operation &operation) {
  Value whole = operation.operand(0);
  size_t first = firstScalarOf(whole.type, operation, 1);
  Rows rows;
  for (size_t i = 0; i < operation.type().scalars; ++i)
    rows.push_back(whole.rows.at(first + i));
  return rows;
}

static Rows insertPart(Builder &, const Operation &operation) {
  Rows rows = operation.operand(1).rows;
  size_t at = firstScalarOf(&operation.type(), operation, 2);
  for (Row row : operation.operand(0).rows)
    rows.at(at++) = row;
  return rows;
}

static Rows shuffleVectors(Builder &, const Operation &operation) {
  Rows both = concatenated({operation.operand(0), operation.operand(1)}), rows;
  for (uint32_t index : operation.words.subspan(2))
    rows.push_back(both.at(index == UINT32_MAX ? 0 : index));
  return rows;
}

/// `shuffle` and `shuffle2`, whose last operand holds the indices.
static Rows shuffleByMask(Builder &builder, const Operation &operation) {
  std::vector<Value> operands = operation.operands();
  Rows indices = operands.at(operands.size() - 1).rows, rows;
  operands.pop_back();
  Rows choices = concatenated(operands);
  for (Row index : indices) {
    Row lowBits = builder.constant(index.type, std::bit_ceil(choices.size()) - 1);
    rows.push_back(
        chosen(builder, choices, compute(builder, Op::OpBitwiseAnd, index.type, {index, lowBits})));
  }
  return rows;
}

void addComposites(Handlers &handlers) {
  using enum Op;
  handlers.add({OpUndef, OpConstantNull}, [](Builder &builder, const Operation &operation) {
    Rows rows;
    for (Leaf leaf : operation.type().leaves())
      rows.push_back(builder.constant(leaf.scalar, 0));
    return rows;
  });
  handlers.add({OpConstantComposite, OpSpecConstantComposite, OpCompositeConstruct},
               [](Builder &, const Operation &all) { return concatenated(all.operands()); });
  handlers.add({OpCopyObject, OpCopyLogical, OpExpectKHR},
               [](Builder &, const Operation &operation) { return operation.operand(0).rows; });
  handlers.add({OpCompositeExtract}, extractPart);
  handlers.add({OpCompositeInsert}, insertPart);
  handlers.add({OpVectorShuffle}, shuffleVectors);
  handlers.add({extendedOp(OpenCLLIB::Shuffle), extendedOp(OpenCLLIB::Shuffle2)}, shuffleByMask);
  handlers.add({OpVectorExtractDynamic}, [](Builder &builder, const Operation &operation) {
    return Rows{chosen(builder, operation.operand(0).rows, operation.operand(1).first())};
  });
  handlers.add({OpVectorInsertDynamic}, [](Builder &builder, const Operation &operation) {
    Rows rows = operation.operand(0).rows;
    Row value = operation.operand(1).first(), index = operation.operand(2).first();
    for (size_t i = 0; i < rows.size(); ++i)
      rows[i] = select(builder, isIndex(builder, index, i), value, rows[i]);
    return rows;
  });
}

} // namespace lh::sim::xe
