// From kernels on whole tiles to the code of one thread: a product's K loop becomes the main loop,
// and every other tile is read and written in pieces, by buffer accesses that clip at the edges.

#include "passes/Passes.h"
#include "passes/PieceLowering.h"
#include "passes/Tiles.h"
#include "passes/views/Views.h"
#include "targets/amd/MainLoop.h"
#include "targets/amd/Passes.h"

namespace lh::amd {
namespace {

int64_t bytesOf(Type type) { return getElementTypeOrSelf(type).getIntOrFloatBitWidth() / 8; }

bool isComputed(Value matrix) { return Windows::behind(matrix) || Quantized::behind(matrix); }

/// Why a view cannot be that operand of a product, in K steps of `depth`; empty if it can.
std::string obstacleToView(Value matrix, unsigned operand, int64_t depth, bool directLoads) {
  if (std::optional<Windows> windows = Windows::behind(matrix)) {
    bool takesChunks = windows->channels() * bytesOf(matrix.getType()) % chunkBytes == 0 &&
                       windows->tapColumns == windows->channels();
    return takesChunks ? "" : "windows need pixels of a multiple of 16 bytes, and a tap-step of 1";
  }
  Quantized codes = Quantized::behind(matrix).value();
  Type element = getElementTypeOrSelf(matrix);
  if (operand != 1 || directLoads || !isa<Float16Type, BFloat16Type, Float32Type>(element))
    return "quantized weights must be b, of f16, bf16 or f32, and take no direct loads";
  if (codes.group() % codesInUnit != 0)
    return "K and the groups of quantized weights must be multiples of 16";
  if (codes.scale && codes.group() != codes.depth() && codes.group() % depth != 0)
    return "a group of scaled weights must be whole K steps";
  return "";
}

class KernelLowering : PieceLowering {
public:
  KernelLowering(gpu::GPUFuncOp kernel, const TileLayout &layout, const Pipeline &pipeline,
                 StringRef chip)
      : PieceLowering(kernel), emit(b), layout(layout), pipeline(pipeline), chip(chip) {}

  LogicalResult run() {
    if (failed(rewriteEach<VectorTransferOpInterface>(
            kernel, [&](auto transfer) { return prepare(transfer); })))
      return failure();
    gpu::LaunchFuncOp launch = launchOf(kernel);
    ImplicitLocOpBuilder host(launch.getLoc(), launch);
    launch.getBlockSizeXMutable().assign(indexConstant(host, layout.threads()));
    FailureOr<LLVM::LLVMFuncOp> function = lowerKernel(globalSpace);
    if (succeeded(function))
      markKernel(*function, layout.threads());
    return function;
  }

private:
  LogicalResult prepare(VectorTransferOpInterface transfer) {
    ImplicitLocOpBuilder here(transfer.getLoc(), transfer);
    const Position &position = positions[transfer] =
        resolveSlices(here, transfer.getBase(), transfer.getIndices());
    bool endsWithGroup = FirstRows::behind(position.whole).has_value();
    rowsStartAnywhere |= endsWithGroup;
    bool isOperandView = isComputed(position.whole) &&
                         llvm::all_of(transfer->getUsers(), llvm::IsaPred<vector::ContractionOp>) &&
                         isa<vector::TransferReadOp>(transfer);
    if (!(isa<BlockArgument>(position.whole) || endsWithGroup || isOperandView) ||
        transfer.getMask() || !transfer.getPermutationMap().isMinorIdentity())
      return transfer.emitError(
          "expected an unmasked transfer of the last dimensions of an argument");
    return success();
  }

  int64_t pieceCount(VectorType tile) const override {
    return tile.getRank() == 1 ? layout.squares(1) : layout.pieces();
  }
  Type pieceTypeOf(VectorType tile) const override {
    return VectorType::get(laneSums, tile.getElementType());
  }
  int64_t pieceOfRow(VectorType, int64_t index) const override { return index % layout.squares(1); }
  int64_t pieceOfColumn(VectorType, int64_t index) const override {
    return index - index % layout.squares(1);
  }

