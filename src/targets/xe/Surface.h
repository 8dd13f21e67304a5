#pragma once

#include "passes/PieceLowering.h"
#include "targets/xe/CacheHints.h"

namespace lh::xe {

/// A lane's part of `rows` rows: a vector, or for one row a scalar, as SPIR-V has no shorter
/// vector.
Type pieceType(int64_t rows, Type element);

/// One access of a subgroup to a matrix, at lane level. It uses block instructions where the
/// hardware allows them, and otherwise an access per element, with the same clipping.
class Surface {
public:
  static FailureOr<Surface> of(ImplicitLocOpBuilder &b, Value descriptor,
                               ArrayRef<OpFoldResult> offsets, PieceLowering &lowering);

  /// Where an access lies in its matrix, in 32 bits, and its rows and columns.
  struct Tile {
    Value top, left;
    std::array<int64_t, 2> shape;
  };
  static Tile tileOf(ImplicitLocOpBuilder &b, Value descriptor, ArrayRef<OpFoldResult> offsets,
                     PieceLowering &lowering);
  /// Of a dense matrix of `size` that no descriptor names.
  static Surface over(ImplicitLocOpBuilder &b, Value base, Type element,
                      std::array<int64_t, 2> size, const Tile &access, bool blockable);
  /// Of a kernel's argument, or of its elements as bytes.
  static Value addressOf(Value buffer, PieceLowering &lowering);

  /// Each lane takes one of the 16 elements from this row down, in the tile's first column.
  Value loadColumn(int64_t row);
  /// Each lane takes a column of the `rows` x 16 elements at this place in the tile; or
  /// all take the tile's only column.
  Value loadPiece(int64_t row, int64_t column, int64_t rows, bool transposed);
  void storePiece(Value piece, int64_t row, int64_t column, int64_t rows);
  void prefetch();
  /// Gives its block accesses the cache hints of this op.
  LogicalResult takeHints(Operation *access);

  /// The whole tile as DPAS takes it: [step along K][block of m, or of n].
  using Operands = SmallVector<SmallVector<Value>>;
  Operands loadA(bool transposed);
  Operands loadB(bool transposed);

private:
  explicit Surface(ImplicitLocOpBuilder &b) : b(b) {}

  struct Block {
    int64_t row, column, rows, columns, count = 1, elementBytes;
    bool transposed = false, packed = false;
  };
  Value loadBlock(const Block &block, Type resultElement);
  /// Eight 32-bit words of a row for each lane, from 16 rows.
  Value loadTransposed(int64_t row, int64_t column);
  Value slice(Value vector, int64_t start, int64_t length);

  /// A row or a column: `offset` into the tile, and `laneStride` more for each lane.
  struct Coordinate {
    int64_t offset, laneStride = 0;
  };
  struct Address {
    Value pointer, inside;
  };
  Address addressOf(Coordinate row, Coordinate column);
  Value loadElement(Coordinate row, Coordinate column);
  /// `words` integers of `wordBytes`, each packed from consecutive calls of `element`.
  Value gather(int64_t words, int64_t wordBytes,
               function_ref<Value(int64_t word, int64_t part)> element);

  Value plus(Value origin, int64_t offset);
  Type integerType(int64_t size) { return b.getIntegerType(8 * size); }

  ImplicitLocOpBuilder &b;
  Value base, top, left, height, width;
  /// For block access; and in 64 bits, for access by element.
  Value widthBytes, pitchBytes, rowStride;
  Type element;
  int64_t bytes = 0;
  std::array<int64_t, 2> tile = {}, largestBlock = {};
  bool blockable = false;
  CacheControl cache;
};

} // namespace lh::xe
