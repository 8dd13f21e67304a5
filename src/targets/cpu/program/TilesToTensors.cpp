#include "targets/cpu/program/Program.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/UB/IR/UBOps.h>

namespace lh::cpu {
namespace {

constexpr int64_t largestVector = 1024;

Type asTensor(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? RankedTensorType::get(vector.getShape(), vector.getElementType()) : type;
}

/// Rewrites one op. Casts join the new ops to the old, until all vectors have become tensors.
class Rewriter {
public:
  explicit Rewriter(Operation *op) : op(op), b(op->getLoc(), op) {}

  /// An op that is the same on tensors stays.
  LogicalResult run() {
    Value result;
    if (auto constant = dyn_cast<arith::ConstantOp>(op))
      result = arith::ConstantOp::create(
          b, cast<DenseElementsAttr>(constant.getValue()).reshape(resultType()));
    else if (isa<ub::PoisonOp>(op))
      result = tensor::EmptyOp::create(b, resultType(), ValueRange());
    else if (auto read = dyn_cast<vector::TransferReadOp>(op); read && !read.getMask())
      result = rewriteRead(read);
    else if (auto write = dyn_cast<vector::TransferWriteOp>(op); write && !write.getMask())
      result = rewriteWrite(write);
    else if (auto product = dyn_cast<vector::ContractionOp>(op);
             product && product.getKind() == vector::CombiningKind::ADD &&
             isa<VectorType>(product.getType()))
      result = rewriteContraction(product);
    else if (isa<vector::BroadcastOp, vector::TransposeOp, vector::ShapeCastOp>(op))
      result = generate([&](ValueRange at) { return elementOf(op->getOperand(0), sourceOf(at)); });
    else if (op->hasTrait<OpTrait::Tensorizable>() || isa<scf::SCFDialect>(op->getDialect()))
      return success();
    else
      return op->emitError() << "'" << op->getName() << "' cannot run on whole tiles on the host";
    if (result)
      op->getResult(0).replaceAllUsesWith(castTo(op->getResult(0).getType(), result));
    op->erase();
    return success();
  }

private:
  RankedTensorType resultType() const {
    return cast<RankedTensorType>(asTensor(op->getResult(0).getType()));
  }

  Value castTo(Type type, Value value) {
    return UnrealizedConversionCastOp::create(b, type, value).getResult(0);
  }
  Value tensorOf(Value value) { return castTo(asTensor(value.getType()), value); }

  Value elementOf(Value source, ValueRange at) {
    if (isa<MemRefType>(source.getType()))
      return memref::LoadOp::create(b, source, at);
    return isa<ShapedType>(source.getType()) ? tensor::ExtractOp::create(b, tensorOf(source), at)
                                             : source;
  }

  Value generate(function_ref<Value(ValueRange)> element) {
    auto loop = tensor::GenerateOp::create(b, resultType(), ValueRange());
    OpBuilder::InsertionGuard guard(b);
    size_t rank = resultType().getRank();
    Block *body = b.createBlock(&loop.getBody(), {}, SmallVector<Type>(rank, b.getIndexType()),
                                SmallVector<Location>(rank, b.getLoc()));
    tensor::YieldOp::create(b, element(body->getArguments()));
    return loop;
  }

  /// Of an op that only moves elements.
  SmallVector<Value> sourceOf(ValueRange at) {
    auto source = dyn_cast<VectorType>(op->getOperand(0).getType());
    SmallVector<Value> from(source ? source.getRank() : 0, indexConstant(b, 0));
    if (auto transposition = dyn_cast<vector::TransposeOp>(op)) {
      for (auto [index, dimension] : llvm::zip(at, transposition.getPermutation()))
        from[dimension] = index;
    } else if (isa<vector::BroadcastOp>(op)) {
      for (auto [i, index] : llvm::enumerate(at.take_back(from.size())))
        from[i] = source.getDimSize(i) == 1 ? from[i] : index;
    } else if (!at.empty() && !from.empty()) {
      Value flat = affine::AffineLinearizeIndexOp::create(b, at, resultType().getShape());
      from = affine::AffineDelinearizeIndexOp::create(b, flat, source.getShape()).getResults();
    }
    return from;
  }

  /// Where an element of the vector lies, and whether that is inside the buffer.
  std::pair<SmallVector<Value>, Value> locate(VectorTransferOpInterface transfer, ValueRange at) {
    SmallVector<Value> indices = transfer.getIndices();
    Value inside = intConstant(b, 1, 1);
    for (auto [index, dimension] : llvm::zip(at, transfer.getPermutationMap().getResults())) {
      auto along = dyn_cast<AffineDimExpr>(dimension);
      if (!along)
        continue;
      Value &place = indices[along.getPosition()];
      place = arith::AddIOp::create(b, place, index);
      Value size =
          linalg::createOrFoldDimOp(b, b.getLoc(), transfer.getBase(), along.getPosition());
      inside = arith::AndIOp::create(
          b, inside, arith::CmpIOp::create(b, arith::CmpIPredicate::ult, place, size));
    }
    return {indices, inside};
  }

