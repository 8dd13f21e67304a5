#pragma once

#include "passes/Sizes.h"

#include <mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h>
#include <mlir/Dialect/LLVMIR/ROCDLDialect.h>

namespace lh::amd {

constexpr int64_t waveLanes = 64;
constexpr unsigned globalSpace = 1, ldsSpace = 3;
/// The most that a lane moves at once.
constexpr int64_t chunkBytes = 16;

/// Small pieces of one kernel's IR, on 32-bit integers.
class Emitter {
public:
  explicit Emitter(ImplicitLocOpBuilder &b) : b(b) {}

  Int number(int64_t value) const { return {&b, intConstant(b, value)}; }
  /// From an index, or a 32-bit integer.
  Int number(Value value) const { return Int{&b, value}.as(b.getI32Type()); }
  Int thread() const { return number(ROCDL::ThreadIdXOp::create(b, b.getI32Type()).getResult()); }
  Int lane() const { return thread() % waveLanes; }
  /// In a form that LLVM knows to be the same in all lanes.
  Int wave() const;
  /// For a value that is the same in all lanes, but may have been computed in a vector register.
  Int inScalarRegister(Int value) const;
  Int workgroup(gpu::Dimension dimension) const;
  /// Takes both as signed.
  Value less(Int x, Int y) const;

  /// An integer of up to 4 bytes, or a vector of 32-bit words.
  Type bitsType(int64_t bytes) const;
  Value bitcast(Value value, Type type) const;
  /// Each byte of `selector` numbers one of the eight bytes of two words, from the lowest on.
  Value pickBytes(Value high, Value low, int64_t selector) const;
  Value advance(Value pointer, Value bytes) const;

  /// A buffer descriptor. Past its `bytes`, a load gives zero and a store is dropped. Without them,
  /// that holds only for the offsets that `offsetIf` has put out of reach.
  Value descriptor(Value pointer, Value bytes = nullptr) const;
  Int offsetIf(Value inside, Int offset) const;
  /// `shared` is a further offset, the same in all lanes. A card may leave it out of the check of
  /// the bounds, so it must not be what takes a lane past them.
  Value load(Type type, Value descriptor, Value offset, Value shared = nullptr) const;
  void store(Value value, Value descriptor, Value offset) const;

  /// LLVM's instruction scheduler moves nothing across this place.
  void pin() const;

  ImplicitLocOpBuilder &b;

private:
  mutable Value waveNumber;
};

/// The address of a new variable in LDS, which is named after the kernel.
Value addLds(const Emitter &emit, const Twine &suffix, int64_t bytes);

/// Makes the function a kernel for workgroups of that many threads.
void markKernel(LLVM::LLVMFuncOp function, int64_t threads);

} // namespace lh::amd
