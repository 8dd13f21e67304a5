// The search starts at each sum of products, and goes back from there. So the loops here are
// numbered as in the product with the values, and those of a head's columns come after them.

#include "payload/attention/ScoreBlock.h"
#include "payload/attention/Softmax.h"
#include "payload/rewrite/Product.h"
#include "payload/rewrite/Rewrites.h"

#include <mlir/Dialect/Math/IR/Math.h>

namespace lh::payload {
namespace {

bool endsWith(const Position &position, ArrayRef<int> last) {
  Position longer = llvm::filter_to_vector(position, [](int loop) { return loop != noLoop; });
  return longer.size() >= last.size() && ArrayRef(longer).take_back(last.size()) == last;
}

bool hasEachOnce(const Position &position, ArrayRef<int> loops) {
  return llvm::all_of(loops, [&](int loop) { return llvm::count(position, loop) == 1; });
}

/// A factor of a product: a stored element, times a constant.
struct Factor {
  /// Nothing unless a tensor of floats holds it.
  static std::optional<Factor> of(const Term *term, bool mayBeScaled) {
    term = term->withoutWidening();
    const Term *scaled = term->withoutCasts();
    if (mayBeScaled && scaled->is<arith::MulFOp, arith::DivFOp>()) {
      double constant = scaled->operands[1]->constant().value_or(0);
      std::optional<Factor> plain = of(scaled->operands[0], true);
      // It may also be the end of a product, whose sums are wider than what it stores.
      if (std::isnormal(constant) && plain && plain->bits() <= term->type.getIntOrFloatBitWidth()) {
        plain->scale *= scaled->is<arith::MulFOp>() ? constant : 1 / constant;
        return plain;
      }
    }
    if (!term->stored || !isa<FloatType>(term->type))
      return std::nullopt;
    return Factor{*term->stored};
  }

  Type type() const { return getElementTypeOrSelf(element.tensor); }
  unsigned bits() const { return type().getIntOrFloatBitWidth(); }

  Element element;
  double scale = 1;
};

struct ScoreProduct {
  const Term *term;
  Operation *op;
  Factor queries, keys;
  /// The columns of a head, in the order that the keys have them.
  Position head;
  Shapes::Size headSize;
};

/// The two factors of an f32 sum of products that starts from zero.
std::optional<std::array<const Term *, 2>> factorsOf(const Term *sum, ArrayRef<int> over,
                                                     Terms &terms) {
  std::optional<Reduction> reduction = terms.reductionOf(sum, over);
  if (!reduction || !isa<arith::AddFOp>(reduction->combiner) || reduction->start != 0 ||
      !sum->type.isF32() || !reduction->term->withoutCasts()->is<arith::MulFOp>())
    return std::nullopt;
  ArrayRef<const Term *> factors = reduction->term->withoutCasts()->operands;
  return std::array{factors[0], factors[1]};
}

/// Whether it only moves elements, and perhaps rounds them to a type that the kernels store.
bool onlyMovesAndRounds(GenericOp op) {
  auto isPlainCast = [](Operation &scalar) {
    auto rounding = dyn_cast<arith::TruncFOp>(scalar);
    return isa<arith::ExtFOp>(scalar) || (rounding && !rounding.getRoundingmode());
  };
  return op.getNumDpsInputs() == 1 && op.getNumResults() == 1 &&
         llvm::all_of(op.getIndexingMapsArray(),
                      [](AffineMap map) { return map.isPermutation(); }) &&
         llvm::all_of(op.getBody()->without_terminator(), isPlainCast) &&
         isa<Float32Type, Float16Type, BFloat16Type>(getElementTypeOrSelf(op.getResult(0)));
}

class Finder {
public:
  Finder(GenericOp last, Shapes &shapes)
      : last(last), shapes(shapes), terms(shapes), sizes(shapes.loops(last)),
        b(last.getLoc(), last) {}

