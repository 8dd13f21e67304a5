// A micro-kernel takes the place of one K step of a subgroup: its loads and its DPAS. It is
// inlined, so its accesses clip at the edges of the true matrices, static or dynamic.

#include "passes/Ukernel.h"

#include "passes/Int.h"
#include "targets/xe/Passes.h"

namespace lh::xe {
namespace {

struct UseUkernel : SimplePass<UseUkernel, func::FuncDialect, scf::SCFDialect,
                               vector::VectorDialect, xegpu::XeGPUDialect> {
  static constexpr auto name = "lh-xe-ukernel";
  static constexpr auto summary = "Inline a micro-kernel for each K step of a subgroup's tile";
  Option<std::string> file{*this, "file", llvm::cl::desc("The MLIR file")};

  LogicalResult replace(xegpu::DpasOp dpas) {
    OperandLoad left(dpas.getLhs()), right(dpas.getRhs());
    auto matrixOf = [](OperandLoad &operand) {
      auto create = operand.load
                        ? operand.load.getTensorDesc().getDefiningOp<xegpu::CreateNdDescOp>()
                        : nullptr;
      return create && !operand.transposed && operand.load.getMixedOffsets().size() == 2
                 ? create.getSource()
                 : Value();
    };
    Value a = matrixOf(left), bMatrix = matrixOf(right);
    if (!a || !bMatrix)
      return dpas.emitError("a micro-kernel needs operands that are loaded as they lie");

    ImplicitLocOpBuilder b(dpas.getLoc(), dpas);
    VectorType tile = dpas.getResultType();
    Type element = dpas.getLhsType().getElementType(), index = b.getIndexType();
    Type matrix = MemRefType::get({ShapedType::kDynamic, ShapedType::kDynamic}, element);
    Ukernel ukernel(dpas, file, "xe", element,
                    {tile.getDimSize(0), tile.getDimSize(1), dpas.getLhsType().getDimSize(1)});
    if (failed(
            ukernel.require(b.getFunctionType({matrix, matrix, index, index, index, tile}, tile))))
      return failure();
    if (!ukernel.function.getBody().hasOneBlock())
      return ukernel.function.emitError("this micro-kernel must be a single block");

    IRMapping inlined;
    inlined.map(ukernel.function.getArguments(),
                SmallVector<Value>{a, bMatrix, indexOf(b, left.load.getMixedOffsets()[0]),
                                   indexOf(b, right.load.getMixedOffsets()[1]),
                                   indexOf(b, left.load.getMixedOffsets()[1]),
                                   dpas.getAcc() ? dpas.getAcc() : zeroOf(b, tile)});
    for (Operation &op : ukernel.function.front().without_terminator())
      b.clone(op, inlined);
    dpas.replaceAllUsesWith(
        inlined.lookup(ukernel.function.front().getTerminator()->getOperand(0)));
    dpas.erase();
    return success();
  }

  LogicalResult run(Operation *root) {
    return rewriteEach<xegpu::DpasOp>(root, [&](auto dpas) { return replace(dpas); });
  }
};

} // namespace

std::unique_ptr<Pass> createUkernel() { return std::make_unique<UseUkernel>(); }

} // namespace lh::xe
