// Packs both operands as words, and makes each step of the K loop a product of their groups.

#include "targets/cpu/Amx.h"
#include "targets/cpu/Groups.h"
#include "targets/cpu/Packer.h"
#include "targets/cpu/Steps.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>

namespace lh::cpu {
namespace {

/// Past the end of K, a word is filled with zeros.
class WordPacker final : public Packer {
public:
  /// `flipped` are the bits of every word to invert.
  WordPacker(vector::ContractionOp product, Nest nest, unsigned side, int64_t lanes, Type narrow,
             uint32_t flipped = 0)
      : Packer(product, nest, side, lanes, IntegerType::get(product.getContext(), wordBits),
               wordBits / narrow.getIntOrFloatBitWidth()),
        narrow(narrow), flipped(flipped) {}

private:
  Value readAt(Value row, Value column, ArrayRef<int64_t> shape) override {
    auto type = VectorType::get(shape, element);
    bool alongK = (side == 0) != transposed;
    Value words =
        alongK
            ? vector::BitCastOp::create(
                  b, type, widen(b, readOperand(row, column, {shape[0], shape[1] * group}), narrow))
            : interleaveRows({&b, row}, column, type);
    return b.createOrFold<arith::XOrIOp>(words,
                                         createScalarOrSplatConstant(b, b.getLoc(), type, flipped));
  }

  Value interleaveRows(Int first, Value column, VectorType type) {
    int64_t bits = wordBits / group;
    bool mayEnd = extentOf(read.getBase(), -2).multipleOf % group != 0;
    Int end{&b, nest.depth.getUpperBound()};
    Value words = zeroOf(b, type);
    for (int64_t i = 0; i < group; ++i) {
      Int row = mayEnd ? (first + i).min(end - 1) : first + i;
      Value part = b.createOrFold<arith::BitcastOp>(
          type.clone(b.getIntegerType(bits)),
          widen(b, readOperand(row, column, type.getShape()), narrow));
      part =
          b.createOrFold<arith::ShLIOp>(arith::ExtUIOp::create(b, type, part),
                                        createScalarOrSplatConstant(b, b.getLoc(), type, i * bits));
      if (mayEnd && i > 0)
        part = arith::SelectOp::create(b, (first + i).below(end.value), part, zeroOf(b, type));
      words = b.createOrFold<arith::OrIOp>(part, words);
    }
    return words;
  }

  Type narrow;
  uint32_t flipped;
};

class Grouper {
public:
  Grouper(vector::ContractionOp product, Nest nest, int64_t lanes, Type narrow)
      : product(product), nest(nest), lanes(lanes), narrow(narrow),
        size(wordBits / narrow.getIntOrFloatBitWidth()), b(product.getLoc(), nest.rows) {}

  void run(bool byAmx) {
    scf::ForOp loop = nest.depth;
    Int zero = indexOf(b, 0),
        steps = (indexOf(b, loop.getUpperBound()) - loop.getLowerBound()).ceilDiv(size);
    // From here on the loop counts words.
    Value step = loop.getInductionVar();
    b.setInsertionPointToStart(loop.getBody());
    Int sinceStart = Int{&b, step} * size;
    step.replaceAllUsesExcept(sinceStart + loop.getLowerBound(), sinceStart.value.getDefiningOp());

    // Of bytes, the instruction takes one operand unsigned. So a gets 128 more.
    bool unsignedA = narrow.isInteger(8) && !byAmx;
    WordPacker packerOfA(product, nest, 0, lanes, narrow, unsignedA ? 0x80808080 : 0),
        packerOfB(product, nest, 1, lanes, narrow);
    vector::TransferReadOp wordsOfA = packerOfA.run(step), wordsOfB = packerOfB.run(step);
    b.setInsertionPoint(product);
    Value a = groupsOf(b, wordsOfA, narrow);
    a = unsignedA ? arith::ExtUIOp::create(b, cast<VectorType>(a.getType()).clone(sumType()), a)
                  : widen(b, a, sumType());
    product.replaceAllUsesWith(multiply(a, wordsOfB, product.getAcc()));
    if (unsignedA)
      startBelowZero(wordsOfB, steps);

    product.erase();
    packerOfA.eraseOld();
    packerOfB.eraseOld();
    loop.setLowerBound(zero);
    loop.setUpperBound(steps);
    loop->setAttr(spanAttribute, b.getI64IntegerAttr(ceilDiv(Nest::spanOf(loop), size)));
    if (byAmx)
      multiplyByAmx(nest, wordsOfA, wordsOfB);
  }

private:
  Type sumType() { return getElementTypeOrSelf(product.getType()); }

