// A piece of a tile is one register: `lanes` neighbours in a row. LLVM would split longer vectors
// by itself, but turns those of three registers into shuffles.

#include "passes/PieceLowering.h"
#include "targets/cpu/DotProducts.h"
#include "targets/cpu/Groups.h"

#include <mlir/Conversion/LLVMCommon/MemRefBuilder.h>
#include <mlir/Conversion/LLVMCommon/TypeConverter.h>

namespace lh::cpu {
namespace {

class KernelLowering : PieceLowering {
public:
  KernelLowering(gpu::GPUFuncOp kernel, int64_t lanes)
      : PieceLowering(kernel), lanes(lanes), loader(b, *this, lanes) {}

  /// The task's three coordinates and the thread's number follow the launch's arguments.
  LogicalResult run() { return lowerKernel(0, SmallVector<Type>(4, b.getI64Type())); }

private:
  void enter(LLVM::LLVMFuncOp function) override {
    place = function.getArguments().take_back(4);
    LLVMTypeConverter converter(b.getContext());
    for (Value buffer : kernel.getArguments()) {
      auto type = dyn_cast<MemRefType>(buffer.getType());
      if (!type)
        continue;
      auto view = MemRefDescriptor::poison(b, b.getLoc(), converter.convertType(type));
      view.setAllocatedPtr(b, b.getLoc(), mapped(buffer));
      view.setAlignedPtr(b, b.getLoc(), mapped(buffer));
      view.setConstantOffset(b, b.getLoc(), 0);
      for (int64_t i = 0; i < type.getRank(); ++i) {
        view.setSize(b, b.getLoc(), i, sizeOf(buffer, i - type.getRank()).as(b.getI64Type()));
        view.setStride(b, b.getLoc(), i,
                       strideOf(buffer, i - type.getRank()) /
                           int64_t(type.getElementTypeBitWidth() / 8));
      }
      values.map(buffer,
                 UnrealizedConversionCastOp::create(b, asStored(type), Value(view)).getResult(0));
    }
  }

  int64_t acrossOf(VectorType tile) const { return ceilDiv(tile.getShape().back(), lanes); }
  int64_t pieceCount(VectorType tile) const override {
    return tile.getNumElements() / tile.getShape().back() * acrossOf(tile);
  }
  Type pieceTypeOf(VectorType tile) const override {
    return VectorType::get(lanes, tile.getElementType());
  }
  int64_t pieceOfRow(VectorType tile, int64_t index) const override {
    return index % acrossOf(tile);
  }
  int64_t pieceOfColumn(VectorType tile, int64_t index) const override {
    return index / acrossOf(tile);
  }

  std::optional<LogicalResult> lowerOwn(Operation &op) override {
    if (auto write = dyn_cast<vector::TransferWriteOp>(op))
      return store(write);
    if (auto product = dyn_cast<vector::ContractionOp>(op)) {
      std::optional<Words> words = Words::behind(product.getRhs());
      if (words)
        return multiplyGroups(product, *words);
      return isTransposed(product, 1) ? multiplyRows(product) : multiply(product);
    }
    if (isa<gpu::BlockIdOp, gpu::ThreadIdOp>(op)) {
      auto task = dyn_cast<gpu::BlockIdOp>(op);
      values.map(op.getResult(0),
                 Int{&b, place[task ? size_t(task.getDimension()) : 3]}.as(b.getIndexType()).value);
      return success();
    }
    if (isa<memref::DimOp>(op) ||
        (!isa<func::CallOp>(op) && !isa<memref::MemRefDialect>(op.getDialect())))
      return std::nullopt;
    b.clone(op, values);
    return success();
  }

  /// How much of a transfer's dimension lies inside its buffer.
  Int insideOf(VectorTransferOpInterface transfer, int64_t fromEnd) {
    VectorType tile = transfer.getVectorType();
    int64_t dimension = tile.getRank() + fromEnd;
    if (dimension < 0 || transfer.isDimInBounds(dimension))
      return indexOf(b, dimension < 0 ? 1 : tile.getDimSize(dimension));
    if (auto known = transfer->getAttrOfType<DenseI64ArrayAttr>(insideAttribute);
        known && known[dimension] > 0)
      return indexOf(b, known[dimension]);
    return (sizeOf(transfer.getBase(), fromEnd).as(b.getIndexType()) -
            mapped(transfer.getIndices().end()[fromEnd]))
        .min(tile.getDimSize(dimension));
  }

