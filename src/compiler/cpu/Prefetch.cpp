// Before its K loop, each register tile asks for a share of what will be needed soon. A prefetch
// past the end of a buffer does no harm.

#include "compiler/cpu/Passes.h"

namespace lh::cpu {
namespace {

class Prefetcher {
public:
  Prefetcher(vector::ContractionOp product, Nest nest)
      : product(product), nest(nest), tile(cast<VectorType>(product.getType()).getShape()),
        b(product.getLoc(), nest.depth) {}

  /// The tile's own part of every matrix that is read or written after the K loop.
  void ownOutput() {
    SetVector<Value> matrices;
    nest.columns.walk([&](VectorTransferOpInterface transfer) {
      if (!nest.depth->isAncestor(transfer) && transfer.getVectorType().getRank() == 2 &&
          transfer.getIndices().back() == nest.columns.getInductionVar() &&
          matrices.insert(transfer.getBase()))
        fetch(transfer, indexOf(b, nest.rows.getInductionVar()), indexOf(b, nest.columns.getInductionVar()), tile[0], tile[1], /*locality=*/3);
    });
  }

  /// The rows of a that the next row of tiles takes, spread over this row's tiles.
  void nextA() {
    if (isTransposed(product, 0))
      return;
    vector::TransferReadOp read = readOf(product.getLhs());
    int64_t share = roundUp(ceilDiv(Nest::spanOf(nest.depth), tripsOf(nest.columns)), lineOf(read));
    fetch(read, indexOf(b, nest.rows.getInductionVar()) + tile[0],
          tripOf(nest.columns) * share + nest.depth.getLowerBound(), tile[0], share, /*locality=*/2);
  }

  /// The next step's b, spread over all of this step's tiles.
  void nextB() {
    if (isTransposed(product, 1))
      return;
    int64_t share = ceilDiv(Nest::spanOf(nest.depth), tripsOf(nest.rows));
    fetch(readOf(product.getRhs()), tripOf(nest.rows) * share + nest.depth.getUpperBound(),
          indexOf(b, nest.columns.getInductionVar()), share, tile[1], /*locality=*/2);
  }

private:
  static int64_t stepOf(scf::ForOp loop) { return loop.getConstantStep()->getSExtValue(); }
  static int64_t tripsOf(scf::ForOp loop) { return Nest::spanOf(loop) / stepOf(loop); }
  Int tripOf(scf::ForOp loop) {
    return (indexOf(b, loop.getInductionVar()) - loop.getLowerBound()) / stepOf(loop);
  }
  static int64_t lineOf(VectorTransferOpInterface transfer) {
    return cacheLineBytes * 8 / transfer.getVectorType().getElementTypeBitWidth();
  }

  void fetch(VectorTransferOpInterface transfer, Int row, Int column, int64_t rows, int64_t columns,
             unsigned locality) {
    constexpr int64_t mostLines = 64;
    int64_t lines = std::min(ceilDiv(columns, lineOf(transfer)), mostLines);
    for (int64_t i = 0; i < std::min(rows * lines, mostLines); ++i) {
      SmallVector<Value> indices = transfer.getIndices().drop_back(2);
      indices.append({row + i / lines, column + i % lines * lineOf(transfer)});
      memref::PrefetchOp::create(b, transfer.getBase(), indices, /*isWrite=*/false, locality, /*isDataCache=*/true);
    }
  }

  vector::ContractionOp product;
  Nest nest;
  ArrayRef<int64_t> tile;
  ImplicitLocOpBuilder b;
};

struct Prefetch : SimplePass<Prefetch> {
  static constexpr auto name = "lh-cpu-prefetch";
  static constexpr auto summary = "Prefetch the output, and the next parts of a and b";
  Option<bool> a{*this, "a", llvm::cl::desc("The next rows of a")};
  Option<bool> b{*this, "b", llvm::cl::desc("The next K step of b")};
  Option<bool> out{*this, "out", llvm::cl::desc("The tile's output, and what its epilogue reads")};

  LogicalResult run(Operation *root) {
    return rewriteEach<vector::ContractionOp>(root, [&](auto product) -> LogicalResult {
      FailureOr<Nest> nest = Nest::around(product);
      if (failed(nest))
        return failure();
      Prefetcher prefetcher(product, *nest);
      if (out)
        prefetcher.ownOutput();
      if (a)
        prefetcher.nextA();
      if (b)
        prefetcher.nextB();
      return success();
    });
  }
};

} // namespace

std::unique_ptr<Pass> createPrefetch() { return std::make_unique<Prefetch>(); }

} // namespace lh::cpu