  Value multiply(Value a, Value wordsOfB, Value sums) {
    AffineExpr m, n, k;
    bindDims(b.getContext(), m, n, k);
    using enum vector::IteratorType;
    return vector::ContractionOp::create(b, a, widen(b, groupsOf(b, wordsOfB, narrow), sumType()),
                                         sums,
                                         ArrayRef<ArrayRef<AffineExpr>>{{m, k}, {n, k}, {m, n}},
                                         ArrayRef{parallel, parallel, reduction});
  }

  /// Makes up for a's 128: each column starts at -128 times its sum in b. That is found once for
  /// each panel, and kept in its extra row.
  void startBelowZero(vector::TransferReadOp wordsOfB, Value steps) {
    Value panels = wordsOfB.getBase();
    VectorType row = wordsOfB.getVectorType();
    auto placeOf = [&](Value column, Value within) -> Position {
      return {panels,
              {(Int{&b, column} - nest.columns.getLowerBound()) / row.getDimSize(1), within,
               indexConstant(b, 0)}};
    };
    auto readRow = [&](Value column, Value within) {
      Value words = readTile(b, placeOf(column, within), row.getShape());
      markInBounds(words.getDefiningOp<vector::TransferReadOp>());
      return words;
    };

    b.setInsertionPoint(nest.rows);
    Value extraRow = indexConstant(b, cast<MemRefType>(panels.getType()).getDimSize(1) - 1);
    Value column = enterLoop(b, "copy", nest.columns.getLowerBound(), nest.columns.getUpperBound(),
                             row.getDimSize(1), Nest::spanOf(nest.columns))
                       .getInductionVar();
    scf::ForOp sums = enterLoop(b, "copy", indexConstant(b, 0), steps, 1,
                                ceilDiv(Nest::spanOf(nest.depth), size), zeroOf(b, row));
    scf::YieldOp::create(
        b, multiply(createScalarOrSplatConstant(b, b.getLoc(),
                                                VectorType::get({1, size}, sumType()), 128),
                    readRow(column, sums.getInductionVar()), sums.getRegionIterArg(0)));
    b.setInsertionPointAfter(sums);
    markInBounds(writeTile(b, arith::SubIOp::create(b, zeroOf(b, row), sums.getResult(0)),
                           placeOf(column, extraRow)));

    b.setInsertionPoint(nest.depth);
    nest.depth.getInitArgsMutable().assign(vector::BroadcastOp::create(
        b, product.getType(), readRow(nest.columns.getInductionVar(), extraRow)));
  }

  vector::ContractionOp product;
  Nest nest;
  int64_t lanes;
  /// The type of a group's elements, and their number.
  Type narrow;
  int64_t size;
  ImplicitLocOpBuilder b;
};

/// Null if the product has no groups of this size.
Type elementOfGroups(vector::ContractionOp product, int64_t size) {
  Type input = getElementTypeOrSelf(readOf(product.getLhs()).getType()),
       sum = getElementTypeOrSelf(product.getType());
  if (input != getElementTypeOrSelf(readOf(product.getRhs()).getType()))
    return nullptr;
  if (input.isInteger(8) && sum.isInteger(wordBits) && (size == 2 || size == 4))
    return IntegerType::get(product.getContext(), wordBits / size);
  return input.isBF16() && sum.isF32() && size == 2 ? input : nullptr;
}

bool suitsAmx(vector::ContractionOp product, Type narrow, int64_t words) {
  auto fits = [](int64_t side) { return side == amxSide || side == 2 * amxSide; };
  return !narrow.isInteger(16) && !isTransposed(product, 0) && words % amxSide == 0 &&
         llvm::all_of(cast<VectorType>(product.getType()).getShape(), fits);
}

} // namespace

LogicalResult packGroups(vector::ContractionOp product, int64_t size, int64_t lanes, bool byAmx) {
  FailureOr<Nest> nest = Nest::around(product);
  if (failed(nest))
    return failure();
  Type narrow = elementOfGroups(product, size);
  if (!narrow)
    return product.emitError("'size' is 2 or 4 for i8 into i32, and 2 for bf16 into f32");
  int64_t depth = Nest::spanOf(nest->depth);
  Extent k = extentOf(readOf(product.getLhs()).getBase(), isTransposed(product, 0) ? -2 : -1);
  if (lanes < 1 || cast<VectorType>(product.getType()).getDimSize(1) % lanes != 0 ||
      (depth % size != 0 && depth < k.most))
    return product.emitError("'lanes' must divide the tile's columns, and 'size' a step of K");
  if (byAmx && !suitsAmx(product, narrow, ceilDiv(depth, size)))
    return product.emitError("'amx' takes fours of i8 or pairs of bf16, an a along K, steps of a "
                             "multiple of 16 words, and a tile of 16 or 32 each way");
  Grouper(product, *nest, lanes, narrow).run(byAmx);
  return success();
}

} // namespace lh::cpu
