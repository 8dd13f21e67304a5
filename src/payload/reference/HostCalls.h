// The compiled side of bundle/ReferenceCalls.h.
#pragma once

#include "bundle/ReferenceCalls.h"
#include "passes/Ir.h"

namespace lh::payload::reference {

/// Adds the functions that reach the host, and gives `function` the host as its first argument.
void connectToHost(func::FuncOp function);

/// `word` is an index or an i64.
void askHost(ImplicitLocOpBuilder &b, bundle::Request request, Value word);
void askHostIf(ImplicitLocOpBuilder &b, Value condition, bundle::Request request,
               function_ref<Value()> word);

int64_t codeOf(Type element, Location location);
void pushSizes(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes);
/// `map` goes from the request's dimensions to the memref's, and must be linear.
void pushView(ImplicitLocOpBuilder &b, Value memref, AffineMap map);

/// Tells the host if the function chooses between floats, other than for the shift of a softmax.
void announceChoices(func::FuncOp function);
/// Puts requests in the place of the function's results.
void handOverResults(func::FuncOp function);
/// And in the place of its asserts.
void handOverFailures(func::FuncOp function);

} // namespace lh::payload::reference
