// Upstream's way down from subgroups moves one DPAS operand per load, and has no path for a matrix
// that block access forbids. Here a tile is a grid of pieces, each up to 8 rows of 16 columns with
// a column per lane.

#include "passes/PieceLowering.h"
#include "targets/xe/ViewLoads.h"

namespace lh::xe {
namespace {

struct Pieces {
  explicit Pieces(Type tileType) {
    auto type = cast<VectorType>(tileType);
    height = powerOfTwoIn(type.getDimSize(0), maxDpasRows);
    rows = type.getDimSize(0) / height;
    columns = ceilDiv(type.getDimSize(1), lanes);
    this->type = pieceType(height, type.getElementType());
  }
  int64_t count() const { return rows * columns; }

  int64_t height, rows, columns;
  Type type;
};

xevm::ElemType matrixType(Type type) {
  if (type.isF16())
    return xevm::ElemType::F16;
  if (type.isBF16())
    return xevm::ElemType::BF16;
  if (type.isF32())
    return xevm::ElemType::F32;
  return type.isInteger(8) ? xevm::ElemType::S8 : xevm::ElemType::S32;
}

class KernelLowering : PieceLowering {
public:
  explicit KernelLowering(gpu::GPUFuncOp kernel) : PieceLowering(kernel) {}

  LogicalResult run() {
    DenseI32ArrayAttr blockSize = kernel.getKnownBlockSizeAttr();
    if (!blockSize)
      return kernel.emitError(
          "the kernel's block size is unknown; apply transform.lh.xe.share_tiles first");
    FailureOr<LLVM::LLVMFuncOp> function = lowerKernel();
    if (failed(function))
      return failure();
    function->setCConv(LLVM::CConv::SPIR_KERNEL);
    function->setIntelReqdSubGroupSize(lanes);
    function->setReqdWorkGroupSizeAttr(blockSize);
    return success();
  }

private:
  int64_t pieceCount(VectorType tile) const override { return Pieces(tile).count(); }
  Type pieceTypeOf(VectorType tile) const override { return Pieces(tile).type; }
  int64_t pieceOfRow(VectorType tile, int64_t index) const override {
    return index % Pieces(tile).columns;
  }
  int64_t pieceOfColumn(VectorType tile, int64_t index) const override {
    return index / Pieces(tile).columns;
  }

  std::optional<LogicalResult> lowerOwn(Operation &op) override {
    for (Type type : op.getResultTypes())
      if (auto tile = dyn_cast<VectorType>(type);
          tile &&
          (tile.getRank() != 2 || (tile.getDimSize(1) % lanes != 0 && !isa<xegpu::LoadNdOp>(op))))
        return op.emitError()
               << "a subgroup's tile must be a matrix of a multiple of 16 columns, not " << type;
    if (auto store = dyn_cast<xegpu::StoreNdOp>(op))
      return lowerStore(store);
    if (auto dpas = dyn_cast<xegpu::DpasOp>(op))
      return lowerDpas(dpas);
    if (auto prefetch = dyn_cast<xegpu::PrefetchNdOp>(op))
      return lowerPrefetch(prefetch);
    Value id = idOf(op);
    if (!id)
      return std::nullopt;
    values.map(op.getResult(0), arith::IndexCastUIOp::create(b, b.getIndexType(), id));
    return success();
  }

  Value idOf(Operation &op) {
    if (isa<gpu::SubgroupIdOp>(op))
      return xevm::SubgroupIdOp::create(b, b.getI32Type(), nullptr);
    auto block = dyn_cast<gpu::BlockIdOp>(op);
    if (!block)
      return nullptr;
    if (block.getDimension() == gpu::Dimension::x)
      return xevm::WorkgroupIdXOp::create(b, b.getI32Type(), nullptr);
    if (block.getDimension() == gpu::Dimension::y)
      return xevm::WorkgroupIdYOp::create(b, b.getI32Type(), nullptr);
    return xevm::WorkgroupIdZOp::create(b, b.getI32Type(), nullptr);
  }

  template <typename Access>
  FailureOr<Surface> surfaceOf(Access access) {
    FailureOr<Surface> surface =
        Surface::of(b, access.getTensorDesc(), access.getMixedOffsets(), *this);
    if (failed(surface) || failed(surface->takeHints(access)))
      return failure();
    return surface;
  }

  template <typename Access>
  Surface::Tile tileOf(Access access) {
    return Surface::tileOf(b, access.getTensorDesc(), access.getMixedOffsets(), *this);
  }