  SmallVector<Value> indicesOf(VectorTransferOpInterface transfer, Int row, Int column) {
    SmallVector<Value> indices =
        llvm::map_to_vector(transfer.getIndices(), [&](Value index) { return mapped(index); });
    indices.back() = column + indices.back();
    if (transfer.getVectorType().getRank() == 2)
      indices.end()[-2] = row + indices.end()[-2];
    return indices;
  }

  struct Access {
    SmallVector<Value> indices;
    /// Null if the piece is known to be whole.
    Value mask;
    /// Null if its row is known to be inside.
    Value rowInside;
  };

  /// Of a piece of `width` elements. Nothing if it is known to lie outside. A row that may is moved
  /// back inside.
  std::optional<Access> accessOf(VectorTransferOpInterface transfer, int64_t index, int64_t width) {
    int64_t across = ceilDiv(transfer.getVectorType().getShape().back(), width),
            row = index / across, column = index % across * width;
    Int rows = insideOf(transfer, -2), columns = insideOf(transfer, -1);
    if (rows.known().value_or(row + 1) <= row || columns.known().value_or(column + 1) <= column)
      return std::nullopt;
    bool rowKnown = rows.known() || row == 0;
    Access access{
        indicesOf(transfer, rowKnown ? indexOf(b, row) : (rows - 1).min(row), indexOf(b, column))};
    if (columns.known().value_or(0) < column + width)
      access.mask = b.createOrFold<vector::CreateMaskOp>(VectorType::get(width, b.getI1Type()),
                                                         ValueRange{columns.max(column) - column});
    if (!rowKnown)
      access.rowInside = indexOf(b, row).below(rows);
    return access;
  }

  std::optional<Value> ownPiece(Value tile, int64_t index) override {
    auto type = cast<VectorType>(pieceTypeOf(cast<VectorType>(tile.getType())));
    if (auto transposition = tile.getDefiningOp<vector::TransposeOp>())
      return transpose(transposition) ? pieceOf(tile, index) : nullptr;
    if (tile.getDefiningOp<func::CallOp>()) {
      int64_t across = acrossOf(cast<VectorType>(tile.getType()));
      return b.createOrFold<vector::ExtractStridedSliceOp>(
          vector::ExtractOp::create(b, mapped(tile), index / across), index % across * lanes, lanes,
          int64_t{1});
    }
    if (auto words = tile.getDefiningOp<vector::BitCastOp>(); words && readOf(words.getSource())) {
      Type narrow = words.getSourceVectorType().getElementType();
      int64_t width = lanes * type.getElementTypeBitWidth() / narrow.getIntOrFloatBitWidth();
      return vector::BitCastOp::create(
          b, type, widen(b, load(readOf(words.getSource()), index, width), narrow));
    }
    vector::TransferReadOp read = readOf(tile);
    if (std::optional<Quantized> view = read ? Quantized::behind(read.getBase()) : std::nullopt)
      return loadWeights(read, *view, index);
    return read && read.getResult() == tile ? std::optional(load(read, index, lanes))
                                            : std::nullopt;
  }

  /// In f32, whatever type the view has.
  Value loadWeights(vector::TransferReadOp read, const Quantized &view, int64_t index) {
    std::optional<Access> access = accessOf(read, index, lanes);
    if (!access)
      return zeroOf(b, VectorType::get(lanes, b.getF32Type()));
    Int row{&b, access->indices[0]}, k{&b, access->indices[1]};
    SmallVector<Value> parameters = loader.parameters(view, row, k);
    Value weights = loader.weights(view, row, k, parameters);
    return view.scale ? arith::MulFOp::create(b, weights, view.scalesOf(b, parameters)) : weights;
  }