  std::optional<LogicalResult> lowerOwn(Operation &op) override {
    if (auto write = dyn_cast<vector::TransferWriteOp>(op))
      return store(write);
    if (auto id = dyn_cast<gpu::BlockIdOp>(op)) {
      values.map(id.getResult(), emit.workgroup(id.getDimension()).as(b.getIndexType()).value);
      return success();
    }
    if (isa<vector::ContractionOp>(op)) {
      auto products = llvm::to_vector(op.getBlock()->getOps<vector::ContractionOp>());
      return products.back() == &op ? multiply(products, nullptr) : success();
    }
    if (auto steps = dyn_cast<scf::ForOp>(op))
      if (auto products = steps.getOps<vector::ContractionOp>(); !products.empty())
        return multiply(llvm::to_vector(products), steps);
    return std::nullopt;
  }

  Int startOf(const Position &position, int64_t dimension) {
    Int start = emit.number(values.lookup(position.indices.end()[dimension]));
    // With a descriptor in vector registers, every access would be a loop over the lanes.
    return rowsStartAnywhere && dimension < -1 ? emit.inScalarRegister(start) : start;
  }

  /// Of the element at a position, or that many rows below it.
  Value pointerTo(const Position &position, Value rowsBelow = nullptr) {
    Value pointer = values.lookup(position.whole);
    for (int64_t dimension = -std::ssize(position.indices); dimension < 0; ++dimension) {
      Int index = startOf(position, dimension);
      if (dimension == -2 && rowsBelow)
        index = index + rowsBelow;
      pointer = emit.advance(pointer,
                             index.as(b.getI64Type()) * strideOf(position.whole, dimension).value);
    }
    return pointer;
  }

  Int pitchOf(const Position &position) {
    return sizeOf(position.whole, -1) * bytesOf(position.whole.getType());
  }

  //===- The product --------------------------------------------------------------------------===//

  /// Maps the K loop's own indices to what they are in its first step.
  LogicalResult enterFirstStep(scf::ForOp steps, ArrayRef<vector::ContractionOp> products,
                               int64_t depth) {
    auto isCarried = [&](vector::ContractionOp product) {
      auto sums = dyn_cast<BlockArgument>(product.getAcc());
      OpOperand *yielded = sums ? steps.getTiedLoopYieldedValue(sums) : nullptr;
      return yielded && yielded->get() == product.getResult();
    };
    if (steps.getNumResults() != products.size() || getConstantIntValue(steps.getStep()) != depth ||
        !isZeroInteger(steps.getLowerBound()) || !llvm::all_of(products, isCarried))
      return steps.emitError("expected a K loop from 0 that carries only the product's sums");
    values.map(steps.getInductionVar(), indexConstant(b, 0));
    for (Operation &op : steps.getBody()->without_terminator())
      if (llvm::none_of(op.getResultTypes(), llvm::IsaPred<ShapedType>))
        b.clone(op, values);
    return success();
  }

  /// Whether every trip of the loop lies inside the operand, so that no lane needs a check of k.
  bool takesWholeSteps(const Position &position, scf::ForOp steps, int64_t depth) const {
    Extent size = extentOf(position.whole, -1);
    int64_t trip = pipeline.stages * depth;
    if (!steps)
      return trip == depth && size.multipleOf % trip == 0;
    // The loop may end before the operand does, which its copy has padded.
    std::optional<int64_t> length = getConstantIntValue(steps.getUpperBound());
    bool endsWithTrip = length && *length % trip == 0;
    if (position.indices.back() == steps.getInductionVar())
      return size.multipleOf % trip == 0 && (endsWithTrip || trip == depth);
    return endsWithTrip && size.multipleOf % *length == 0;
  }

