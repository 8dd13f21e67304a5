#include "targets/xe/Surface.h"

namespace lh::xe {

Type pieceType(int64_t rows, Type element) {
  return rows == 1 ? element : VectorType::get(rows, element);
}

static Value advance(ImplicitLocOpBuilder &b, Value pointer, Value bytes) {
  return LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer, ValueRange{bytes});
}

/// In 64 bits: coordinates fit in 32, but offsets into a large matrix do not.
static Value bytesAt(ImplicitLocOpBuilder &b, Value index, Value strideBytes) {
  return Int{&b, index}.as(b.getI64Type()) * strideBytes;
}

static Value coordinateOf(ImplicitLocOpBuilder &b, OpFoldResult offset, PieceLowering &lowering) {
  if (std::optional<int64_t> constant = getConstantIntValue(offset))
    return intConstant(b, *constant);
  return b.createOrFold<arith::IndexCastUIOp>(b.getI32Type(), lowering.mapped(cast<Value>(offset)));
}

Surface::Tile Surface::tileOf(ImplicitLocOpBuilder &b, Value descriptor,
                              ArrayRef<OpFoldResult> offsets, PieceLowering &lowering) {
  ArrayRef<int64_t> shape = cast<xegpu::TensorDescType>(descriptor.getType()).getShape();
  return {coordinateOf(b, offsets[0], lowering),
          coordinateOf(b, offsets[1], lowering),
          {shape[0], shape[1]}};
}

Value Surface::addressOf(Value buffer, PieceLowering &lowering) {
  if (auto asBytes = buffer.getDefiningOp<UnrealizedConversionCastOp>())
    buffer = asBytes.getOperand(0);
  return lowering.mapped(buffer);
}

Surface Surface::over(ImplicitLocOpBuilder &b, Value base, Type element,
                      std::array<int64_t, 2> size, const Tile &access, bool blockable) {
  Surface surface(b);
  surface.base = base;
  surface.element = element;
  surface.bytes = element.getIntOrFloatBitWidth() / 8;
  surface.top = access.top;
  surface.left = access.left;
  surface.tile = access.shape;
  surface.largestBlock = {maxBlockRows, maxBlockBytes / surface.bytes};
  surface.blockable = blockable;
  surface.height = intConstant(b, size[0]);
  surface.width = intConstant(b, size[1]);
  surface.rowStride = intConstant(b, size[1] * surface.bytes, 64);
  if (blockable)
    surface.widthBytes = surface.pitchBytes = intConstant(b, size[1] * surface.bytes);
  return surface;
}

