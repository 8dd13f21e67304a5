#pragma once

#include "passes/Passes.h"
#include "targets/xe/Hardware.h"

#include <mlir/Dialect/LLVMIR/XeVMDialect.h>
#include <mlir/Dialect/XeGPU/IR/XeGPU.h>

namespace lh::xe {

std::unique_ptr<Pass> createVectorToXeGPU();
std::unique_ptr<Pass> createDistribute();
std::unique_ptr<Pass> createLowerToLanes();
std::unique_ptr<Pass> createXeVMToCalls();
std::unique_ptr<Pass> createLoopKernels();
std::unique_ptr<Pass> createAttention();
std::unique_ptr<Pass> createUkernel();

/// The build flag that gives a subgroup 256 registers.
constexpr StringLiteral largeRegisterFile = "-ze-opt-large-register-file";

/// On a kernel: the 8-bit float that its i8 operands really are. XeGPU has no such type.
constexpr StringLiteral float8Attribute = "lh.float8";

inline xegpu::TensorDescType descriptorType(ArrayRef<int64_t> shape, Type element) {
  return xegpu::TensorDescType::get(shape, element, /*array_length=*/1, /*boundary_check=*/true);
}

/// Gives a load, store or prefetch a descriptor of its own, which carries its layout.
template <typename Access>
void copyLayoutToDescriptor(Access access) {
  OpBuilder b(access);
  xegpu::TensorDescType type = access.getTensorDescType();
  Value descriptor = b.clone(*access.getTensorDesc().getDefiningOp())->getResult(0);
  descriptor.setType(xegpu::TensorDescType::get(b.getContext(), type.getShape(),
                                                type.getElementType(), type.getEncoding(),
                                                access.getLayoutAttr()));
  access.getTensorDescMutable().assign(descriptor);
}

/// The load that an operand comes from, directly or through a transposition.
struct OperandLoad {
  explicit OperandLoad(Value operand) {
    auto transposition = operand.getDefiningOp<vector::TransposeOp>();
    transposed = transposition != nullptr;
    load = (transposed ? transposition.getVector() : operand).getDefiningOp<xegpu::LoadNdOp>();
  }
  /// Null if it comes from anything else.
  xegpu::LoadNdOp load;
  bool transposed;
};

} // namespace lh::xe
