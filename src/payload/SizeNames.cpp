#include "payload/SizeNames.h"

#include "payload/RootOp.h"
#include "payload/rewrite/DynamicSizes.h"
#include "workload/Matmul.h"

#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>

namespace lh::payload {
namespace {

using Size = Shapes::Size;

class SizeNamer {
public:
  SizeNamer(func::FuncOp function, Shapes &shapes) : function(function), shapes(shapes) {}

  void declareArguments(const std::vector<std::vector<std::string>> &formulas) {
    for (BlockArgument argument : function.getArguments()) {
      SmallVector<Size> &sizes = shapes.arguments.emplace_back();
      auto type = dyn_cast<ShapedType>(argument.getType());
      if (type && !type.hasRank())
        refuse(argument.getLoc(),
               "an argument has no rank; give it a shape, with ? for dynamic sizes");
      for (auto [i, size] : llvm::enumerate(type ? type.getShape() : ArrayRef<int64_t>())) {
        if (!ShapedType::isDynamic(size))
          sizes.push_back(shapes.number(size));
        else if (!formulas.empty() && !formulas[argument.getArgNumber()][i].empty())
          sizes.push_back(shapes.symbol(formulas[argument.getArgNumber()][i]));
        else
          sizes.push_back(open.emplace_back(shapes.symbol(cat('?', open.size()))));
      }
    }
  }

  void findEqualSizes() {
    // An exporter that computes shapes also allows for broadcasts that its own symbols rule out.
    bool computesShapes =
        llvm::any_of(function.getOps<tensor::ReshapeOp>(), [](tensor::ReshapeOp op) {
          return op.getShape().getDefiningOp<tensor::FromElementsOp>() &&
                 !op.getType().hasStaticShape();
        });
    for (Operation &op : function.front()) {
      if (open.empty())
        return;
      if (auto generic = dyn_cast<linalg::GenericOp>(op); generic && computesShapes)
        for (BroadcastTest test : broadcastTestsOf(generic))
          equate(shapes.loops(generic)[test.index.getDim()], shapes.integer(test.size));
      if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
        for (OpOperand &operand : op.getOpOperands())
          for (auto [i, index] :
               llvm::enumerate(structured.getMatchingIndexingMap(&operand).getResults()))
            if (auto loop = dyn_cast<AffineDimExpr>(index))
              equate(shapes.loops(structured)[loop.getPosition()],
                     shapes.dimension(operand.get(), i));
      } else if (OpTrait::hasElementwiseMappableTraits(&op) || isa<linalg::SoftmaxOp>(op)) {
        for (Value operand : op.getOperands())
          for (auto [x, y] :
               llvm::zip(shapes.shape(op.getOperands().back()), shapes.shape(operand)))
            equate(x, y);
      } else if (auto concat = dyn_cast<tensor::ConcatOp>(op)) {
        for (Value piece : concat.getInputs())
          for (int64_t i = 0; i < concat.getRank(); ++i)
            if (i != int64_t(concat.getDim()))
              equate(shapes.dimension(op.getOperand(0), i), shapes.dimension(piece, i));
      } else if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
        auto compare = assertion.getArg().getDefiningOp<arith::CmpIOp>();
        if (compare && compare.getPredicate() == arith::CmpIPredicate::eq &&
            compare.getLhs().getType().isIndex())
          equate(shapes.integer(compare.getLhs()), shapes.integer(compare.getRhs()));
      }
    }
  }

  /// The first open size of each group of loops takes all that is dynamic in it.
  void nameByProduct(linalg::LinalgOp root) {
    std::map<std::string, SmallVector<unsigned>> groups = loopsBySize(root);
    // A transposed result is the product of the transposed operands, the other way round.
    AffineMap result = root.getIndexingMapsArray().back();
    auto positionOf = [&](const char *size) {
      return *result.getResultPosition(getAffineDimExpr(groups[size].front(), root.getContext()));
    };
    if (!groups["m"].empty() && !groups["n"].empty() && positionOf("m") > positionOf("n"))
      std::swap(groups["m"], groups["n"]);

    for (const std::string &name : sizeNames()) {
      SmallVector<Size> trips = shapes.loops(root);
      Size whole = shapes.product(
          llvm::map_to_vector(groups[name], [&](unsigned loop) { return trips[loop]; }));
      auto *first = llvm::find_if(open, [&](Size size) { return contains(whole, size); });
      if (first == open.end())
        continue;
      Size size = *first, rest = whole.replace(size, shapes.number(1));
      if (whole.replace(size, shapes.number(0)) != shapes.number(0))
        continue;
      units[name] = rest.getLargestKnownDivisor();
      settle(size, shapes.symbol(name).floorDiv(rest));
    }
  }

  std::map<std::string, int64_t> nameTheRest() {
    for (int number = 0; !open.empty(); ++number) {
      units[cat("dim", number)] = 1;
      settle(open.front(), shapes.symbol(cat("dim", number)));
    }
    return units;
  }

private:
  static bool contains(Size whole, Size symbol) {
    return whole.isFunctionOfSymbol(cast<AffineSymbolExpr>(symbol).getPosition());
  }

  void settle(Size symbol, Size value) {
    for (SmallVector<Size> &sizes : shapes.arguments)
      for (Size &size : sizes)
        size = size.replace(symbol, value);
    llvm::erase(open, symbol);
    shapes.forget();
  }

  /// Solves for the latest open size of which one side is a multiple.
  void equate(Size x, Size y) {
    for (Size symbol : llvm::to_vector(llvm::reverse(open)))
      for (auto [side, other] : {std::pair{x, y}, {y, x}}) {
        int64_t factor = side.getLargestKnownDivisor();
        // A formula that hides an open size would outlive that size's name.
        if (side == symbol * factor && !contains(other, symbol) && !hidesOpenSize(other)) {
          settle(symbol, other.floorDiv(factor));
          return;
        }
      }
  }

  bool hidesOpenSize(Size size) const {
    for (Size symbol : open)
      size = size.replace(symbol, shapes.number(1));
    return shapes.formula(size).find('?') != std::string::npos;
  }

  func::FuncOp function;
  Shapes &shapes;
  SmallVector<Size> open;
  std::map<std::string, int64_t> units;
};

} // namespace

std::map<std::string, int64_t> nameSizes(func::FuncOp function, linalg::LinalgOp root,
                                         const std::vector<std::vector<std::string>> &formulas,
                                         Shapes &shapes) {
  SizeNamer namer(function, shapes);
  namer.declareArguments(formulas);
  namer.findEqualSizes();
  if (root && root->getParentOp() == function)
    namer.nameByProduct(root);
  return namer.nameTheRest();
}

} // namespace lh::payload