FailureOr<Surface> Surface::of(ImplicitLocOpBuilder &b, Value descriptor,
                               ArrayRef<OpFoldResult> offsets, PieceLowering &lowering) {
  auto create = descriptor.getDefiningOp<xegpu::CreateNdDescOp>();
  auto type = create ? dyn_cast<MemRefType>(create.getSourceType()) : nullptr;
  if (!type || type.getRank() != 2 || !type.isLastDimUnitStride() || offsets.size() != 2 ||
      create.getType().getRank() != 2)
    return b.emitError("expected two offsets, and a descriptor of a row-major matrix");
  auto coordinate = [&](OpFoldResult offset) { return coordinateOf(b, offset, lowering); };

  Surface surface(b);
  surface.element = type.getElementType();
  surface.bytes = type.getElementTypeBitWidth() / 8;
  surface.top = coordinate(offsets[0]);
  surface.left = coordinate(offsets[1]);
  llvm::copy(create.getType().getShape(), surface.tile.begin());
  surface.largestBlock = {maxBlockRows, maxBlockBytes / surface.bytes};
  if (xegpu::LayoutAttr layout = create.getType().getLayoutAttr(); layout && layout.getInstData())
    for (int i : {0, 1})
      surface.largestBlock[i] = std::min<int64_t>(surface.largestBlock[i], layout.getInstData()[i]);

  Value matrix = create.getSource(), whole = matrix;
  auto view = matrix.getDefiningOp<memref::SubViewOp>();
  if (view || matrix.getDefiningOp<memref::ExpandShapeOp>())
    whole = matrix.getDefiningOp()->getOperand(0);
  if (auto asBytes = whole.getDefiningOp<UnrealizedConversionCastOp>())
    whole = asBytes.getOperand(0);
  surface.base = lowering.mapped(whole);
  if (!surface.base)
    return b.emitError("a descriptor must be of a kernel's argument, or of one view of it");

  Extent rows = extentOf(matrix, -2), columns = extentOf(matrix, -1);
  bool startsAligned = true;
  for (int64_t i = 0; view && i < view.getSourceType().getRank(); ++i) {
    OpFoldResult offset = view.getMixedOffsets()[i];
    int64_t fromEnd = i - view.getSourceType().getRank(), unit = surface.bytes;
    if (extentOf(whole, fromEnd).most == 1 || isZeroInteger(offset))
      continue;
    for (int64_t inner = fromEnd + 1; inner < 0; ++inner)
      unit = unit * extentOf(whole, inner).multipleOf % baseAlignment;
    startsAligned &= unit % baseAlignment == 0;
    surface.base =
        advance(b, surface.base, bytesAt(b, coordinate(offset), lowering.strideOf(whole, fromEnd)));
  }
  auto allows = [&](int64_t width) {
    return allowsBlockAccess(rows.most, width * surface.bytes, width * surface.bytes, 0);
  };
  // Two neighbours and the largest stand for every width that there may be.
  int64_t widest = columns.most / columns.multipleOf * columns.multipleOf;
  surface.blockable = startsAligned && allows(columns.least) && allows(widest) &&
                      allows(std::min(columns.least + columns.multipleOf, widest));

  Int width = lowering.sizeOf(matrix, -1);
  surface.height = lowering.sizeOf(matrix, -2);
  surface.width = width;
  surface.rowStride = width.as(b.getI64Type()) * surface.bytes;
  if (surface.blockable) {
    surface.widthBytes = width * surface.bytes;
    surface.pitchBytes =
        rows.most == 1 ? (width * surface.bytes).roundUp(pitchAlignment).value : surface.widthBytes;
  }
  return surface;
}

LogicalResult Surface::takeHints(Operation *access) {
  FailureOr<CacheControl> given = CacheControl::of(access);
  if (failed(given))
    return failure();
  cache = *given;
  if (!blockable && (cache.load || cache.store))
    access->emitWarning("a cache hint has no effect on a matrix that block accesses cannot take");
  return success();
}

Value Surface::plus(Value origin, int64_t offset) {
  return b.createOrFold<arith::AddIOp>(origin, intConstant(b, offset));
}

//===- Block access -------------------------------------------------------===//

Value Surface::loadBlock(const Block &block, Type resultElement) {
  int64_t total = block.rows * block.columns * block.count * block.elementBytes;
  auto type =
      VectorType::get(total * 8 / lanes / resultElement.getIntOrFloatBitWidth(), resultElement);
  // x counts the block's own elements.
  int64_t perElement = block.elementBytes / bytes;
  Value x = plus(b.createOrFold<arith::DivUIOp>(left, intConstant(b, perElement)),
                 block.column / perElement);
  return xevm::BlockLoad2dOp::create(b, type, base, widthBytes, height, pitchBytes, x,
                                     plus(top, block.row), 8 * block.elementBytes, block.columns,
                                     block.rows, block.count, block.transposed, block.packed,
                                     cache.load);
}

Value Surface::loadTransposed(int64_t row, int64_t column) {
  return loadBlock({.row = row,
                    .column = column,
                    .rows = lanes,
                    .columns = 8,
                    .elementBytes = 4,
                    .transposed = true},
                   b.getI32Type());
}

Value Surface::slice(Value vector, int64_t start, int64_t length) {
  if (length == 1)
    return vector::ExtractOp::create(b, vector, start);
  return b.createOrFold<vector::ExtractStridedSliceOp>(vector, start, length, int64_t{1});
}

