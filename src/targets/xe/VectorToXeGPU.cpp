// Upstream's conversion makes descriptors of slices, and gathers of rows. Here every descriptor
// spans a whole matrix, so that the hardware clips at the true edges.

#include "passes/Tiles.h"
#include "targets/xe/Passes.h"

#include <mlir/Dialect/Utils/StructuredOpsUtils.h>

namespace lh::xe {
namespace {

struct Access {
  Value descriptor;
  SmallVector<OpFoldResult> offsets;
};

/// A matrix out of a memref of any rank: one of a batch, or a vector as a single row.
Value matrixOf(ImplicitLocOpBuilder &b, Position &position) {
  auto type = cast<MemRefType>(position.whole.getType());
  if (type.getRank() == 1) {
    position.indices.insert(position.indices.begin(), indexConstant(b, 0));
    return memref::ExpandShapeOp::create(
        b, ArrayRef<int64_t>{1, type.getDimSize(0)}, position.whole,
        ArrayRef<ReassociationIndices>{{0, 1}},
        ArrayRef<OpFoldResult>{b.getIndexAttr(1), sizesOf(b, position.whole)[0]});
  }
  if (type.getRank() == 2)
    return position.whole;
  size_t outer = type.getRank() - 2;
  SmallVector<OpFoldResult> offsets =
      getAsOpFoldResult(ArrayRef(position.indices).take_front(outer));
  offsets.append(2, b.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(type.getRank(), b.getIndexAttr(1)), sizes = strides;
  for (size_t i : {outer, outer + 1})
    sizes[i] = sizesOf(b, position.whole)[i];
  auto matrix = memref::SubViewOp::inferRankReducedResultType(type.getShape().take_back(2), type,
                                                              offsets, sizes, strides);
  return memref::SubViewOp::create(b, matrix, position.whole, offsets, sizes, strides);
}

FailureOr<Access> describe(ImplicitLocOpBuilder &b, VectorTransferOpInterface transfer) {
  Position position = resolveSlices(b, transfer.getBase(), transfer.getIndices());
  auto type = dyn_cast<MemRefType>(position.whole.getType());
  VectorType tile = transfer.getVectorType();
  if (!type || transfer.getMask() || tile.getRank() < 1 || tile.getRank() > 2 ||
      !transfer.getPermutationMap().isMinorIdentity())
    return transfer->emitError(
        "expected an unmasked transfer of the last two dimensions of a memref");
  SmallVector<int64_t> shape = {tile.getRank() == 2 ? tile.getDimSize(0) : 1,
                                tile.getShape().back()};
  Value matrix = matrixOf(b, position);
  SmallVector<OpFoldResult> sizes = sizesOf(b, matrix);
  Value descriptor =
      xegpu::CreateNdDescOp::create(b, descriptorType(shape, tile.getElementType()), matrix, sizes,
                                    ArrayRef<OpFoldResult>{sizes[1], b.getIndexAttr(1)});
  return Access{descriptor, getAsOpFoldResult(ArrayRef(position.indices).take_back(2))};
}

LogicalResult convertRead(vector::TransferReadOp read) {
  ImplicitLocOpBuilder b(read.getLoc(), read);
  Value padding = read.getPadding();
  if (read.hasOutOfBoundsDim() && !matchPattern(padding, m_Zero()) &&
      !matchPattern(padding, m_AnyZeroFloat()))
    return read.emitError("a block load can pad only with zero");
  FailureOr<Access> access = describe(b, read);
  if (failed(access))
    return failure();
  auto type = cast<xegpu::TensorDescType>(access->descriptor.getType());
  Value tile = xegpu::LoadNdOp::create(b, VectorType::get(type.getShape(), type.getElementType()),
                                       access->descriptor, access->offsets, nullptr, nullptr,
                                       nullptr, nullptr, nullptr, nullptr);
  // A row that is only broadcast can stay 1 x n.
  if (!llvm::all_of(read->getUsers(), llvm::IsaPred<vector::BroadcastOp>))
    tile = b.createOrFold<vector::ShapeCastOp>(read.getVectorType(), tile);
  read.getResult().replaceAllUsesWith(tile);
  read.erase();
  return success();
}

LogicalResult convertWrite(vector::TransferWriteOp write) {
  ImplicitLocOpBuilder b(write.getLoc(), write);
  FailureOr<Access> access = describe(b, write);
  if (failed(access))
    return failure();
  xegpu::StoreNdOp::create(b, write.getVector(), access->descriptor, access->offsets, nullptr,
                           nullptr, nullptr, nullptr);
  write.erase();
  return success();
}

LogicalResult convertContraction(vector::ContractionOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (op.getIteratorTypes().size() != 3 || op.getKind() != vector::CombiningKind::ADD ||
      llvm::any_of(maps, [](AffineMap map) { return map.getNumResults() != 2; }))
    return op.emitError("DPAS computes only a plain product of two matrices");
  // DPAS wants m x k and k x n: `side` is where the operand shares a dimension with the result.
  auto oriented = [&](Value operand, unsigned side) -> Value {
    if (maps[side].getResult(side) == maps[2].getResult(side))
      return operand;
    return vector::TransposeOp::create(b, operand, ArrayRef<int64_t>{1, 0});
  };
  Value a = oriented(op.getLhs(), 0), bTile = oriented(op.getRhs(), 1);
  op.replaceAllUsesWith(
      xegpu::DpasOp::create(b, op.getType(), a, bTile, op.getAcc(), nullptr, nullptr, nullptr)
          .getResult());
  op.erase();
  return success();
}

/// Both operands of such a product are widened without the last multiplication by 256. So its sums
/// get that factor twice, once they are complete.
void magnifySums(vector::ContractionOp product) {
  OpOperand *start = &product.getAccMutable();
  Value sums = product.getResult();
  if (auto carried = dyn_cast<BlockArgument>(product.getAcc())) {
    auto steps = cast<scf::ForOp>(carried.getOwner()->getParentOp());
    start = steps.getTiedLoopInit(carried);
    sums = steps.getTiedLoopResult(carried);
  }
  ImplicitLocOpBuilder b(product.getLoc(), sums.getDefiningOp());
  auto type = cast<VectorType>(sums.getType());
  Value initial = start->get();
  start->set(zeroOf(b, type));
  b.setInsertionPointAfterValue(sums);
  Value factor = arith::ConstantOp::create(b, DenseElementsAttr::get(type, 256.0f * 256));
  auto magnified = arith::MulFOp::create(b, sums, factor);
  sums.replaceAllUsesExcept(matchPattern(initial, m_AnyZeroFloat())
                                ? magnified.getResult()
                                : arith::AddFOp::create(b, magnified, initial).getResult(),
                            magnified);
}

void passFloat8AsBytes(gpu::GPUFuncOp kernel) {
  auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
  auto asBytes = [&](Type type) -> Type {
    Type element = getElementTypeOrSelf(type);
    if (!isa<Float8E4M3FNType, Float8E5M2Type>(element))
      return nullptr;
    return type == element ? Type(b.getI8Type()) : cast<ShapedType>(type).clone(b.getI8Type());
  };
  for (auto product : collect<vector::ContractionOp>(kernel))
    if (Type element = product.getLhsType().getElementType(); asBytes(element)) {
      kernel->setAttr(float8Attribute, TypeAttr::get(element));
      if (isa<Float8E4M3FNType>(element))
        magnifySums(product);
    }
  for (Operation *op : collect<Operation *>(kernel))
    if (Type type = op->getNumResults() == 1 ? asBytes(op->getResult(0).getType()) : nullptr) {
      op->getResult(0).setType(type);
      if (auto padding = dyn_cast<arith::ConstantOp>(op))
        padding.setValueAttr(b.getZeroAttr(type));
    }
  for (Value buffer : kernel.getArguments())
    if (Type type = asBytes(buffer.getType())) {
      auto bytes = UnrealizedConversionCastOp::create(b, type, buffer);
      buffer.replaceAllUsesExcept(bytes.getResult(0), bytes);
    }
}

struct VectorToXeGPU
    : SimplePass<VectorToXeGPU, xegpu::XeGPUDialect, affine::AffineDialect, memref::MemRefDialect> {
  static constexpr auto name = "lh-xe-vector-to-xegpu";
  static constexpr auto summary =
      "Turn tile transfers into block accesses, and contractions into DPAS";

  static LogicalResult run(Operation *root) {
    llvm::for_each(collect<gpu::GPUFuncOp>(root), passFloat8AsBytes);
    return success(succeeded(rewriteEach<vector::TransferReadOp>(root, convertRead)) &&
                   succeeded(rewriteEach<vector::TransferWriteOp>(root, convertWrite)) &&
                   succeeded(rewriteEach<vector::ContractionOp>(root, convertContraction)));
  }
};

} // namespace

std::unique_ptr<Pass> createVectorToXeGPU() { return std::make_unique<VectorToXeGPU>(); }

} // namespace lh::xe