  /// Past the end of a row it has zeros. A row past the last reaches only sums that are not stored.
  Value load(vector::TransferReadOp read, int64_t index, int64_t width) {
    auto type = VectorType::get(width, read.getVectorType().getElementType());
    std::optional<Access> access = accessOf(read, index, width);
    if (!access)
      return zeroOf(b, type);
    if (read.getVectorType().getShape().back() == 1)
      return loadIntoEveryLane(read, access->indices);
    if (std::optional<Windows> windows = Windows::behind(read.getBase())) {
      if (access->indices.size() != 3) {
        read.emitError("windows must be packed");
        return nullptr;
      }
      auto at = [&](size_t i) { return Int{&b, access->indices[i]}; };
      return loader.windowRow(*windows, at(0), at(1), at(2), access->mask);
    }
    return loader.row(read.getBase(), access->indices, width, access->mask);
  }

  Value loadIntoEveryLane(vector::TransferReadOp read, ValueRange indices) {
    return loader.everyLane(read.getBase(), indices);
  }

  /// Swaps ever smaller blocks across the diagonal; each swap is two shuffles.
  bool transpose(vector::TransposeOp op) {
    if (op.getType().getShape() != ArrayRef<int64_t>{lanes, lanes}) {
      op.emitError("a transposed tile must be a square of whole registers");
      return false;
    }
    FailureOr<SmallVector<Value>> rows = flatten(op.getVector());
    for (int64_t block = lanes / 2; succeeded(rows) && block > 0; block /= 2)
      for (int64_t row = 0; row < lanes; ++row)
        if (!(row & block))
          std::tie((*rows)[row], (*rows)[row + block]) =
              std::tuple_cat(swapBlocks(b, (*rows)[row], (*rows)[row + block], block));
    if (succeeded(rows))
      bind(op.getResult(), *rows);
    return succeeded(rows);
  }

  LogicalResult store(vector::TransferWriteOp write) {
    for (int64_t index = 0; index < pieceCount(write.getVectorType()); ++index) {
      std::optional<Access> access = accessOf(write, index, lanes);
      if (!access)
        continue;
      Value piece = pieceOf(write.getVector(), index), buffer = mapped(write.getBase());
      if (!piece)
        return failure();
      piece = b.createOrFold<arith::BitcastOp>(asStored(cast<VectorType>(piece.getType())), piece);
      auto emit = [&] {
        if (access->mask)
          vector::MaskedStoreOp::create(b, buffer, access->indices, access->mask, piece);
        else
          vector::StoreOp::create(b, piece, buffer, access->indices);
      };
      access->rowInside ? emitIf(b, access->rowInside, emit) : emit();
    }
    return success();
  }

  /// One outer product: a row of b, times each element of a column of a.
  LogicalResult multiply(vector::ContractionOp product) {
    auto tile = cast<VectorType>(product.getType());
    vector::TransferReadOp a = readOf(product.getLhs());
    if (!a || viewBehind(a.getBase()) ||
        product.getRhsType().getShape() != ArrayRef<int64_t>{1, tile.getDimSize(1)})
      return product.emitError("expected one step along K, of an a from memory and a row of b");
    FailureOr<SmallVector<Value>> sums = flatten(product.getAcc()), row = flatten(product.getRhs());
    if (failed(sums) || failed(row))
      return failure();
    bool transposed = isTransposed(product, 0);
    Int rows = insideOf(a, transposed ? -1 : -2), zero = indexOf(b, 0);
    for (int64_t i = 0; i < rows.known().value_or(tile.getDimSize(0)); ++i) {
      Int offset = rows.known() ? indexOf(b, i) : (rows - 1).min(i);
      Value element = loadIntoEveryLane(a, transposed ? indicesOf(a, zero, offset)
                                                      : indicesOf(a, offset, zero));
      Value factor = widen(b, element, tile.getElementType());
      for (auto [j, piece] : llvm::enumerate(*row)) {
        Value &sum = (*sums)[i * row->size() + j];
        sum =
            tile.getElementType().isInteger()
                ? arith::AddIOp::create(b, sum, arith::MulIOp::create(b, factor, piece)).getResult()
                : vector::FMAOp::create(b, factor, piece, sum).getResult();
      }
    }
    bind(product.getResult(), *sums);
    return success();
  }

