// Of a loop over tiles, only the last trip can pass the matrix's edge. That trip gets code of its
// own, so that all the others need no masks.

#include "targets/cpu/Passes.h"

namespace lh::cpu {
namespace {

struct Use {
  VectorTransferOpInterface transfer;
  /// Of the vector.
  int64_t dimension;

  int64_t fromEnd() { return dimension - transfer.getVectorType().getRank(); }
};

/// The transfers that move with the loop, a tile a trip, and may pass the edge.
SmallVector<Use> usesOf(scf::ForOp loop) {
  SmallVector<Use> uses;
  loop.walk([&](VectorTransferOpInterface transfer) {
    ArrayRef<int64_t> shape = transfer.getVectorType().getShape();
    for (auto [i, index] : llvm::enumerate(transfer.getIndices().take_back(shape.size())))
      if (index == loop.getInductionVar() && !transfer.isDimInBounds(i) &&
          loop.getConstantStep()->getSExtValue() == shape[i])
        uses.push_back({transfer, int64_t(i)});
  });
  return uses;
}

void setInBounds(Use use) {
  SmallVector<bool> flags = use.transfer.getInBoundsValues();
  flags[use.dimension] = true;
  use.transfer->setAttr(use.transfer.getInBoundsAttrName(),
                        Builder(use.transfer).getBoolArrayAttr(flags));
}

void setInside(Use use, int64_t count) {
  auto known = use.transfer->getAttrOfType<DenseI64ArrayAttr>(insideAttribute);
  SmallVector<int64_t> counts(use.transfer.getVectorType().getRank(), 0);
  if (known)
    llvm::copy(known.asArrayRef(), counts.begin());
  counts[use.dimension] = count;
  use.transfer->setAttr(insideAttribute, Builder(use.transfer).getDenseI64ArrayAttr(counts));
}

/// Inner loops first, so that their edges are copied with the rest. All uses of one loop are of the
/// same size of the problem.
void split(scf::ForOp loop) {
  SmallVector<Use> uses = usesOf(loop);
  if (uses.empty())
    return;
  int64_t step = loop.getConstantStep()->getSExtValue();
  // The rows of a group begin anywhere, and end before the matrices do.
  Use *clipped = llvm::find_if(uses, [](Use use) {
    return use.fromEnd() == -2 && FirstRows::behind(use.transfer.getBase());
  });
  bool inGroup = clipped != uses.end();
  if (inGroup)
    std::swap(*clipped, uses[0]);
  Value buffer = uses[0].transfer.getBase();
  Extent extent = extentOf(buffer, uses[0].fromEnd());
  bool aligned = !inGroup && (Nest::spanOf(loop) % step == 0 || Nest::spanOf(loop) >= extent.most);
  if (!aligned || extent.multipleOf % step != 0) {
    ImplicitLocOpBuilder b(loop.getLoc(), loop);
    Int start = indexOf(b, loop.getLowerBound()), size = sizeOf(b, buffer, uses[0].fromEnd());
    Int edge = aligned ? size / step * step : start + (size - start) / step * step;
    Value end = loop.getUpperBound(), fullEnd = edge.min(end);
    b.setInsertionPointAfter(loop);
    emitIf(b, edge.below(end), [&] {
      IRMapping copies;
      copies.map(loop.getInductionVar(), edge.value);
      for (Operation &op : loop.getBody()->without_terminator())
        b.clone(op, copies);
      for (Use use : aligned &&size.known() ? ArrayRef(uses) : ArrayRef<Use>())
        setInside({cast<VectorTransferOpInterface>(copies.lookup(use.transfer.getOperation())),
                   use.dimension},
                  *size.known() % step);
    });
    loop.setUpperBound(fullEnd);
    if (extent.most < step)
      return loop.erase();
  }
  llvm::for_each(uses, setInBounds);
}

struct SplitEdges
    : SimplePass<SplitEdges, affine::AffineDialect, memref::MemRefDialect, scf::SCFDialect> {
  static constexpr auto name = "lh-cpu-split-edges";
  static constexpr auto summary = "Give the tiles at a matrix's edges code of their own";

  static LogicalResult run(Operation *root) {
    for (scf::ForOp loop : collect<scf::ForOp>(root))
      if (loop->hasAttrOfType<IntegerAttr>(spanAttribute) && loop.getConstantStep() &&
          loop.getNumResults() == 0)
        split(loop);
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createSplitEdges() { return std::make_unique<SplitEdges>(); }

} // namespace lh::cpu