  /// `otherwise` is null if there is no result.
  Value emitIf(Value condition, Value otherwise, function_ref<Value()> body) {
    auto branch = scf::IfOp::create(b, otherwise ? TypeRange(otherwise) : TypeRange(), condition,
                                    /*withElseRegion=*/otherwise != nullptr);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.thenBlock());
    Value result = body();
    if (!otherwise)
      return nullptr;
    scf::YieldOp::create(b, result);
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, otherwise);
    return branch.getResult(0);
  }

  Value rewriteRead(vector::TransferReadOp read) {
    return generate([&](ValueRange at) {
      auto [indices, inside] = locate(read, at);
      return emitIf(inside, read.getPadding(), [&] { return elementOf(read.getBase(), indices); });
    });
  }

  Value rewriteWrite(vector::TransferWriteOp write) {
    SmallVector<Value> zeros, ends, ones;
    for (int64_t size : write.getVectorType().getShape()) {
      zeros.push_back(indexConstant(b, 0));
      ends.push_back(indexConstant(b, size));
      ones.push_back(indexConstant(b, 1));
    }
    auto body = [&](OpBuilder &inner, Location, ValueRange at, ValueRange carried) {
      OpBuilder::InsertionGuard guard(b);
      b.restoreInsertionPoint(inner.saveInsertionPoint());
      auto [indices, inside] = locate(write, at);
      Value element = elementOf(write.getVector(), at);
      if (!carried.empty())
        return scf::ValueVector{emitIf(inside, carried[0], [&] {
          return tensor::InsertOp::create(b, element, carried[0], indices);
        })};
      emitIf(inside, nullptr, [&] {
        memref::StoreOp::create(b, element, write.getBase(), indices);
        return Value();
      });
      return scf::ValueVector();
    };
    SmallVector<Value> start(write.getNumResults(), write.getBase());
    scf::ValueVector results =
        scf::buildLoopNest(b, b.getLoc(), zeros, ends, ones, start, body).results;
    return results.empty() ? nullptr : results.front();
  }

  Value rewriteContraction(vector::ContractionOp product) {
    auto iterators = llvm::map_to_vector(product.getIteratorTypesArray(), [](auto type) {
      return type == vector::IteratorType::parallel ? utils::IteratorType::parallel
                                                    : utils::IteratorType::reduction;
    });
    auto body = [](OpBuilder &inner, Location place, ValueRange elements) {
      ArithBuilder arithmetic(inner, place);
      auto widened = [&](Value factor) {
        return convertScalarToDtype(inner, place, factor, elements[2].getType(), false);
      };
      Value term = arithmetic.mul(widened(elements[0]), widened(elements[1]));
      linalg::YieldOp::create(inner, place, arithmetic.add(elements[2], term));
    };
    SmallVector<Value> factors = {tensorOf(product.getLhs()), tensorOf(product.getRhs())};
    return linalg::GenericOp::create(b, resultType(), factors, tensorOf(product.getAcc()),
                                     product.getIndexingMapsArray(), iterators, body)
        .getResult(0);
  }

  Operation *op;
  ImplicitLocOpBuilder b;
};

} // namespace

LogicalResult turnTilesIntoTensors(func::FuncOp function) {
  SmallVector<Operation *> ops;
  int64_t largest = 0;
  function.walk([&](Operation *op) {
    for (Type type : llvm::concat<Type>(SmallVector<Type>(op->getOperandTypes()),
                                        SmallVector<Type>(op->getResultTypes())))
      if (auto vector = dyn_cast<VectorType>(type)) {
        largest = std::max(largest, vector.getNumElements());
        if (ops.empty() || ops.back() != op)
          ops.push_back(op);
      }
  });
  if (largest <= largestVector)
    return success();
  if (!llvm::all_of(ops, [](Operation *op) { return succeeded(Rewriter(op).run()); }))
    return failure();

  auto retype = [](Value value) { value.setType(asTensor(value.getType())); };
  function.walk([&](Block *block) { llvm::for_each(block->getArguments(), retype); });
  function.walk([&](Operation *op) { llvm::for_each(op->getResults(), retype); });
  for (auto joint : collect<UnrealizedConversionCastOp>(function))
    if (joint.getOperandTypes() == joint.getResultTypes()) {
      joint.replaceAllUsesWith(joint.getOperands());
      joint.erase();
    }
  return success();
}

} // namespace lh::cpu
