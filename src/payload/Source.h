// A payload's text, parsed. What cannot be taken is an `Error` for bad input, at its line.
#pragma once

#include "passes/Ir.h"
#include "support/Error.h"
#include "workload/Signature.h"

namespace lh::payload {

Place placeOf(Location location);

template <typename... Parts>
[[noreturn]] void refuse(Location location, const Parts &...parts) {
  badInput(placeOf(location), parts...);
}

std::string nameOf(Operation *op);

/// An op, a type or an attribute as MLIR prints it.
template <typename Printable>
std::string textOf(const Printable &ir) {
  std::string text;
  llvm::raw_string_ostream(text) << ir;
  return text;
}

/// Of a scalar, a tensor or a memref. An index is an i64 and an integer's sign is ignored. Nothing
/// for a type that no workload has.
std::optional<DType> dtypeOf(Type type);
/// The same, but refuses such a type.
DType elementOf(Value value);

/// The numbers of the memref arguments that the function writes, itself or through a view.
SmallVector<unsigned> writtenArguments(func::FuncOp function);

} // namespace lh::payload
