// What is still on whole tiles goes to the threads: the post-ops, their loads, and the store.

#include "passes/PieceLowering.h"
#include "passes/Tiles.h"
#include "targets/cuda/Steps.h"
#include "targets/cuda/TileLayout.h"
#include "targets/cuda/TmaStore.h"

namespace lh::cuda {
namespace {

class KernelLowering : PieceLowering {
public:
  KernelLowering(gpu::GPUFuncOp kernel, const EpilogueOptions &options)
      : PieceLowering(kernel), emit(b), layout(b, kernel),
        hasProducer(kernel->hasAttr(producerAttribute)), byTma(options.byTma && hasProducer),
        earlyRows(options.earlyRows || layout.swapped), lateChunks(options.lateChunks),
        sharedBytes(options.sharedBytes), cluster(clusterOf(kernel)) {}

  LogicalResult run() {
    if (!launchOf(kernel) || hasProduct(kernel))
      return kernel.emitError(
          "expected a kernel that is launched, and whose products have become wgmma");
    if (failed(rewriteEach<VectorTransferOpInterface>(
            kernel, [&](auto transfer) { return prepare(transfer); })))
      return failure();
    SmallVector<NamedAttribute> attributes =
        llvm::filter_to_vector(kernel->getDiscardableAttrs(), [](NamedAttribute each) {
          return each.getName().strref().starts_with("nvvm.");
        });
    FailureOr<LLVM::LLVMFuncOp> function = lowerKernel();
    if (failed(function))
      return failure();
    attributes.emplace_back(NVVM::NVVMDialect::getKernelFuncAttrName(), b.getUnitAttr());
    for (NamedAttribute attribute : attributes)
      (*function)->setAttr(attribute.getName(), attribute.getValue());
    keepTensorMapsInPlace(*function);
    return success();
  }

private:
  LogicalResult prepare(VectorTransferOpInterface transfer) {
    ImplicitLocOpBuilder here(transfer.getLoc(), transfer);
    Position position = positions[transfer] =
        resolveSlices(here, transfer.getBase(), transfer.getIndices());
    std::optional<FirstRows> clipped = FirstRows::behind(position.whole);
    Value matrix = clipped ? clipped->matrix : position.whole;
    if (!isa<BlockArgument>(matrix) || transfer.getMask() ||
        !transfer.getPermutationMap().isMinorIdentity())
      return transfer.emitError(
          "expected an unmasked transfer of the last dimensions of an argument");
    if (isa<vector::TransferReadOp>(transfer))
      return success();
    int64_t warps = transfer.getVectorType().getDimSize(0) / warpRows;
    if (!hasProducer)
      setBlockSize(kernel, warps * warpThreads);
    if (!byTma)
      return success();
    if (layout.swapped || transfer.getVectorType().getDimSize(1) < 64)
      return transfer.emitError(
          "TMA stores only a tile of at least 64 columns that is not swapped");
    slabs = TmaStore::reserveSlabs(kernel, warps, sharedBytes);
    if (!suitsTma(matrix))
      return success();
    FailureOr<Value> map = addTensorMap(kernel, matrix, warpRows);
    storeMap = succeeded(map) ? *map : nullptr;
    return map;
  }

  TmaStore::Destination destinationOf(Value matrix) {
    auto pointerAt = [this, matrix](ArrayRef<Value> coordinates) {
      Value pointer = values.lookup(matrix);
      for (auto [i, index] : llvm::enumerate(coordinates))
        pointer = LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer,
                                      ValueRange{emit.number(index).as(b.getI64Type()) *
                                                 strideOf(matrix, -1 - int64_t(i)).value});
      return pointer;
    };
    return {storeMap ? values.lookup(storeMap) : nullptr, FirstRows::behind(matrix).has_value(),
            [this, matrix](int64_t dimension) { return sizeOf(matrix, dimension); }, pointerAt};
  }

  int64_t pieceCount(VectorType tile) const override { return layout.pieceCount(tile); }
  int64_t pieceOfRow(VectorType, int64_t index) const override { return layout.pieceOfRow(index); }
  int64_t pieceOfColumn(VectorType, int64_t index) const override {
    return layout.pieceOfColumn(index);
  }
  Type pieceTypeOf(VectorType tile) const override {
    // LLVM has no 8-bit floats; here they are only copied.
    Type element = tile.getElementType();
    return VectorType::get(
        2, element.getIntOrFloatBitWidth() == 8 ? IntegerType::get(tile.getContext(), 8) : element);
  }

  Value blockId(gpu::Dimension dimension) {
    if (dimension == gpu::Dimension::x)
      return emit.read<NVVM::BlockIdXOp>();
    if (dimension == gpu::Dimension::y)
      return emit.read<NVVM::BlockIdYOp>();
    return emit.read<NVVM::BlockIdZOp>();
  }

