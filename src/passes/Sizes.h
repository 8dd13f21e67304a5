#pragma once

// What is known of a size that may be dynamic.

#include "passes/Int.h"

namespace lh {

/// On an argument of the payload: for each dimension, {name, least, most, multiple} or {}.
constexpr StringLiteral sizesAttribute = "lh.sizes";

struct Extent {
  int64_t least = 1, most = INT32_MAX, multipleOf = 1;
};

/// Of a dimension of a buffer, on the host or in a kernel. It counts from the end if negative.
Extent extentOf(Value buffer, int64_t dimension);
Extent extentOf(OpFoldResult size);
/// As an index; the dimension counts likewise.
Int sizeOf(ImplicitLocOpBuilder &b, Value buffer, int64_t dimension);
SmallVector<OpFoldResult> sizesOf(ImplicitLocOpBuilder &b, Value buffer);

/// An integer of the host as a bundle's formula; empty if it is none.
std::string formulaOf(OpFoldResult value);
std::string formulaOf(Value buffer, int64_t dimension);

/// Null if the kernel is not launched.
gpu::LaunchFuncOp launchOf(gpu::GPUFuncOp kernel);
/// Gives the kernel another argument, for which its launch passes `operand`.
Value addArgument(gpu::GPUFuncOp kernel, Value operand, DictionaryAttr attributes = nullptr);

} // namespace lh
