#include "targets/xe/attention/Rows.h"

#include "targets/xe/Passes.h"

namespace lh::xe {

constexpr int64_t elementBytes = 2, elementBits = 16, wordsOfB = 8;
constexpr unsigned globalSpace = 1;

KeyRows::KeyRows(attention::Kernel &kernel, const attention::Tensor &tensor, Int batch,
                 int64_t columns)
    : b(kernel.b), headColumns(columns), top{}, left{} {
  // A surface must start on 64 bytes, as every fourth row does.
  constexpr int64_t alignedRows = baseAlignment / pitchAlignment;
  attention::Matrix matrix = kernel.matrixOf(tensor, batch);
  Int firstRow = matrix.number * kernel.keyCount().value;
  Int start = firstRow / alignedRows * alignedRows * matrix.pitch.value;
  Value buffer = kernel.pointer(tensor.buffer, globalSpace);
  base = LLVM::GEPOp::create(b, buffer.getType(), b.getI16Type(), buffer,
                             start.as(b.getI64Type()).value);
  top = narrow(firstRow % alignedRows);
  left = narrow(matrix.firstColumn);
  widthBytes = (left + columns) * elementBytes;
  height = rowOf(kernel.keyCount());
  pitchBytes = narrow(matrix.pitch) * elementBytes;
}

Value KeyRows::loadTransposed(Int key, int64_t column) {
  return xevm::BlockLoad2dOp::create(b, VectorType::get(wordsOfB, b.getI32Type()), base, widthBytes,
                                     height, pitchBytes, left / 2 + column / 2, rowOf(key),
                                     2 * elementBits, wordsOfB, lanes, 1, /*transpose=*/true,
                                     /*pack_register=*/false, nullptr);
}

SmallVector<Values> KeyRows::load(Int key, int64_t keys, int64_t column, int64_t columns) {
  int64_t down = keys / lanes, across = columns / lanes;
  Value block = xevm::BlockLoad2dOp::create(
      b, VectorType::get(down * across * wordsOfB, b.getI32Type()), base, widthBytes, height,
      pitchBytes, left + column, rowOf(key), elementBits, lanes, keys, across, /*transpose=*/false,
      /*pack_register=*/true, nullptr);
  SmallVector<Values> operands(across);
  for (int64_t i = 0; i < down * across; ++i)
    operands[i / down].push_back(
        b.createOrFold<vector::ExtractStridedSliceOp>(block, i * wordsOfB, wordsOfB, int64_t{1}));
  return operands;
}

void KeyRows::prefetch(Int key, int64_t keys, Int share, int64_t shares) {
  // Each prefetch takes eight instructions, so they are as few and as large as can be.
  constexpr int64_t columns = 2 * lanes;
  auto across = static_cast<int64_t>(llvm::PowerOf2Ceil(ceilDiv(headColumns, columns)));
  int64_t rows = std::clamp<int64_t>(keys * across / shares, 1, std::min(keys, maxBlockRows));
  for (int64_t first = 0; first < keys / rows * across; first += shares) {
    Int number = share + first;
    xevm::BlockPrefetch2dOp::create(
        b, base, widthBytes, height, pitchBytes, left + narrow(number % across * columns).value,
        rowOf(key + (number / across * rows).value), elementBits, lanes, rows, 2, nullptr);
  }
}

QueryRow::QueryRow(attention::Kernel &kernel, Value buffer, Int offset, int64_t columns)
    : b(kernel.b), element(b.getIntegerType(getElementTypeOrSelf(buffer).getIntOrFloatBitWidth())),
      left{} {
  int64_t bytes = element.getWidth() / 8, aligned = baseAlignment / bytes;
  Value start = kernel.pointer(buffer, globalSpace);
  base = LLVM::GEPOp::create(b, start.getType(), element, start,
                             (offset / aligned * aligned).as(b.getI64Type()).value);
  left = (offset % aligned).as(b.getI32Type());
  widthBytes = (left + columns) * bytes;
  pitchBytes = intConstant(b, roundUp(columns * bytes + baseAlignment, pitchAlignment));
}

Value QueryRow::load(int64_t column) {
  Value block = xevm::BlockLoad2dOp::create(
      b, VectorType::get(1, element), base, widthBytes, intConstant(b, 1), pitchBytes,
      left + column, intConstant(b, 0), element.getWidth(), lanes, 1, 1, /*transpose=*/false,
      /*pack_register=*/false, nullptr);
  return vector::ExtractOp::create(b, block, 0);
}

void QueryRow::store(Value bits, int64_t column) {
  Value block = vector::BroadcastOp::create(b, VectorType::get(1, element), bits);
  xevm::BlockStore2dOp::create(b, base, widthBytes, intConstant(b, 1), pitchBytes, left + column,
                               intConstant(b, 0), element.getWidth(), lanes, 1, block, nullptr);
}

} // namespace lh::xe