  std::optional<LogicalResult> lowerOwn(Operation &op) override {
    if (auto write = dyn_cast<vector::TransferWriteOp>(op))
      return store(write);
    if (auto id = dyn_cast<gpu::BlockIdOp>(op)) {
      Value number = blockId(id.getDimension());
      values.map(id.getResult(), arith::IndexCastUIOp::create(b, b.getIndexType(), number));
      return success();
    }
    if (auto steps = dyn_cast<scf::ForOp>(op); steps && hasProducer && steps.getNumResults() == 1)
      loadRowsAfter(steps);
    if (auto prefetch = dyn_cast<memref::PrefetchOp>(op)) {
      prefetchLine(pointerTo(prefetch.getMemref(), prefetch.getIndices()));
      return success();
    }
    if (!worksOnRegisters(op))
      return std::nullopt;
    b.clone(op, values);
    return success();
  }

  /// Whether it has vectors, and all are a thread's own. No tile is that short.
  static bool worksOnRegisters(Operation &op) {
    SmallVector<Type> types(op.getOperandTypes());
    llvm::append_range(types, op.getResultTypes());
    llvm::erase_if(types, [](Type type) { return !isa<ShapedType>(type); });
    return !types.empty() && llvm::all_of(types, [](Type type) {
      auto vector = dyn_cast<VectorType>(type);
      return vector && vector.getRank() == 1 &&
             (vector.getDimSize(0) == 2 || vector.getDimSize(0) == 4);
    });
  }

  void prefetchLine(Value pointer) {
    NVVM::PrefetchOp::create(b,
                             b.getAttr<NVVM::PrefetchCacheLevelAttr>(NVVM::PrefetchCacheLevel::L1),
                             nullptr, pointer, nullptr, false, false, false);
  }

  /// A bias that is asked for before the K loop has come by the time the loop ends.
  void loadRowsAfter(scf::ForOp steps) {
    for (auto read : steps->getBlock()->getOps<vector::TransferReadOp>())
      if (read.getVectorType().getRank() == 1 &&
          llvm::all_of(positions[read].indices,
                       [&](Value index) { return values.contains(index); }))
        earlyRows ? void(flatten(read.getResult())) : prefetchRow(read);
  }

  /// Where no registers can hold it until then.
  void prefetchRow(vector::TransferReadOp read) {
    Value row = positions[read].whole;
    Int column = emit.number(values.lookup(positions[read].indices.back())) +
                 emit.lane() * (read.getVectorType().getDimSize(0) / warpThreads);
    Value offset = column.min(sizeOf(row, -1) - 1).as(b.getI64Type()) * strideOf(row, -1);
    prefetchLine(LLVM::GEPOp::create(b, values.lookup(row).getType(), b.getI8Type(),
                                     values.lookup(row), ValueRange{offset}));
  }

  std::optional<Value> ownPiece(Value tile, int64_t index) override {
    auto type = cast<VectorType>(pieceTypeOf(cast<VectorType>(tile.getType())));
    if (auto sums = tile.getDefiningOp<UnrealizedConversionCastOp>()) {
      auto sum = [&](int64_t i) -> Value {
        return LLVM::ExtractValueOp::create(b, values.lookup(sums.getOperand(0)), 2 * index + i);
      };
      return vector::FromElementsOp::create(b, type, layout.fromSums({sum(0), sum(1)}));
    }
    // One of the products that were stacked. A piece is two of eight columns, in one of two rows.
    if (auto part = tile.getDefiningOp<vector::ExtractStridedSliceOp>(); part && !layout.swapped)
      return pieceOf(part.getSource(),
                     index + cast<IntegerAttr>(part.getOffsets()[1]).getInt() / 4);
    auto transposition = tile.getDefiningOp<vector::TransposeOp>();
    auto read =
        (transposition ? transposition.getVector() : tile).getDefiningOp<vector::TransferReadOp>();
    if (!read)
      return std::nullopt;
    auto load = [&](Type loaded, int64_t element) {
      Address address = addressOf(read, index, element, transposition != nullptr);
      Value value = LLVM::LoadOp::create(b, loaded, address.pointer, bytesOf(loaded));
      return b.createOrFold<arith::SelectOp>(address.inside, value, zeroOf(b, loaded));
    };
    if (read.getVectorType().getShape().back() == 1)
      return spread(load(type.getElementType(), 0), type);
    if (!transposition && holdsPairs(read))
      return load(type, 0);
    return vector::FromElementsOp::create(
        b, type, ValueRange{load(type.getElementType(), 0), load(type.getElementType(), 1)});
  }

  static unsigned bytesOf(Type type) {
    return getElementTypeOrSelf(type).getIntOrFloatBitWidth() / (isa<VectorType>(type) ? 4 : 8);
  }
  bool holdsPairs(Operation *transfer) {
    return extentOf(positions[transfer].whole, -1).multipleOf % 2 == 0;
  }

  struct Address {
    Value pointer, inside;
  };