  LogicalResult lowerPrefetch(xegpu::PrefetchNdOp prefetch) {
    Value matrix = matrixBehind(prefetch.getTensorDesc());
    // All taps but the first find their pixels in the cache.
    if (Windows::behind(matrix))
      return success();
    std::optional<Quantized> view = Quantized::behind(matrix);
    FailureOr<Surface> surface =
        view ? codesOf(b, *view, tileOf(prefetch), *this) : surfaceOf(prefetch);
    if (succeeded(surface))
      surface->prefetch();
    return surface;
  }

  std::optional<Value> ownPiece(Value tile, int64_t index) override {
    OperandLoad source(tile);
    if (!source.load)
      return std::nullopt;
    Pieces grid(tile.getType());
    FailureOr<Surface> surface = surfaceOf(source.load);
    return failed(surface)
               ? nullptr
               : surface->loadPiece(index / grid.columns * grid.height,
                                    index % grid.columns * lanes, grid.height, source.transposed);
  }

  Value spread(Value value, Type type) override {
    if (value.getType() == type || !value.getType().isBF16())
      return PieceLowering::spread(value, type);
    // SPIR-V has no bf16: it may appear only between casts, which cancel.
    Value bits = b.createOrFold<arith::BitcastOp>(b.getI16Type(), value);
    return b.createOrFold<arith::BitcastOp>(
        type, spread(bits, cast<VectorType>(type).clone(b.getI16Type())));
  }

  LogicalResult lowerStore(xegpu::StoreNdOp store) {
    FailureOr<Surface> surface = surfaceOf(store);
    Pieces grid(store.getValueType());
    for (int64_t index = 0; succeeded(surface) && index < grid.count(); ++index) {
      Value piece = pieceOf(store.getValue(), index);
      if (!piece)
        return failure();
      surface->storePiece(piece, index / grid.columns * grid.height, index % grid.columns * lanes,
                          grid.height);
    }
    return surface;
  }

  /// Each 16 bits of either operand hold two neighbours along K. So a step becomes two in f16, of
  /// the even and of the odd ones, and nothing moves between lanes.
  Surface::Operands widened(const Surface::Operands &steps, Type float8) {
    Surface::Operands wide;
    for (const SmallVector<Value> &step : steps)
      for (bool odd : {false, true}) {
        wide.emplace_back();
        for (Value piece : step)
          wide.back().push_back(widenHalf(piece, odd, float8));
      }
    return wide;
  }

  /// On the bits alone, and on a word of b at once. An e4m3 comes out 256 times too
  /// small, subnormal or not. Only in its NaN, which is all ones, does a carry reach the fifth bit
  /// of the exponent.
  Value widenHalf(Value piece, bool odd, Type float8) {
    Type element = getElementTypeOrSelf(piece);
    auto number = [&](uint64_t value) {
      return spread(arith::ConstantOp::create(
                        b, b.getIntegerAttr(
                               element, APInt(64, value).trunc(element.getIntOrFloatBitWidth()))),
                    piece.getType());
    };
    auto inEachHalf = [&](uint64_t value) { return number(value * 0x10001); };
    Int pairs{&b, piece}, high = odd ? pairs : pairs.with<arith::ShLIOp>(number(8));
    if (isa<Float8E5M2Type>(float8)) // the high byte of an f16
      return odd || element.isInteger(32) ? high.with<arith::AndIOp>(inEachHalf(0xFF00)) : high;
    // A signed shift keeps the sign in its place, but only that of a word's high half.
    Int moved = element.isInteger(16)
                    ? high.with<arith::ShRSIOp>(number(1)).with<arith::AndIOp>(number(0xBF80))
                    : high.with<arith::ShRUIOp>(number(1))
                          .with<arith::AndIOp>(inEachHalf(0x3F80))
                          .with<arith::OrIOp>(high.with<arith::AndIOp>(inEachHalf(0x8000)).value);
    Int carry = (moved + inEachHalf(0x80)).with<arith::AndIOp>(inEachHalf(0x4000));
    return moved.with<arith::OrIOp>(carry.value);
  }

  /// Once for all the products that share it.
  FailureOr<Surface::Operands> loadA(OperandLoad left) {
    if (loadedA.contains(left.load))
      return loadedA[left.load];
    if (std::optional<Windows> windows = Windows::behind(matrixBehind(left.load.getTensorDesc())))
      return loadWindows(b, *windows, tileOf(left.load), *this);
    FailureOr<Surface> matrix = surfaceOf(left.load);
    if (failed(matrix))
      return failure();
    loadedA[left.load] = matrix->loadA(left.transposed);
    return loadedA[left.load];
  }

