// Before tiling. Bufferization knows no cast, so each view is moved to buffers first.

#include "passes/views/Views.h"

#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>

namespace lh {
namespace {

MemRefType bufferTypeOf(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  return MemRefType::get(type.getShape(), type.getElementType());
}

void moveToBuffers(UnrealizedConversionCastOp view) {
  ImplicitLocOpBuilder b(view.getLoc(), view);
  for (OpOperand &source : view->getOpOperands())
    source.set(bufferization::ToBufferOp::create(b, bufferTypeOf(source.get()), source.get(),
                                                 /*read_only=*/true));
  Value matrix = view.getResult(0);
  Type tensor = matrix.getType();
  matrix.setType(bufferTypeOf(matrix));
  b.setInsertionPointAfter(view);
  auto back = bufferization::ToTensorOp::create(b, tensor, matrix, /*restrict=*/true);
  matrix.replaceAllUsesExcept(back, back);
}

/// Lengthens K such that no step of it spans two taps.
void spaceTaps(linalg::MatmulOp product, const Windows &windows, int64_t step) {
  int64_t columns = roundUp(windows.channels(), step), depth = windows.taps() * columns;
  if (columns == windows.channels())
    return;
  auto lengthened = [&](OpOperand &operand) {
    auto type = cast<RankedTensorType>(operand.get().getType());
    SmallVector<int64_t> shape(type.getShape());
    shape[product.getMatchingIndexingMap(&operand).getDimPosition(1) == 2] = depth;
    return type.clone(shape);
  };
  OpOperand &a = product->getOpOperand(0), &filters = product->getOpOperand(1);
  a.get().setType(lengthened(a));
  ImplicitLocOpBuilder b(product.getLoc(), product);
  auto spaced = UnrealizedConversionCastOp::create(b, lengthened(filters), filters.get());
  spaced->setAttr(spacedTapsAttribute, b.getDenseI64ArrayAttr({windows.channels(), columns}));
  filters.set(spaced.getResult(0));
}

struct PrepareViews
    : SimplePass<PrepareViews, bufferization::BufferizationDialect, memref::MemRefDialect> {
  static constexpr auto name = "lh-prepare-views";
  static constexpr auto summary = "Make the operands that are not stored ready for tiling";
  Option<int64_t> tapStep{*this, "tap-step",
                          llvm::cl::desc("Fill each tap of a window up to a multiple of this"),
                          llvm::cl::init(1)};

  LogicalResult run(Operation *root) {
    if (tapStep < 1)
      return root->emitError("'tap-step' must be at least 1");
    for (linalg::MatmulOp product : collect<linalg::MatmulOp>(root))
      if (std::optional<Windows> windows = Windows::behind(product->getOperand(0)))
        spaceTaps(product, *windows, tapStep);
    for (auto view : collect<UnrealizedConversionCastOp>(root))
      if (view.getNumResults() == 1 && isa<RankedTensorType>(view.getType(0)) &&
          (viewBehind(view.getResult(0)) || view->hasAttr(spacedTapsAttribute)))
        moveToBuffers(view);
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createPrepareViews() { return std::make_unique<PrepareViews>(); }

} // namespace lh