  std::optional<Attention> replace(size_t number) {
    key = static_cast<int>(reducedLoopsOf(last).front());
    Element out{last.getResult(0)};
    for (unsigned loop : loopsOf(last.getIndexingMapsArray().back()))
      out.position.push_back(sizes[loop] == shapes.number(1) ? noLoop : static_cast<int>(loop));
    auto factors = factorsOf(terms.at(out.tensor, out.position), key, terms);
    for (int side = 0; factors && side < 2; ++side) {
      std::optional<Softmax> softmax = Softmax::match((*factors)[side], key, terms);
      std::optional<Factor> values = Factor::of((*factors)[1 - side], /*mayBeScaled=*/false);
      std::optional<ScoreProduct> product = softmax ? findProduct(softmax->score) : std::nullopt;
      if (values && softmax && product && isReadOnlyHere(product->op))
        return replace(*softmax, *product, *values, out, number);
    }
    return std::nullopt;
  }

private:
  std::optional<ScoreProduct> asProduct(const Term *term) {
    auto op = term->stored ? term->stored->tensor.getDefiningOp<GenericOp>() : nullptr;
    if (!op || isElementwise(op))
      return std::nullopt;
    Position over;
    Shapes::Size headSize = shapes.number(1);
    for (unsigned loop : reducedLoopsOf(op)) {
      over.push_back(static_cast<int>(sizes.size() + over.size()));
      headSize = headSize * shapes.loops(op)[loop];
    }
    auto factors = factorsOf(term, over, terms);
    if (!factors)
      return std::nullopt;
    bool keysFirst = (*factors)[0]->loops.contains(key);
    std::optional<Factor> queries = Factor::of((*factors)[keysFirst], /*mayBeScaled=*/true),
                          keys = Factor::of((*factors)[!keysFirst], /*mayBeScaled=*/true);
    if (!queries || !keys || llvm::is_contained(queries->element.position, key) ||
        !hasEachOnce(keys->element.position, key) || !hasEachOnce(keys->element.position, over) ||
        !hasEachOnce(queries->element.position, over))
      return std::nullopt;
    Position head = llvm::filter_to_vector(
        keys->element.position, [&](int loop) { return llvm::is_contained(over, loop); });
    return ScoreProduct{term, op, *queries, *keys, head, headSize};
  }

  /// Where a bias is a product too, the keys are the factor that most queries share.
  std::optional<ScoreProduct> findProduct(const Term *score) {
    std::optional<ScoreProduct> best;
    SetVector<const Term *> parts;
    parts.insert(score);
    for (size_t i = 0; i < parts.size(); ++i) {
      const Term *part = parts[i];
      parts.insert_range(part->operands);
      std::optional<ScoreProduct> product = asProduct(part);
      if (product &&
          (!best || product->keys.element.position.size() < best->keys.element.position.size()))
        best = product;
    }
    return best;
  }

  /// Scores or weights that something else needs have to reach memory anyway.
  bool isReadOnlyHere(Operation *product) {
    SetVector<Operation *> later;
    later.insert(product);
    for (size_t i = 0; i < later.size(); ++i) {
      Operation *op = later[i];
      if (!terms.hasVisited(op))
        return false;
      if (op != last)
        for (Value result : op->getResults())
          later.insert_range(readersOf(result));
    }
    places = llvm::map_to_vector(later, [](Operation *op) { return op->getLoc(); });
    return true;
  }

  /// The kernels multiply one type. All floats of 8 bits are exact in f16.
  Type commonType(ArrayRef<Factor> factors) {
    SetVector<Type> types;
    for (const Factor &factor : factors)
      types.insert(factor.bits() == 8 ? b.getF16Type() : factor.type());
    return types.size() == 1 ? types.front() : b.getF32Type();
  }

  /// The element itself, or that of a copy which has `type` and ends in the loops `ending`.
  Element arranged(const Element &element, ArrayRef<int> ending, Type type) {
    if (endsWith(element.position, ending) && getElementTypeOrSelf(element.tensor) == type)
      return element;
    SmallVector<int64_t> order;
    for (auto [dimension, loop] : llvm::enumerate(element.position))
      if (!llvm::is_contained(ending, loop))
        order.push_back(static_cast<int64_t>(dimension));
    for (int loop : ending)
      order.push_back(llvm::find(element.position, loop) - element.position.begin());
    return {createCopy(b, element.tensor, order, type),
            llvm::map_to_vector(order, [&](int64_t i) { return element.position[i]; })};
  }

  /// The kernel itself rounds the result, and stores its heads in the order that is wanted.
  Element afterCopies(Element out, ArrayRef<int> columns) {
    while (true) {
      SmallVector<Operation *> readers = readersOf(out.tensor);
      auto copy = readers.size() == 1 ? dyn_cast<GenericOp>(readers.front()) : nullptr;
      if (!copy || !onlyMovesAndRounds(copy) || copy.getInputs()[0] != out.tensor)
        return out;
      Position loops(out.position.size()), position;
      for (auto [own, loop] : llvm::zip(loopsOf(copy.getIndexingMapsArray()[0]), out.position))
        loops[own] = loop;
      for (unsigned own : loopsOf(copy.getIndexingMapsArray()[1]))
        position.push_back(loops[own]);
      if (!endsWith(position, columns) || terms.at(copy.getResult(0), position)->withoutCasts() !=
                                              terms.at(out.tensor, out.position)->withoutCasts())
        return out;
      places.push_back(copy.getLoc());
      out = {copy.getResult(0), position};
    }
  }

