#include "payload/operands/Codes.h"

#include "payload/operands/Tracer.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/IR/OperationSupport.h>

namespace lh::payload {
namespace {

constexpr int64_t byteValues = 256;

/// A value that is (code ^ flip) - zero, where the code lies `shift` bits up in the byte.
struct Number {
  Value value;
  int64_t shift, flip, zero;
};

/// The numbers among the values that follow from the byte alone, the last first.
SmallVector<Number> numbersIn(const TracedWeight &traced, int64_t bits) {
  Block &block = *Value(traced.byte).getParentBlock();
  DenseMap<Value, SmallVector<Attribute>> tables;
  for (int64_t byte = 0; byte < byteValues; ++byte)
    tables[traced.byte].push_back(IntegerAttr::get(traced.byte.getType(), APInt(8, byte)));
  SmallVector<Number> numbers;
  for (Operation &op : block) {
    if (!llvm::all_of(op.getOperands(), [&](Value operand) { return tables.contains(operand); }))
      continue;
    SmallVector<Attribute> table;
    for (int64_t byte = 0; byte < byteValues; ++byte)
      table.push_back(foldOn(&op, llvm::map_to_vector(op.getOperands(), [&](Value operand) {
        return tables[operand][byte];
      })));
    if (llvm::is_contained(table, Attribute()))
      continue;
    tables[op.getResult(0)] = table;
    if (!isa<FloatType>(op.getResult(0).getType()))
      continue;
    auto valueAt = [&](int64_t byte) { return cast<FloatAttr>(table[byte]).getValueAsDouble(); };
    for (int64_t shift = 0; shift < 8; shift += bits)
      for (int64_t flip : {0, 1 << (bits - 1)}) {
        double zero = double(flip) - valueAt(0);
        auto fits = [&](int64_t byte) {
          return valueAt(byte) == double((byte >> shift) % (1 << bits) ^ flip) - zero;
        };
        if (zero >= 0 && zero <= 1 << bits && zero == std::floor(zero) &&
            llvm::all_of(llvm::seq(byteValues), fits))
          numbers.insert(numbers.begin(), {op.getResult(0), shift, flip, int64_t(zero)});
      }
  }
  return numbers;
}

bool dependsOn(Value value, Value source, Value stop = nullptr) {
  Operation *op = value.getDefiningOp();
  return value == source ||
         (op && value != stop && llvm::any_of(op->getOperands(), [&](Value operand) {
            return dependsOn(operand, source, stop);
          }));
}

Value beforeExtensions(Value value) {
  while (isa_and_nonnull<arith::ExtFOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// Null unless the integer is one of 8 bits, widened.
Operation *widenedByte(Value integer) {
  Operation *op = integer.getDefiningOp();
  return isa_and_nonnull<arith::ExtUIOp, arith::ExtSIOp>(op) &&
                 op->getOperand(0).getType().isInteger(8)
             ? op
             : nullptr;
}

/// A zero point that is subtracted as an integer can as well be subtracted as a float.
void subtractAsFloats(TracedWeight &traced) {
  for (auto real : llvm::to_vector(traced.byte.getParentBlock()->getOps<arith::SIToFPOp>())) {
    auto difference = real.getIn().getDefiningOp<arith::SubIOp>();
    if (!difference || !llvm::all_of(difference->getOperands(), widenedByte) ||
        real.getType().getIntOrFloatBitWidth() < 16)
      continue;
    ImplicitLocOpBuilder b(real.getLoc(), real);
    Value x = arith::SIToFPOp::create(b, real.getType(), difference.getLhs()),
          y = arith::SIToFPOp::create(b, real.getType(), difference.getRhs());
    Value result = arith::SubFOp::create(b, x, y);
    real.replaceAllUsesWith(result);
    if (traced.weight == real)
      traced.weight = result;
  }
}

bool isWholeByte(Value real) {
  Operation *conversion = beforeExtensions(real).getDefiningOp();
  return isa_and_nonnull<arith::SIToFPOp, arith::UIToFPOp>(conversion) &&
         (conversion->getOperand(0).getType().isInteger(8) ||
          (isa<arith::SIToFPOp>(conversion) && widenedByte(conversion->getOperand(0))));
}

/// Builds a function from the ops between some values and its result.
class FunctionBuilder {
public:
  FunctionBuilder(StringRef name, ValueRange arguments)
      : b(arguments.front().getLoc(), arguments.front().getContext()),
        function(func::FuncOp::create(b, name, b.getFunctionType(arguments.getTypes(), {}))) {
    function->setPrivate();
    b.setInsertionPointToStart(function->addEntryBlock());
    copies.map(arguments, function->getArguments());
  }

  Value copyOf(Value value) {
    if (!copies.contains(value)) {
      for (Value operand : value.getDefiningOp()->getOperands())
        copyOf(operand);
      b.clone(*value.getDefiningOp(), copies);
    }
    return copies.lookup(value);
  }

  Value converted(Value value, Type type) {
    if (value.getType() != type && value.getType().getIntOrFloatBitWidth() < 32)
      value = convertScalarToDtype(b, b.getLoc(), value, b.getF32Type(), false);
    return convertScalarToDtype(b, b.getLoc(), value, type, false);
  }

  OwningOpRef<func::FuncOp> finish(Value result) {
    func::ReturnOp::create(b, result);
    function->setType(b.getFunctionType(function->front().getArgumentTypes(), result.getType()));
    return std::move(function);
  }

  ImplicitLocOpBuilder b;
  OwningOpRef<func::FuncOp> function;

private:
  IRMapping copies;
};

struct Functions {
  OwningOpRef<func::FuncOp> weight, scale;
};

/// Takes a last factor out of a weight that is wider than the other operand, and narrows the rest
/// where no digit is lost by that.
Functions functionsOf(const TracedWeight &traced, const Number &number, int64_t bits, Type narrow) {
  Functions functions;
  Value weight = beforeExtensions(traced.weight);
  if (auto product = weight.getDefiningOp<arith::MulFOp>();
      product && weight.getType().isF32() && !traced.parameters.empty()) {
    unsigned side = dependsOn(product.getLhs(), number.value);
    if (!dependsOn(product->getOperand(side), number.value)) {
      FunctionBuilder scale("scale", traced.parameters);
      functions.scale = scale.finish(scale.copyOf(product->getOperand(side)));
      weight = beforeExtensions(product->getOperand(1 - side));
    }
  }

  SmallVector<Value> arguments = {number.value};
  arguments.append(traced.parameters);
  FunctionBuilder builder("weight", arguments);
  auto difference = weight.getDefiningOp<arith::SubFOp>();
  // bf16 has the whole numbers up to 256, and f16 those up to 2048.
  bool isExactDifference = difference && weight.getType().isF32() &&
                           beforeExtensions(difference.getLhs()) == number.value &&
                           !dependsOn(difference.getRhs(), number.value) &&
                           isWholeByte(difference.getRhs()) &&
                           (narrow.isF16() || (narrow.isBF16() && bits == 4 && number.zero == 0));
  if (weight != beforeExtensions(number.value) && !isExactDifference) {
    functions.weight = builder.finish(builder.copyOf(weight));
    return functions;
  }
  Value result = builder.function->getArgument(0);
  result.setType(narrow);
  if (isExactDifference)
    result = arith::SubFOp::create(builder.b, result,
                                   builder.converted(builder.copyOf(difference.getRhs()), narrow));
  functions.weight = builder.finish(result);
  return functions;
}

bool areAlike(func::FuncOp x, func::FuncOp y) {
  if (!x || !y)
    return !x && !y;
  return OperationEquivalence::isEquivalentTo(x, y, OperationEquivalence::IgnoreLocations);
}

/// Targets have these on vectors of any type, whatever the lanes past an edge hold.
bool isPlainArithmetic(func::FuncOp function) {
  return !function || llvm::all_of(function.front().without_terminator(), [](Operation &op) {
    Type type = op.getResult(0).getType();
    auto rounding = dyn_cast<arith::TruncFOp>(op);
    return isa<arith::ConstantOp, arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp,
               arith::NegFOp, arith::ExtFOp, arith::TruncFOp, arith::SIToFPOp, arith::UIToFPOp,
               arith::ExtSIOp, arith::ExtUIOp>(op) &&
           llvm::is_contained({16u, 32u}, type.getIntOrFloatBitWidth()) &&
           !(rounding && rounding.getRoundingmode());
  });
}

} // namespace

std::optional<Decoding> decode(ArrayRef<TracedWeight> weights, Type narrow, ModuleOp module) {
  int64_t bits = 8 / std::ssize(weights);
  SmallVector<Number> numbers;
  SmallVector<Functions> functions;
  for (TracedWeight traced : weights) {
    subtractAsFloats(traced);
    SmallVector<Number> candidates = numbersIn(traced, bits);
    const Number *number = llvm::find_if(candidates, [&](const Number &each) {
      return dependsOn(traced.weight, each.value) &&
             !dependsOn(traced.weight, traced.byte, each.value) &&
             !each.value.getDefiningOp<arith::ExtFOp>();
    });
    if (number == candidates.end())
      return std::nullopt;
    numbers.push_back(*number);
    functions.push_back(functionsOf(traced, *number, bits, narrow));
  }
  const Number &first = numbers.front(), &last = numbers.back();
  auto &[weight, scale] = functions.front();
  if (first.flip != last.flip || first.zero != last.zero ||
      (bits == 4 && first.shift == last.shift) || !isPlainArithmetic(*weight) ||
      !isPlainArithmetic(*scale) || !areAlike(*weight, *functions.back().weight) ||
      !areAlike(*scale, *functions.back().scale))
    return std::nullopt;

  Decoding decoding{{.bits = bits,
                     .isSigned = first.flip != 0,
                     .zero = first.zero,
                     .weight = weight.release(),
                     .scale = scale.release()},
                    first.shift != 0};
  SymbolTable symbols(module);
  for (func::FuncOp function : {decoding.view.weight, decoding.view.scale})
    if (function)
      symbols.insert(function);
  return decoding;
}

} // namespace lh::payload
