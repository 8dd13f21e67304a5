// Block accesses to the rows of attention's tensors.
#pragma once

#include "passes/attention/Kernel.h"

namespace lh::xe {

/// The keys or the values of one batch, with a row for each key, as a subgroup's block loads see
/// them. What lies past the last key or the end of the head reads as zero.
class KeyRows {
public:
  KeyRows(attention::Kernel &kernel, const attention::Tensor &tensor, Int batch, int64_t columns);

  /// As a B of DPAS, with a key in each lane: 16 keys from `key`, and 16 columns from `column`.
  Value loadTransposed(Int key, int64_t column);
  /// As Bs of DPAS, with a column in each lane: [16 columns][16 keys], for one or two of each.
  SmallVector<Values> load(Int key, int64_t keys, int64_t column, int64_t columns);
  /// One of `shares` parts of `keys` rows. Both are powers of two.
  void prefetch(Int key, int64_t keys, Int share, int64_t shares);

private:
  Int narrow(Int index) { return index.as(b.getI32Type()); }
  Value rowOf(Int key) { return top + narrow(key).value; }

  ImplicitLocOpBuilder &b;
  int64_t headColumns;
  Value base, widthBytes, height, pitchBytes;
  Int top, left;
};

/// The head of one query, or of its result. The rows of a tile need not be evenly spaced, so each
/// is a surface of its own. Each lane has one of 16 columns, and the end of the head is clipped.
class QueryRow {
public:
  /// `offset` counts the elements of a buffer of the host.
  QueryRow(attention::Kernel &kernel, Value buffer, Int offset, int64_t columns);

  /// As integers.
  Value load(int64_t column);
  void store(Value bits, int64_t column);

private:
  ImplicitLocOpBuilder &b;
  IntegerType element;
  Value base, widthBytes, pitchBytes;
  Int left;
};

} // namespace lh::xe