  std::optional<Attention> replace(const Softmax &softmax, const ScoreProduct &product,
                                   const Factor &values, Element out, size_t number) {
    Position outer, columns;
    for (int loop : out.position)
      if (loop != noLoop)
        (softmax.score->loops.contains(loop) ? outer : columns).push_back(loop);
    auto sizeOf = [&](int loop) { return sizes[loop]; };
    Attention attention{llvm::map_to_vector(outer, sizeOf), Shapes::inType(product.headSize),
                        Shapes::inType(shapes.product(llvm::map_to_vector(columns, sizeOf)))};
    outer.push_back(key);
    attention.sizes.push_back(sizes[key]);
    attention.zeroIfHidden = softmax.zeroIfHidden;
    Type type = commonType({product.queries, product.keys, values});
    if (attention.headSize < 2 || attention.valueSize < 2 || type.isF64() ||
        llvm::is_contained(attention.sizes, shapes.number(0)) ||
        !hasEachOnce(values.element.position, key) ||
        !hasEachOnce(values.element.position, columns))
      return std::nullopt;

    // Hopper reads a head of keys in steps of 16 columns, and must find no other head there.
    Position ofKeys = product.head;
    if (attention.headSize % 16 != 0)
      ofKeys.insert(ofKeys.begin(), key);
    out = afterCopies(out, columns);
    b.setInsertionPoint(out.tensor.getDefiningOp());
    b.setLoc(b.getFusedLoc(places));
    Type stored = getElementTypeOrSelf(out.tensor);
    Value whole = out.tensor.getDefiningOp<GenericOp>().getOutputs()[0];
    Value empty = tensor::EmptyOp::create(b, tensor::getMixedSizes(b, b.getLoc(), whole), stored);
    SmallVector<Element> operands = {arranged({empty, out.position}, columns, stored),
                                     arranged(product.queries.element, product.head, type),
                                     arranged(product.keys.element, ofKeys, type),
                                     arranged(values.element, columns, type)};
    if (auto copy = operands[0].tensor.getDefiningOp<GenericOp>())
      operands[0].tensor = copy.getOutputs()[0];
    operands.append(buildScore(attention, softmax.score, product.term,
                               product.queries.scale * product.keys.scale, outer, b.getLoc()));

    for (const Element &operand : operands) {
      Position &position = attention.positions.emplace_back();
      for (int loop : operand.position)
        if (loop == columns.front() || loop == product.head.front())
          position.push_back(attention.columnLoop());
        else if (llvm::is_contained(outer, loop))
          position.push_back(static_cast<int>(llvm::find(outer, loop) - outer.begin()));
    }
    auto standIn = UnrealizedConversionCastOp::create(
        b, operands[0].tensor.getType(),
        llvm::map_to_vector(operands, [](const Element &operand) { return operand.tensor; }));
    standIn->setAttr(attentionNumber, b.getIndexAttr(static_cast<int64_t>(number)));
    Element result{standIn.getResult(0), operands[0].position};
    if (result.position != out.position)
      result.tensor = createCopy(b, result.tensor, orderOf(out.position, result.position), stored);
    out.tensor.replaceAllUsesWith(
        b.createOrFold<tensor::CastOp>(out.tensor.getType(), result.tensor));
    return attention;
  }

  /// Where each of `wanted` is in `given`.
  static SmallVector<int64_t> orderOf(const Position &wanted, Position given) {
    constexpr int taken = -2;
    SmallVector<int64_t> order;
    for (int loop : wanted) {
      order.push_back(llvm::find(given, loop) - given.begin());
      given[order.back()] = taken;
    }
    return order;
  }

  GenericOp last;
  Shapes &shapes;
  Terms terms;
  SmallVector<Shapes::Size> sizes;
  ImplicitLocOpBuilder b;
  int key = 0;
  /// Of the ops that the kernel computes.
  SmallVector<Location> places;
};

} // namespace

bool mayHaveAttention(func::FuncOp function) {
  int products = 0, maxima = 0;
  for (GenericOp op : function.getOps<GenericOp>())
    if (!isElementwise(op)) {
      products += llvm::any_of(*op.getBody(), llvm::IsaPred<arith::MulFOp>);
      maxima += llvm::any_of(*op.getBody(), llvm::IsaPred<arith::MaximumFOp, arith::MaxNumFOp>);
    }
  return products >= 2 && maxima >= 1 && !collect<math::ExpOp>(function).empty();
}

std::vector<Attention> findAttention(func::FuncOp function, Shapes &shapes) {
  moveReshapes(function);
  shapes.forget();
  std::vector<Attention> found;
  for (GenericOp op : llvm::to_vector(function.getOps<GenericOp>()))
    if (op.getNumResults() == 1 && reducedLoopsOf(op).size() == 1)
      if (std::optional<Attention> attention = Finder(op, shapes).replace(found.size()))
        found.push_back(*attention);
  return found;
}

} // namespace lh::payload