  /// Rows past the last are the last again; those that are known to be are left out if `trims`.
  Rows rowsOf(vector::TransferReadOp read, bool trims) {
    Rows rows{read.getBase()};
    Int inside = insideOf(read, -2);
    int64_t height = read.getVectorType().getDimSize(0);
    for (int64_t i = 0; i < (trims ? inside.known().value_or(height) : height); ++i)
      rows.starts.push_back(indicesOf(read, (inside - 1).min(i), indexOf(b, 0)));
    return rows;
  }

  /// Rows of a by rows of a transposed b, along a whole K step.
  LogicalResult multiplyRows(vector::ContractionOp product) {
    vector::TransferReadOp left = readOf(product.getLhs()), right = readOf(product.getRhs());
    if (!left || !right || viewBehind(left.getBase()) || isTransposed(product, 0) ||
        !matchPattern(product.getAcc(), m_AnyZeroFloat()))
      return product.emitError("expected one step along K, of an a from memory and a row of b");
    auto tile = cast<VectorType>(product.getType());
    SmallVector<Value> sums =
        dotProducts(loader, rowsOf(left, /*trims=*/true), rowsOf(right, /*trims=*/false),
                    insideOf(left, -1), left.getVectorType().getDimSize(1), tile.getElementType());
    sums.resize(pieceCount(tile), zeroOf(b, pieceTypeOf(tile)));
    bind(product.getResult(), sums);
    return success();
  }

  /// The word of a row of a, in every lane; null if it has none.
  Value wordOf(Value a, int64_t row) {
    if (APInt byte; matchPattern(a, m_ConstantInt(&byte)))
      return spread(intConstant(b, int32_t(byte.getZExtValue() * 0x01010101)),
                    VectorType::get(lanes, b.getI32Type()));
    std::optional<Words> words = Words::behind(a);
    if (!words)
      return nullptr;
    bool isColumn = words->read.getVectorType().getDimSize(1) == 1;
    return loadIntoEveryLane(words->read, indicesOf(words->read, indexOf(b, isColumn ? row : 0),
                                                    indexOf(b, isColumn ? 0 : row)));
  }

  LogicalResult multiplyGroups(vector::ContractionOp product, Words ofB) {
    FailureOr<SmallVector<Value>> sums = flatten(product.getAcc()),
                                  row = flatten(ofB.read.getResult());
    if (failed(sums) || failed(row))
      return failure();
    for (int64_t i = 0; i < cast<VectorType>(product.getType()).getDimSize(0); ++i) {
      Value word = wordOf(product.getLhs(), i);
      for (auto [j, piece] : llvm::enumerate(*row)) {
        Value &sum = (*sums)[i * row->size() + j];
        sum = word ? addProductsOfGroups(b, sum, word, piece, ofB.element) : nullptr;
        if (!sum)
          return product.emitError(
              "expected the product of transform.lh.cpu.pack_groups, and 8 or 16 lanes");
      }
    }
    bind(product.getResult(), *sums);
    return success();
  }

  int64_t lanes;
  Loader loader;
  ArrayRef<BlockArgument> place;
};

struct Registers
    : SimplePass<Registers, LLVM::LLVMDialect, memref::MemRefDialect, scf::SCFDialect> {
  static constexpr auto name = "lh-cpu-registers";
  static constexpr auto summary = "Cut tiles into registers, and contractions into multiply-adds";
  Option<int64_t> lanes{*this, "lanes", llvm::cl::desc("Sums in a register"), llvm::cl::init(8)};

  LogicalResult run(Operation *root) {
    if (lanes < 1 || !llvm::isPowerOf2_64(lanes))
      return root->emitError("'lanes' must be a power of two");
    return rewriteEach<gpu::GPUFuncOp>(
        root, [&](auto kernel) { return KernelLowering(kernel, lanes).run(); });
  }
};

} // namespace

std::unique_ptr<Pass> createRegisters() { return std::make_unique<Registers>(); }

} // namespace lh::cpu