  /// Past an edge the pointer stays inside the matrix, so that a load needs no branch.
  Address addressOf(VectorTransferOpInterface transfer, int64_t piece, int64_t element,
                    bool transposed = false, Value shift = nullptr) {
    const Position &position = positions[transfer];
    auto type = cast<MemRefType>(position.whole.getType());
    ArrayRef<int64_t> tile = transfer.getVectorType().getShape();
    std::array<TileLayout::Offset, 2> within = layout.offsetsOf(transfer.getVectorType(), piece);
    within[0].constant += element;
    if (shift)
      within[0].ofThread = within[0].ofThread + shift;
    if (transposed)
      std::swap(within[0], within[1]);

    Address address{values.lookup(position.whole), intConstant(b, 1, 1)};
    auto advance = [&](Value index, int64_t dimension) {
      Value offset = emit.number(index).as(b.getI64Type()) *
                     strideOf(position.whole, dimension - type.getRank());
      address.pointer = LLVM::GEPOp::create(b, address.pointer.getType(), b.getI8Type(),
                                            address.pointer, ValueRange{offset});
    };
    for (auto [dimension, origin] : llvm::enumerate(position.indices)) {
      size_t back = type.getRank() - 1 - dimension;
      Int index = emit.number(values.lookup(origin));
      if (back >= tile.size()) {
        advance(index, dimension);
      } else if (auto [own, constant] = within[back];
                 extentOf(position.whole, dimension).multipleOf %
                     (tile.end()[-1 - back] * (back ? cluster.down : cluster.across)) ==
                 0) {
        // With no edge in any tile, the constant part can be the instruction's own offset.
        advance(index + own, dimension);
        advance(emit.number(constant), dimension);
      } else {
        index = index + own + constant;
        Value inside = index.below(sizeOf(position.whole, -1 - int64_t(back)));
        address.inside = b.createOrFold<arith::AndIOp>(address.inside, inside);
        advance(b.createOrFold<arith::SelectOp>(inside, index.value, emit.number(0).value),
                dimension);
      }
    }
    return address;
  }

  /// Whether the epilogue reads a matrix, or computes a function.
  static bool isHeavy(Block &block) {
    int64_t onTiles = 0;
    for (Operation &op : block)
      if (auto tile =
              op.getNumResults() == 1 ? dyn_cast<VectorType>(op.getResult(0).getType()) : nullptr;
          tile && tile.getRank() == 2)
        onTiles += isa<vector::TransferReadOp>(op) && tile.getDimSize(1) > 1 ? 8 : 1;
    return onTiles >= 8;
  }

  LogicalResult store(vector::TransferWriteOp write) {
    if (byTma) {
      SmallVector<Value> coordinates;
      for (Value index : llvm::reverse(positions[write].indices))
        coordinates.push_back(emit.number(values.lookup(index)));
      TmaStore store(b, write.getVectorType(), destinationOf(positions[write].whole), slabs);
      if (write.getVectorType().getElementTypeBitWidth() == 32 && isHeavy(*write->getBlock()))
        store.together = 2;
      return store.emit([&](int64_t index) { return pieceOf(write.getVector(), index); },
                        coordinates, lateChunks);
    }
    // No load can pass a store, so a group's loads are all that take registers at once.
    int64_t heavyGroup = holdsPairs(write) ? 16 : 4;
    int64_t count = pieceCount(write.getVectorType()),
            group = isHeavy(*write->getBlock()) ? heavyGroup : count;
    for (int64_t first = 0; first < count; first += group) {
      SmallVector<Value> pieces;
      for (int64_t index = first; index < std::min(first + group, count); ++index)
        if (!pieces.emplace_back(pieceOf(write.getVector(), index)))
          return failure();
      storeFromThreads(write, first, pieces);
    }
    return success();
  }

  void storeFromThreads(vector::TransferWriteOp write, int64_t first, ArrayRef<Value> pieces) {
    auto storeAt = [&](Address address, Value value) {
      emitIf(b, address.inside,
             [&] { LLVM::StoreOp::create(b, value, address.pointer, bytesOf(value.getType())); });
    };
    bool inFours = layout.swapped && write.getVectorType().getElementTypeBitWidth() == 16 &&
                   extentOf(positions[write].whole, -1).multipleOf % 4 == 0;
    for (int64_t i = 0; i < std::ssize(pieces); i += inFours ? 2 : 1) {
      if (inFours) {
        TileLayout::Four four = layout.joinPieces(pieces[i], pieces[i + 1]);
        storeAt(addressOf(write, first + i, 0, /*transposed=*/false, four.shift), four.values);
      } else if (holdsPairs(write)) {
        storeAt(addressOf(write, first + i, 0), pieces[i]);
      } else {
        for (int64_t element : {0, 1}) {
          Value value = vector::ExtractOp::create(b, pieces[i], element);
          storeAt(addressOf(write, first + i, element), value);
        }
      }
    }
  }

  Emitter emit;
  TileLayout layout;
  bool hasProducer, byTma, earlyRows;
  int64_t lateChunks, sharedBytes;
  Cluster cluster;
  DenseMap<Operation *, Position> positions;
  Value storeMap;
  TmaStore::Slabs slabs = {};
};

} // namespace

LogicalResult lowerEpilogue(gpu::GPUFuncOp kernel, const EpilogueOptions &options) {
  return KernelLowering(kernel, options).run();
}

} // namespace lh::cuda