  FailureOr<Panel> panelOf(vector::ContractionOp product, unsigned operand, scf::ForOp steps,
                           Int length, int64_t depth) {
    auto read = product->getOperand(operand).getDefiningOp<vector::TransferReadOp>();
    if (!read)
      return product.emitError("the operands must come straight from memory");
    const Position &position = positions[read];
    bool alongK = liesAlongK(product, operand);
    std::optional<View> view;
    if (isComputed(position.whole)) {
      std::string obstacle = obstacleToView(position.whole, operand, depth, pipeline.directLoads);
      if (!alongK || !obstacle.empty())
        return read.emitError(alongK ? obstacle : "the rows of a view must lie along K");
      view = viewAt(position);
    }
    int64_t bytes = bytesOf(read.getType());
    int64_t unit = alongK || pipeline.directLoads ? chunkBytes / bytes : laneSums;
    if (extentOf(position.whole, -1).multipleOf % unit != 0)
      return read.emitError() << "the rows of this operand must be a multiple of " << unit
                              << " elements, as lh-repack makes them";
    if (pipeline.directLoads && !alongK && (bytes > 2 || layout.tile[operand] * bytes % 64 != 0))
      return read.emitError(
          "direct loads across K take elements of 1 or 2 bytes, in a tile that is "
          "a multiple of 64 bytes wide");
    auto left = [&](int64_t dimension) {
      return sizeOf(position.whole, dimension) - startOf(position, dimension).value;
    };
    Int depthLeft = left(alongK ? -1 : -2).with<arith::MinSIOp>(length.roundUp(depth).value);
    return Panel{view ? nullptr : pointerTo(position),
                 pitchOf(position),
                 left(alongK ? -2 : -1),
                 depthLeft,
                 layout.tile[operand],
                 bytes,
                 alongK,
                 alongK && takesWholeSteps(position, steps, depth),
                 view};
  }

  View viewAt(const Position &position) {
    auto sources = llvm::map_to_vector(viewBehind(position.whole).getInputs(),
                                       [&](Value buffer) { return values.lookup(buffer); });
    return {position.whole, sources, startOf(position, -2), startOf(position, -1)};
  }

  static bool liesAlongK(vector::ContractionOp product, unsigned operand) {
    SmallVector<AffineMap> maps = product.getIndexingMapsArray();
    return maps[operand].getResult(0) == maps[2].getResult(operand);
  }

  /// The products share their a. `steps` is null if K is a single step.
  LogicalResult multiply(ArrayRef<vector::ContractionOp> products, scf::ForOp steps) {
    vector::ContractionOp product = products.front();
    Type element = product.getLhsType().getElementType();
    int64_t depth = product.getLhsType().getDimSize(liesAlongK(product, 0));
    int64_t stepBytes = depth * bytesOf(element);
    if (!llvm::is_contained({64, 128, 256}, stepBytes))
      return product.emitError() << "a K step must be 64, 128 or 256 bytes, not " << stepBytes;
    std::optional<Mfma> mfma = Mfma::of(chip, element, stepBytes);
    for (vector::ContractionOp each : products) {
      if (each.getLhs() != product.getLhs() || each.getType() != product.getType())
        return each.emitError("the products of a kernel must share their first operand");
      if (!mfma || each.getRhsType().getElementType() != element ||
          getElementTypeOrSelf(each.getType()) != mfma->sumType())
        return each.emitError() << chip << " has no MFMA for these types";
    }
    if (std::string obstacle = pipeline.obstacle(layout.threads() / waveLanes); !obstacle.empty())
      return product.emitError(obstacle);
    if (steps && failed(enterFirstStep(steps, products, depth)))
      return failure();

    Int length = steps ? emit.number(values.lookup(steps.getUpperBound())) : emit.number(depth);
    FailureOr<Panel> left = panelOf(product, 0, steps, length, depth);
    if (failed(left))
      return failure();
    Product whole{{*left}, mfma.value(), length, depth};
    SmallVector<Value> before, after;
    for (vector::ContractionOp each : products) {
      FailureOr<Panel> right = panelOf(each, 1, steps, length, depth);
      if (failed(right))
        return failure();
      whole.panels.push_back(*right);
      auto carried = dyn_cast<BlockArgument>(each.getAcc());
      before.push_back(steps ? steps.getTiedLoopInit(carried)->get() : each.getAcc());
      after.push_back(steps ? Value(steps.getTiedLoopResult(carried)) : each.getResult());
    }
    FailureOr<SmallVector<Value>> start = flatten(before);
    if (failed(start))
      return failure();
    bind(after, emitMainLoop(emit, whole, layout, pipeline, *start));
    return success();
  }

  //===- Other tiles --------------------------------------------------------------------------===//

