// The steps from a payload to its reference, in their order. Each refuses what it cannot take.
#pragma once

#include "payload/reference/Reading.h"

namespace lh::payload::reference {

/// Runs upstream's passes on the function's module.
void runPasses(func::FuncOp function, StringRef pipeline);

/// Leaves generics in the place of named, elementwise and composite ops.
void generalize(func::FuncOp function);
/// Adds asserts for indices, sizes and divisors. Every assert then names its line and its inputs.
void guardPayload(func::FuncOp function, const Signature &signature);
/// A matrix engine takes both factors in one type. So this lets a kernel round the weights of a
/// softmax to the type of the values that they multiply, whether the payload says so or not.
void roundSoftmaxWeights(func::FuncOp function);
/// So that few intermediate tensors are stored. The ops inside the generics stay as they are.
void fuseElementwise(func::FuncOp function);
/// One that is shared makes the bufferization look for conflicts between all its users.
void separateEmptyTensors(func::FuncOp function);
void markShifts(func::FuncOp function);
void markSharedErrors(func::FuncOp function);
/// Where scores are large, only those of a few queries are stored at a time.
void computeAttentionInPieces(func::FuncOp function);

/// The function then takes a memref for each input, and returns one for each output.
void bufferize(func::FuncOp function);
void guardViews(func::FuncOp function, const Signature &signature);
/// Whether it is a view of an input or a constant. After `bufferize`, nothing writes to these, and
/// they keep their elements; all other memory comes to hold `Estimate`s.
bool isPlain(Value memref);

void splitGroupedProducts(func::FuncOp function);
void leaveSumsToHost(func::FuncOp function);
void makeLoops(func::FuncOp function);
/// On loops and scalar ops: computes each value in f64, and the variance of its error beside it.
void trackErrors(func::FuncOp function);
void outlineLoops(func::FuncOp function);
/// On the LLVM dialect.
void callParts(Operation *module);

/// Marks a scalar op whose result may come back to it, so that its errors may all add up.
constexpr auto inChain = "in_chain";
/// Marks the loop over those pieces. Its ops are shared out among the cores, as the function's are.
constexpr auto overPieces = "over_pieces";
/// Marks a maximum that is only a shift: any number near it gives the same outputs.
constexpr auto anyShift = "any_shift";
/// Marks a rounding that a kernel may do at another scale, before it divides by a softmax's sum.
constexpr auto anyScale = "any_scale";

} // namespace lh::payload::reference