  FailureOr<Weights> loadB(OperandLoad right, Type type) {
    if (std::optional<Quantized> view =
            Quantized::behind(matrixBehind(right.load.getTensorDesc()))) {
      Surface::Tile tile = tileOf(right.load);
      if (view->weight.getResultTypes()[0] != type || tile.shape[1] * view->bits % 256 != 0)
        return right.load.emitError("expected weights of the type of a, and a K step of a "
                                    "multiple of 32 bytes of codes");
      return loadWeights(b, *view, type, tile, *this);
    }
    FailureOr<Surface> matrix = surfaceOf(right.load);
    if (failed(matrix))
      return failure();
    return Weights{matrix->loadB(right.transposed)};
  }

  LogicalResult lowerDpas(xegpu::DpasOp dpas) {
    Type input = dpas.getLhsType().getElementType(), sum = dpas.getResultType().getElementType();
    auto float8 = sum.isF32() ? kernel->getAttrOfType<TypeAttr>(float8Attribute) : nullptr;
    bool known = input.isInteger(8) ? sum.isInteger(32) || float8
                                    : (input.isF16() || input.isBF16()) && sum.isF32();
    if (!known || dpas.getRhsType().getElementType() != input)
      return dpas.emitError("DPAS takes f16 or bf16 to f32, or i8 to i32");
    int64_t depth = dpasDepthBytes * 8 / input.getIntOrFloatBitWidth();
    OperandLoad left(dpas.getLhs()), right(dpas.getRhs());
    if (!left.load || !right.load || dpas.getLhsType().getDimSize(1) % depth != 0)
      return dpas.emitError() << "the operands must come from loads, a multiple of " << depth
                              << " deep";
    FailureOr<Surface::Operands> rows = loadA(left);
    FailureOr<Weights> weights = loadB(right, input);
    if (failed(rows) || failed(weights))
      return failure();
    Surface::Operands as = *rows, bs = weights->operands;
    if (float8) {
      as = widened(as, float8.getValue());
      bs = widened(bs, float8.getValue());
      input = b.getF16Type();
      depth /= 2;
    }

    Pieces grid(dpas.getType());
    SmallVector<Value> sums(grid.count(), zeroOf(b, grid.type));
    for (int64_t index = 0; dpas.getAcc() && index < grid.count(); ++index) {
      sums[index] = pieceOf(dpas.getAcc(), index);
      if (!sums[index])
        return failure();
    }
    auto shape = b.getAttr<xevm::MMAShapeAttr>(grid.height, lanes, depth);
    auto types = b.getAttr<xevm::MMATypesAttr>(matrixType(sum), matrixType(input),
                                               matrixType(input), matrixType(sum));
    auto sumType = VectorType::get(grid.height, sum),
         aType = VectorType::get(grid.height, b.getI16Type());
    auto multiply = [&](size_t step, int64_t row, int64_t column, Value &piece) {
      piece = xevm::MMAOp::create(b, sumType, spread(as[step][row], aType), bs[step][column],
                                  spread(piece, sumType), shape, types);
      if (grid.height == 1)
        piece = vector::ExtractOp::create(b, piece, 0);
    };
    // Neighbours in this order share b, which the hardware then reads once for the run.
    for (size_t step = 0; step < as.size() && weights->scales.empty(); ++step)
      for (int64_t column = 0; column < grid.columns; ++column)
        for (int64_t row = 0; row < grid.rows; ++row)
          multiply(step, row, column, sums[row * grid.columns + column]);
    // A column at a time, so that few partial sums take registers.
    for (auto [run, scales] : llvm::enumerate(weights->scales))
      for (int64_t column = 0; column < grid.columns; ++column) {
        SmallVector<Value> partial(grid.rows, zeroOf(b, grid.type));
        for (int64_t step = 0; step < weights->stepsInRun; ++step)
          for (int64_t row = 0; row < grid.rows; ++row)
            multiply(run * weights->stepsInRun + step, row, column, partial[row]);
        for (int64_t row = 0; row < grid.rows; ++row) {
          Value &piece = sums[row * grid.columns + column];
          piece = LLVM::FMAOp::create(b, partial[row], spread(scales[column], grid.type), piece);
        }
      }
    bind(dpas.getResult(), sums);
    return success();
  }

  DenseMap<Operation *, Surface::Operands> loadedA;
};

struct LowerToLanes : SimplePass<LowerToLanes, xevm::XeVMDialect, LLVM::LLVMDialect,
                                 memref::MemRefDialect, scf::SCFDialect, vector::VectorDialect> {
  static constexpr auto name = "lh-xe-lower-to-lanes";
  static constexpr auto summary =
      "Lower subgroup-level XeGPU to lane-level XeVM, on plain pointers";

  static LogicalResult run(Operation *root) {
    return rewriteEach<gpu::GPUFuncOp>(root,
                                       [](auto kernel) { return KernelLowering(kernel).run(); });
  }
};

} // namespace

std::unique_ptr<Pass> createLowerToLanes() { return std::make_unique<LowerToLanes>(); }

} // namespace lh::xe
