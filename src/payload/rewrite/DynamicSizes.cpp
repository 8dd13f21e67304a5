#include "payload/rewrite/DynamicSizes.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>

namespace lh::payload {

using Groups = SmallVector<ReassociationIndices>;

/// The sizes of `fine` that make up each of `coarse`, if it is that simple.
static std::optional<Groups> groupsOf(ArrayRef<Shapes::Size> fine, ArrayRef<Shapes::Size> coarse,
                                      const Shapes &shapes) {
  Groups groups;
  size_t first = 0;
  for (Shapes::Size size : coarse) {
    size_t end = groups.size() + 1 == coarse.size() ? fine.size() : first + 1;
    while (end <= fine.size() && shapes.product(fine.slice(first, end - first)) != size)
      ++end;
    if (end > fine.size() || end == first)
      return std::nullopt;
    groups.push_back(llvm::to_vector<2>(llvm::seq<int64_t>(int64_t(first), int64_t(end))));
    first = end;
  }
  return groups;
}

static void spellOut(tensor::ReshapeOp op, ValueRange wanted, Shapes &shapes) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Shapes::Size> from = shapes.shape(op.getSource()), to = shapes.shape(op);
  if (from.empty() || to.empty())
    return;
  auto collapsed = [&](const Groups &groups) -> Value {
    return tensor::CollapseShapeOp::create(b, op.getSource(), groups);
  };
  auto expanded = [&](Value source, const Groups &groups) -> Value {
    SmallVector<OpFoldResult> sizes;
    for (auto [size, value] : llvm::zip(to, wanted))
      if (ShapedType::isDynamic(Shapes::inType(size)))
        sizes.push_back(getValueOrCreateCastToIndexLike(b, b.getLoc(), b.getIndexType(), value));
      else
        sizes.push_back(b.getIndexAttr(Shapes::inType(size)));
    RankedTensorType type = op.getType().clone(llvm::map_to_vector(to, Shapes::inType));
    source = b.createOrFold<tensor::CastOp>(
        tensor::CollapseShapeOp::inferCollapsedType(type, groups), source);
    return tensor::ExpandShapeOp::create(b, type, source, groups, sizes);
  };
  auto whole = [](size_t rank) { return Groups{llvm::to_vector<2>(llvm::seq(int64_t(rank)))}; };

  Value result;
  if (std::optional<Groups> finer = groupsOf(to, from, shapes))
    result = expanded(op.getSource(), *finer);
  else if (std::optional<Groups> coarser = groupsOf(from, to, shapes))
    result = collapsed(*coarser);
  else
    result = expanded(collapsed(whole(from.size())), whole(to.size()));
  op.replaceAllUsesWith(b.createOrFold<tensor::CastOp>(op.getType(), result));
}

SmallVector<BroadcastTest> broadcastTestsOf(linalg::GenericOp op) {
  auto isSize = [](Value value) {
    return value.getDefiningOp<tensor::DimOp>() ||
           llvm::any_of(value.getUsers(), llvm::IsaPred<tensor::EmptyOp>);
  };
  SmallVector<BroadcastTest> tests;
  for (arith::SelectOp choice : op.getBody()->getOps<arith::SelectOp>()) {
    auto test = choice.getCondition().getDefiningOp<arith::CmpIOp>();
    auto index = choice.getFalseValue().getDefiningOp<linalg::IndexOp>();
    if (test && index && test.getPredicate() == arith::CmpIPredicate::eq &&
        isOneInteger(test.getRhs()) && isZeroInteger(choice.getTrueValue()) &&
        isSize(test.getLhs()))
      tests.push_back({choice, test.getLhs(), index});
  }
  return tests;
}

void simplifyDynamicViews(func::FuncOp function, Shapes &shapes) {
  for (linalg::GenericOp op : function.getOps<linalg::GenericOp>())
    for (BroadcastTest test : broadcastTestsOf(op))
      if (shapes.integer(test.size) == shapes.loops(op)[test.index.getDim()])
        test.choice.replaceAllUsesWith(test.index.getResult());
  SmallVector<tensor::ReshapeOp> reshapes(function.getOps<tensor::ReshapeOp>());
  for (tensor::ReshapeOp op : reshapes)
    if (auto shape = op.getShape().getDefiningOp<tensor::FromElementsOp>();
        shape && isa<RankedTensorType>(op.getSource().getType()))
      spellOut(op, shape.getElements(), shapes);
  for (tensor::ReshapeOp op : reshapes)
    if (op.use_empty())
      op.erase();
  shapes.forget();
}

} // namespace lh::payload
