#include "payload/RootOp.h"

namespace lh::payload {

SmallVector<int64_t> loopRangesOf(linalg::LinalgOp op) {
  SmallVector<int64_t> ranges = op.getStaticLoopRanges();
  for (OpOperand &operand : op->getOpOperands())
    for (auto [index, size] :
         llvm::zip(op.getMatchingIndexingMap(&operand).getResults(), op.getShape(&operand)))
      if (auto loop = dyn_cast<AffineDimExpr>(index); loop && !ShapedType::isDynamic(size))
        ranges[loop.getPosition()] = size;
  return ranges;
}

static double tripsOf(linalg::LinalgOp op) {
  double trips = 1;
  for (int64_t size : loopRangesOf(op))
    trips *= static_cast<double>(ShapedType::isDynamic(size) ? usualSize : size);
  return trips;
}

linalg::LinalgOp findRootOp(Operation *scope) {
  linalg::LinalgOp marked, heaviest;
  for (linalg::LinalgOp op : collect<linalg::LinalgOp>(scope)) {
    if (op->hasAttr("root_op")) {
      if (marked)
        refuse(op.getLoc(), "this is the second op marked root_op; keep one mark");
      marked = op;
    }
    if (linalg::isaContractionOpInterface(op) && (!heaviest || tripsOf(op) > tripsOf(heaviest)))
      heaviest = op;
  }
  return marked && linalg::isaContractionOpInterface(marked) ? marked : heaviest;
}

std::map<std::string, SmallVector<unsigned>> loopsBySize(linalg::LinalgOp contraction) {
  linalg::ContractionDimensions dims = *linalg::inferContractionDims(contraction);
  return {{"batch", llvm::to_vector(dims.batch)},
          {"m", llvm::to_vector(dims.m)},
          {"n", llvm::to_vector(dims.n)},
          {"k", llvm::to_vector(dims.k)}};
}

} // namespace lh::payload
