#pragma once

// The parts of MLIR that most passes need, in one header so that it can be precompiled.

#include "support/Numbers.h"

#include <mlir/Dialect/Affine/IR/AffineOps.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/IRMapping.h>
#include <mlir/IR/ImplicitLocOpBuilder.h>
#include <mlir/Pass/Pass.h>

namespace lh {

using namespace mlir;

/// A pass that gives its `name`, `summary` and `run`, and lists the dialects whose ops it makes.
template <typename Derived, typename... Dialects>
class SimplePass : public OperationPass<> {
public:
  // MLIR's own way to a TypeID goes by name, and so fails in an anonymous namespace.
  SimplePass() : OperationPass<>(TypeID::getFromOpaquePointer(&identity)) {}

  StringRef getArgument() const final { return Derived::name; }
  StringRef getDescription() const final { return Derived::summary; }
  StringRef getName() const final { return Derived::name; }
  void getDependentDialects(DialectRegistry &registry) const final {
    registry.insert<arith::ArithDialect, Dialects...>();
  }
  void runOnOperation() final {
    if (failed(static_cast<Derived *>(this)->run(this->getOperation())))
      this->signalPassFailure();
  }
  // Options cannot be copied; MLIR copies their values into the clone.
  std::unique_ptr<Pass> clonePass() const final { return std::make_unique<Derived>(); }

private:
  static inline int64_t identity = 0;
};

template <typename... Passes>
void registerEach() {
  (registerPass([] { return std::make_unique<Passes>(); }), ...);
}

/// The ops of a type under `root`, gathered first so that they can be replaced.
template <typename OpType>
SmallVector<OpType> collect(Operation *root) {
  SmallVector<OpType> ops;
  root->walk([&](OpType op) { ops.push_back(op); });
  return ops;
}

/// Applies `rewrite` to each, up to the first failure.
template <typename OpType, typename Rewrite>
LogicalResult rewriteEach(Operation *root, Rewrite rewrite) {
  return success(
      llvm::all_of(collect<OpType>(root), [&](OpType op) { return succeeded(rewrite(op)); }));
}

inline Value indexConstant(ImplicitLocOpBuilder &b, int64_t value) {
  return arith::ConstantIndexOp::create(b, value);
}

inline Value intConstant(ImplicitLocOpBuilder &b, int64_t value, unsigned bits = 32) {
  return arith::ConstantIntOp::create(b, value, bits);
}

inline Value zeroOf(ImplicitLocOpBuilder &b, Type type) {
  return arith::ConstantOp::create(b, b.getZeroAttr(type));
}

} // namespace lh