void Surface::prefetch() {
  if (!blockable)
    return;
  int64_t rows = powerOfTwoIn(tile[0], largestBlock[0]);
  // The narrowest prefetch is 32 bytes, or 64 of 32-bit elements; a narrower tile gets more.
  int64_t columns = std::max(lanes, dpasDepthBytes / bytes);
  int64_t count = largestBlock[1] >= 2 * columns ? 2 : 1;
  // A block starts on a 32-bit word, and a tile of one or two rows of a transposed a may not.
  Value start =
      tile[1] * bytes % 4 == 0 ? left : arith::AndIOp::create(b, left, intConstant(b, -4 / bytes));
  for (int64_t row = 0; row < tile[0]; row += rows)
    for (int64_t column = 0; column < tile[1]; column += columns * count)
      xevm::BlockPrefetch2dOp::create(b, base, widthBytes, height, pitchBytes, plus(start, column),
                                      plus(top, row), 8 * bytes, columns, rows, count, cache.load);
}

//===- Access by element --------------------------------------------------===//

/// Past an edge the pointer stays inside the matrix, so that a load needs no branch.
Surface::Address Surface::addressOf(Coordinate row, Coordinate column) {
  Address address{base, intConstant(b, 1, 1)};
  auto add = [&](Value origin, Coordinate coordinate, Value limit, Value strideBytes) {
    if (coordinate.laneStride != 0) {
      Value lane = xevm::LaneIdOp::create(b, b.getI32Type(), nullptr);
      origin = arith::AddIOp::create(
          b, origin, b.createOrFold<arith::MulIOp>(lane, intConstant(b, coordinate.laneStride)));
    }
    Value index = plus(origin, coordinate.offset);
    Value inside = b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, index, limit);
    index = b.createOrFold<arith::SelectOp>(inside, index, intConstant(b, 0));
    address = {advance(b, address.pointer, bytesAt(b, index, strideBytes)),
               b.createOrFold<arith::AndIOp>(address.inside, inside)};
  };
  add(top, row, height, rowStride);
  add(left, column, width, intConstant(b, bytes, 64));
  return address;
}

Value Surface::loadElement(Coordinate row, Coordinate column) {
  auto [pointer, inside] = addressOf(row, column);
  Value value = LLVM::LoadOp::create(b, integerType(bytes), pointer, bytes);
  return b.createOrFold<arith::SelectOp>(inside, value, zeroOf(b, value.getType()));
}

Value Surface::gather(int64_t words, int64_t wordBytes,
                      function_ref<Value(int64_t, int64_t)> elementAt) {
  Type wordType = integerType(wordBytes);
  SmallVector<Value> values;
  for (int64_t word = 0; word < words; ++word) {
    Value packed = zeroOf(b, wordType);
    for (int64_t part = 0; part < wordBytes / bytes; ++part) {
      Value value = elementAt(word, part);
      if (wordBytes > bytes)
        value = b.createOrFold<arith::ShLIOp>(arith::ExtUIOp::create(b, wordType, value),
                                              intConstant(b, 8 * bytes * part, 8 * wordBytes));
      packed = b.createOrFold<arith::OrIOp>(value, packed);
    }
    values.push_back(packed);
  }
  if (words == 1)
    return values.front();
  return vector::FromElementsOp::create(b, pieceType(words, wordType), values);
}

//===- Tiles --------------------------------------------------------------===//

Value Surface::loadColumn(int64_t row) {
  return b.createOrFold<arith::BitcastOp>(element, loadElement({row, 1}, {0}));
}

Value Surface::loadPiece(int64_t row, int64_t column, int64_t rows, bool transposed) {
  Value bits;
  if (transposed)
    bits = gather(rows, bytes,
                  [&](int64_t i, int64_t) { return loadElement({column, 1}, {row + i}); });
  else if (tile[1] == 1)
    bits = gather(rows, bytes, [&](int64_t i, int64_t) { return loadElement({row + i}, {0}); });
  else if (blockable && (bytes == 2 || bytes == 4)) // no load is 16 single bytes wide
    bits = slice(loadBlock({row, column, rows, lanes, 1, bytes}, integerType(bytes)), 0, rows);
  else
    bits = gather(rows, bytes,
                  [&](int64_t i, int64_t) { return loadElement({row + i}, {column, 1}); });
  return b.createOrFold<arith::BitcastOp>(pieceType(rows, element), bits);
}

