// Each register tile asks for a share of what will be needed soon, a line at a time from within its
// K loop: many at once would stall it. A prefetch past the end of a buffer cannot fault, but each
// one walks the page tables again, so the rows are clamped.

#include "targets/cpu/Groups.h"
#include "targets/cpu/Steps.h"

namespace lh::cpu {
namespace {

class Prefetcher {
public:
  Prefetcher(vector::ContractionOp product, Nest nest)
      : product(product), nest(nest), tile(cast<VectorType>(product.getType()).getShape()),
        b(product.getLoc(), nest.depth) {}

  /// The tile's own part of every matrix that is read or written after the K loop.
  void ownOutput() {
    b.setInsertionPoint(nest.depth);
    SetVector<Value> matrices;
    nest.columns.walk([&](VectorTransferOpInterface transfer) {
      if (nest.depth->isAncestor(transfer) || transfer.getVectorType().getRank() != 2 ||
          transfer.getIndices().back() != nest.columns.getInductionVar() ||
          !matrices.insert(transfer.getBase()))
        return;
      // From the end, since the tile before has brought a line that the two share.
      for (int64_t row = 0; row < tile[0]; ++row)
        for (int64_t column = tile[1] - 1; column >= 0; column -= lineOf(transfer))
          fetch(transfer, indexOf(b, nest.rows.getInductionVar()) + row,
                indexOf(b, nest.columns.getInductionVar()) + column, /*locality=*/3);
    });
  }

  /// The rows of a that the next row of tiles takes.
  void nextA() {
    if (!isTransposed(product, 0) && !viewBehind(readOf(product.getLhs()).getBase()))
      spread(readOf(product.getLhs()), tripsOf(nest.columns), tile[0], Nest::spanOf(nest.depth),
             [&] {
               return std::array{tripOf(nest.columns),
                                 indexOf(b, nest.rows.getInductionVar()) + tile[0],
                                 indexOf(b, nest.depth.getLowerBound())};
             });
  }

  /// The part of b that the next step takes.
  void nextB() {
    int64_t depth = Nest::spanOf(nest.depth), width = Nest::spanOf(nest.columns);
    bool transposed = isTransposed(product, 1);
    spread(readOf(product.getRhs()), tripsOf(nest.rows) * tripsOf(nest.columns),
           transposed ? width : depth, transposed ? depth : width, [&] {
             Int k = indexOf(b, nest.depth.getUpperBound()),
                 column = indexOf(b, nest.columns.getLowerBound());
             return std::array{tripOf(nest.rows) * tripsOf(nest.columns) + tripOf(nest.columns),
                               transposed ? column : k, transposed ? k : column};
           });
  }

  /// The row of b that this K loop reads so many steps later. The hardware's own prefetcher stops
  /// at every page.
  void laterRowOfB(int64_t steps) {
    vector::TransferReadOp read = readOf(product.getRhs());
    b.setInsertionPoint(read);
    for (int64_t column = 0; column < tile[1]; column += lineOf(read))
      fetch(read, indexOf(b, Value(read.getIndices().end()[-2])) + steps,
            indexOf(b, read.getIndices().back()) + column, /*locality=*/3);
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

  /// Shares a block out among the K loops of so many tiles, each of which walks along some rows or
  /// a part of one. `locate` gives the tile's number, and the block's first row and column.
  void spread(VectorTransferOpInterface transfer, int64_t tiles, int64_t rows, int64_t columns,
              function_ref<std::array<Int, 3>()> locate) {
    constexpr int64_t mostWalks = 4;
    int64_t depth = Nest::spanOf(nest.depth), line = lineOf(transfer);
    int64_t walks = std::min(ceilDiv(rows, tiles), mostWalks),
            parts = std::max<int64_t>(tiles / rows, 1);
    int64_t length = ceilDiv(columns, parts), pace = std::min(ceilDiv(length, depth), line);
    b.setInsertionPoint(nest.depth);
    auto [number, top, left] = locate();
    Int row = top + (number / parts * walks).min(rows - 1), start = left + number % parts * length;
    Value buffer = transfer.getBase();
    Int size{&b, b.createOrFold<memref::DimOp>(buffer, transfer.getShapedType().getRank() - 2)};
    SmallVector<Int> walked;
    for (int64_t walk = 0; walk < walks; ++walk)
      walked.push_back((row + walk).min(size - 1));
    b.setInsertionPointToStart(nest.depth.getBody());
    Int column =
        start + (indexOf(b, nest.depth.getInductionVar()) - nest.depth.getLowerBound()) * pace;
    for (Int each : walked)
      fetch(transfer, each, column, /*locality=*/2);
  }

  void fetch(VectorTransferOpInterface transfer, Int row, Int column, unsigned locality) {
    SmallVector<Value> indices = transfer.getIndices().drop_back(2);
    Value buffer = transfer.getBase();
    if (std::optional<Quantized> view = Quantized::behind(buffer)) {
      buffer = view->codes;
      column = column / (8 / view->bits);
    }
    indices.append({row, column});
    memref::PrefetchOp::create(b, buffer, indices, /*isWrite=*/false, locality,
                               /*isDataCache=*/true);
  }

  vector::ContractionOp product;
  Nest nest;
  ArrayRef<int64_t> tile;
  ImplicitLocOpBuilder b;
};

} // namespace

LogicalResult prefetchAround(vector::ContractionOp product, const Prefetches &wanted) {
  if (Words::behind(product.getRhs()))
    return success(); // it reads only scratch
  FailureOr<Nest> nest = Nest::around(product);
  if (failed(nest))
    return failure();
  Prefetcher prefetcher(product, *nest);
  if (wanted.out)
    prefetcher.ownOutput();
  if (wanted.a)
    prefetcher.nextA();
  if (wanted.b)
    prefetcher.nextB();
  if (wanted.ahead > 0 && !isTransposed(product, 1))
    prefetcher.laterRowOfB(wanted.ahead);
  return success();
}

} // namespace lh::cpu