  struct Access {
    Value descriptor, offset;
  };

  /// Of an element of a piece. Each square has a descriptor for its rows, which keeps the offsets
  /// within 32 bits.
  Access accessOf(VectorTransferOpInterface transfer, int64_t piece, int64_t element,
                  bool transposed = false) {
    const Position &position = positions[transfer];
    ArrayRef<int64_t> shape = transfer.getVectorType().getShape();
    Value inside = intConstant(b, 1, 1), rowsBelow;
    Int offset = emit.number(0);
    for (int64_t dimension = -std::ssize(shape); dimension < 0; ++dimension) {
      if (shape.end()[dimension] == 1) // it is broadcast
        continue;
      size_t side = (dimension == -1) != transposed;
      Int wave = layout.startOfWave(emit, side), lane = layout.startOfLane(emit, side);
      int64_t square = layout.startOfSquare(piece, side), within = side == 1 ? element : 0;
      if (dimension == -2) {
        rowsBelow = wave + square;
        offset = (lane + within) * pitchOf(position).value;
      } else {
        int64_t bytes = bytesOf(transfer.getVectorType());
        offset = offset + ((wave + lane.value) * bytes).value + (square + within) * bytes;
      }
      if (extentOf(position.whole, dimension).multipleOf % shape.end()[dimension] == 0 &&
          !(dimension == -2 && rowsStartAnywhere))
        continue;
      Int left = sizeOf(position.whole, dimension) - startOf(position, dimension).value;
      inside = b.createOrFold<arith::AndIOp>(
          inside, emit.less(wave + lane.value, left - (square + within)));
    }
    return {emit.descriptor(pointerTo(position, rowsBelow)), emit.offsetIf(inside, offset)};
  }

  /// The elements that one access takes: no edge runs between them.
  int64_t widthOf(VectorTransferOpInterface transfer) {
    return powerOfTwoIn(extentOf(positions[transfer].whole, -1).multipleOf,
                        std::min(laneSums, chunkBytes / bytesOf(transfer.getVectorType())));
  }

  /// LLVM has no 8-bit floats, so all elements cross memory as integers.
  VectorType integersOf(int64_t count, int64_t bytes) {
    return VectorType::get(count, b.getIntegerType(8 * bytes));
  }

  std::optional<Value> ownPiece(Value tile, int64_t index) override {
    auto transposition = tile.getDefiningOp<vector::TransposeOp>();
    auto read =
        (transposition ? transposition.getVector() : tile).getDefiningOp<vector::TransferReadOp>();
    if (!read)
      return std::nullopt;
    bool isColumn = read.getVectorType().getShape().back() == 1;
    int64_t width = transposition || isColumn ? 1 : widthOf(read), bytes = bytesOf(tile.getType());
    SmallVector<Value> elements;
    for (int64_t first = 0; first < laneSums; first += width) {
      Access access = accessOf(read, index, first, transposition != nullptr);
      Value bits = emit.load(emit.bitsType(width * bytes), access.descriptor, access.offset);
      Value integers = emit.bitcast(bits, integersOf(width, bytes));
      for (int64_t i = 0; i < width; ++i)
        elements.push_back(vector::ExtractOp::create(b, integers, i));
    }
    Value piece = vector::FromElementsOp::create(b, integersOf(laneSums, bytes), elements);
    return b.createOrFold<arith::BitcastOp>(pieceTypeOf(cast<VectorType>(tile.getType())), piece);
  }

  LogicalResult store(vector::TransferWriteOp write) {
    // No load can pass a store, so a group's loads are all that take registers at once.
    constexpr int64_t group = 4;
    int64_t count = pieceCount(write.getVectorType());
    for (int64_t first = 0; first < count; first += group) {
      SmallVector<Value> pieces;
      for (int64_t index = first; index < std::min(first + group, count); ++index)
        if (!pieces.emplace_back(pieceOf(write.getVector(), index)))
          return failure();
      for (auto [i, piece] : llvm::enumerate(pieces))
        storePiece(write, first + i, piece);
    }
    return success();
  }