void Surface::storePiece(Value piece, int64_t row, int64_t column, int64_t rows) {
  Value bits = b.createOrFold<arith::BitcastOp>(pieceType(rows, integerType(bytes)), piece);
  bits = b.createOrFold<vector::BroadcastOp>(VectorType::get(rows, integerType(bytes)), bits);
  if (blockable && bytes <= 4) {
    xevm::BlockStore2dOp::create(b, base, widthBytes, height, pitchBytes, plus(left, column),
                                 plus(top, row), 8 * bytes, lanes, rows, bits, cache.store);
    return;
  }
  for (int64_t i = 0; i < rows; ++i) {
    auto [pointer, inside] = addressOf({row + i}, {column, 1});
    OpBuilder guarded = scf::IfOp::create(b, inside, /*withElseRegion=*/false).getThenBodyBuilder();
    LLVM::StoreOp::create(guarded, b.getLoc(),
                          vector::ExtractOp::create(guarded, b.getLoc(), bits, i), pointer, bytes);
  }
}

// In a, a lane holds 16 bits along K of each row.
Surface::Operands Surface::loadA(bool transposed) {
  int64_t m = tile[transposed], k = tile[!transposed], depth = dpasDepthBytes / bytes;
  int64_t rows = powerOfTwoIn(m, maxDpasRows);
  Operands operands(k / depth, SmallVector<Value>(m / rows));
  if (blockable && !transposed) {
    int64_t blockRows = std::max(rows, powerOfTwoIn(m, largestBlock[0]));
    int64_t count = powerOfTwoIn(k / depth, largestBlock[1] / depth);
    for (int64_t column = 0; column < k; column += depth * count)
      for (int64_t row = 0; row < m; row += blockRows) {
        Value block = loadBlock({row, column, blockRows, depth, count, bytes}, b.getI16Type());
        for (int64_t at = 0; at < blockRows * count; at += rows)
          operands[column / depth + at / blockRows][(row + at % blockRows) / rows] =
              slice(block, at, rows);
      }
  } else if (blockable && bytes == 2 && rows > 1) {
    // Only 32-bit words can be transposed; each holds two rows of a.
    for (int64_t step = 0; step < k / depth; ++step)
      for (int64_t row = 0; row < m; row += lanes) {
        Value block = vector::BitCastOp::create(b, VectorType::get(lanes, b.getI16Type()),
                                                loadTransposed(step * depth, row));
        for (int64_t at = 0; at < std::min(lanes, m - row); at += rows)
          operands[step][(row + at) / rows] = slice(block, at, rows);
      }
  } else {
    for (int64_t step = 0; step < k / depth; ++step)
      for (int64_t row = 0; row < m; row += rows)
        operands[step][row / rows] = gather(rows, 2, [&](int64_t i, int64_t part) {
          Coordinate alongM{row + i}, alongK{step * depth + part, 2 / bytes};
          return transposed ? loadElement(alongK, alongM) : loadElement(alongM, alongK);
        });
  }
  return operands;
}

// In b, a lane holds a column, as eight words packed along K.
Surface::Operands Surface::loadB(bool transposed) {
  constexpr int64_t words = 8;
  int64_t k = tile[transposed], n = tile[!transposed], depth = dpasDepthBytes / bytes;
  Operands operands(k / depth, SmallVector<Value>(n / lanes));
  if (blockable && !transposed) {
    int64_t steps = powerOfTwoIn(k / depth, largestBlock[0] / depth);
    int64_t count = powerOfTwoIn(n / lanes, largestBlock[1] / lanes);
    for (int64_t row = 0; row < k; row += depth * steps)
      for (int64_t column = 0; column < n; column += lanes * count) {
        Value block = loadBlock({row, column, depth * steps, lanes, count, bytes, false, true},
                                b.getI32Type());
        for (int64_t i = 0; i < steps * count; ++i)
          operands[row / depth + i % steps][column / lanes + i / steps] =
              slice(block, i * words, words);
      }
    return operands;
  }
  for (int64_t step = 0; step < k / depth; ++step)
    for (int64_t column = 0; column < n; column += lanes) {
      auto elementAt = [&](int64_t word, int64_t part) {
        Coordinate alongK{step * depth + word * 4 / bytes + part}, alongN{column, 1};
        return transposed ? loadElement(alongN, alongK) : loadElement(alongK, alongN);
      };
      operands[step][column / lanes] =
          blockable ? loadTransposed(column, step * depth) : gather(words, 4, elementAt);
    }
  return operands;
}

} // namespace lh::xe