  void storePiece(vector::TransferWriteOp write, int64_t index, Value piece) {
    int64_t width = widthOf(write), bytes = bytesOf(piece.getType());
    Value integers = b.createOrFold<arith::BitcastOp>(integersOf(laneSums, bytes), piece);
    for (int64_t first = 0; first < laneSums; first += width) {
      Value part = b.createOrFold<vector::ExtractStridedSliceOp>(integers, first, width, 1);
      Access access = accessOf(write, index, first);
      emit.store(emit.bitcast(part, emit.bitsType(width * bytes)), access.descriptor,
                 access.offset);
    }
  }

  Emitter emit;
  TileLayout layout;
  Pipeline pipeline;
  StringRef chip;
  DenseMap<Operation *, Position> positions;
  /// A grouped product's tiles start with their group, and not at multiples of their height.
  bool rowsStartAnywhere = false;
};

struct LowerTiles : SimplePass<LowerTiles, affine::AffineDialect, amdgpu::AMDGPUDialect,
                               LLVM::LLVMDialect, ROCDL::ROCDLDialect, scf::SCFDialect> {
  static constexpr auto name = "lh-amd-lower-tiles";
  static constexpr auto summary = "Share tiles out to waves, and multiply by MFMA through LDS";
  Option<std::string> chip{*this, "chip", llvm::cl::desc("gfx942 or gfx950"),
                           llvm::cl::init("gfx942")};
  ListOption<int64_t> waveTile{*this, "sg-tile", llvm::cl::desc("The sums of one wave")};
  Option<int64_t> stages{*this, "stages", llvm::cl::desc("K steps that LDS holds"),
                         llvm::cl::init(2)};
  Option<bool> pingPong{*this, "ping-pong",
                        llvm::cl::desc("Half of the waves multiply while the others move data")};
  Option<bool> directLoads{*this, "direct-loads",
                           llvm::cl::desc("Load from memory straight into LDS")};

  LogicalResult lower(gpu::GPUFuncOp kernel) {
    SmallVector<vector::TransferWriteOp> writes = collect<vector::TransferWriteOp>(kernel);
    auto products = collect<vector::ContractionOp>(kernel);
    auto isApart = [&](Operation *op) { return op->getBlock() != products.front()->getBlock(); };
    if (!launchOf(kernel) || writes.empty() || writes[0].getVectorType().getRank() != 2 ||
        llvm::any_of(products, isApart))
      return kernel.emitError(
          "expected a kernel that is launched, writes a tile, and has at most one K loop");
    ArrayRef<int64_t> tile = writes[0].getVectorType().getShape(), ofWave = *waveTile;
    constexpr int64_t mostThreads = 1024;
    constexpr std::array oneSquare = {squareSide, squareSide};
    if (auto own = kernel->getAttrOfType<DenseI64ArrayAttr>(subgroupTileAttribute))
      ofWave = own.asArrayRef();
    else if (products.empty() && tile[0] * tile[1] <= mostThreads * laneSums)
      ofWave = oneSquare; // it only moves data, and so gains from more waves
    TileLayout layout{{tile[0], tile[1]}, {ofWave[0], ofWave[1]}, !products.empty()};
    auto fits = [&](size_t side) {
      return ofWave[side] % squareSide == 0 && tile[side] % ofWave[side] == 0;
    };
    if (!fits(0) || !fits(1) || layout.threads() > mostThreads)
      return kernel.emitError() << "the tile [" << tile << "] must be 1 to 16 waves of [" << ofWave
                                << "], and those whole squares of 16";
    return KernelLowering(kernel, layout, {stages, pingPong, directLoads}, chip).run();
  }

  LogicalResult run(Operation *root) {
    if (waveTile.size() != 2 || *llvm::min_element(waveTile) < 1)
      return root->emitError("'sg-tile' takes two positive sizes");
    if (chip != "gfx950" && (chip != "gfx942" || directLoads))
      return root->emitError("'chip' takes gfx942 or gfx950, and 'direct-loads' needs gfx950");
    return rewriteEach<gpu::GPUFuncOp>(root, [&](auto kernel) { return lower(kernel); });
  }
};

} // namespace

std::unique_ptr<Pass> createLowerTiles() { return std::make_unique<LowerTiles>(); }

} // namespace lh::amd
