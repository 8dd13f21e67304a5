#include "passes/views/Views.h"

#include "passes/Dialect.h"

#include <numeric>

namespace lh {

static UnrealizedConversionCastOp castWith(Value matrix, StringRef attribute) {
  auto view = matrix.getDefiningOp<UnrealizedConversionCastOp>();
  return view && view->hasAttr(attribute) ? view : nullptr;
}

static Value createCast(ImplicitLocOpBuilder &b, Type type, ValueRange sources, StringRef name,
                        Attribute value) {
  auto view = UnrealizedConversionCastOp::create(b, type, sources);
  view->setAttr(name, value);
  return view.getResult(0);
}

UnrealizedConversionCastOp viewBehind(Value matrix) {
  for (StringRef attribute :
       {Windows::attribute, Quantized::attribute, Grouped::attribute, FirstRows::attribute})
    if (UnrealizedConversionCastOp view = castWith(matrix, attribute))
      return view;
  return nullptr;
}

//===- Windows ------------------------------------------------------------===//

static const std::pair<StringRef, int64_t Windows::Axis::*> axisFields[] = {
    {"windows", &Windows::Axis::windows},
    {"taps", &Windows::Axis::taps},
    {"strides", &Windows::Axis::stride},
    {"dilations", &Windows::Axis::dilation},
    {"padding", &Windows::Axis::padding}};

std::optional<Windows> Windows::behind(Value matrix) {
  UnrealizedConversionCastOp view = castWith(matrix, attribute);
  if (!view)
    return std::nullopt;
  auto facts = view->getAttrOfType<DictionaryAttr>(attribute);
  Windows windows{view.getOperand(0)};
  for (int64_t size : cast<ShapedType>(windows.image.getType()).getShape().drop_front().drop_back())
    windows.axes.push_back({size});
  for (auto [name, field] : axisFields)
    for (auto [axis, value] :
         llvm::zip(windows.axes, facts.getAs<DenseI64ArrayAttr>(name).asArrayRef()))
      axis.*field = value;
  windows.tapColumns = cast<ShapedType>(matrix.getType()).getShape().back() / windows.taps();
  return windows;
}

Value Windows::create(ImplicitLocOpBuilder &b, ShapedType type) const {
  NamedAttrList facts;
  for (const auto &entry : axisFields)
    facts.set(entry.first, b.getDenseI64ArrayAttr(llvm::map_to_vector(
                               axes, [&](const Axis &axis) { return axis.*entry.second; })));
  return createCast(b, type, image, attribute, facts.getDictionary(b.getContext()));
}

int64_t Windows::taps() const {
  return llvm::product_of(llvm::map_range(axes, [](const Axis &axis) { return axis.taps; }));
}

int64_t Windows::run() const {
  constexpr int64_t longPixel = 32;
  bool joinsTaps = channels() < longPixel && axes.back().dilation == 1;
  return channels() * (joinsTaps ? axes.back().taps : 1);
}

SmallVector<Int> Windows::cornerOf(Int row) const {
  SmallVector<Int> corner;
  for (const Axis &axis : llvm::reverse(axes)) {
    corner.insert(corner.begin(), row % axis.windows * axis.stride - axis.padding);
    row = row / axis.windows;
  }
  corner.insert(corner.begin(), row);
  return corner;
}

SmallVector<Int> Windows::offsetsOf(Int tap) const {
  SmallVector<Int> offsets;
  for (const Axis &axis : llvm::reverse(ArrayRef(axes).drop_front())) {
    offsets.insert(offsets.begin(), tap % axis.taps * axis.dilation);
    tap = tap / axis.taps;
  }
  offsets.insert(offsets.begin(), tap * axes.front().dilation);
  return offsets;
}

static bool describesWindows(Attribute value, const AttributeOwner &owner) {
  auto facts = dyn_cast<DictionaryAttr>(value);
  auto image = owner.op->getNumOperands() == 1
                   ? dyn_cast<ShapedType>(owner.op->getOperandTypes()[0])
                   : nullptr;
  return facts && image && image.hasStaticShape() && image.getRank() >= 3 &&
         llvm::all_of(axisFields, [&](const auto &entry) {
           auto values = facts.getAs<DenseI64ArrayAttr>(entry.first);
           return values && values.size() == image.getRank() - 2 &&
                  *llvm::min_element(values.asArrayRef()) >= (entry.first == "padding" ? 0 : 1);
         });
}

//===- Quantized ----------------------------------------------------------===//

static func::FuncOp functionNamed(Operation *view, FlatSymbolRefAttr name) {
  return name ? view->getParentOfType<ModuleOp>().lookupSymbol<func::FuncOp>(name) : nullptr;
}

std::optional<Quantized> Quantized::behind(Value matrix) {
  UnrealizedConversionCastOp view = castWith(matrix, attribute);
  if (!view)
    return std::nullopt;
  auto facts = view->getAttrOfType<DictionaryAttr>(attribute);
  return Quantized{view.getOperand(0),
                   view.getInputs().drop_front(),
                   facts.getAs<IntegerAttr>("bits").getInt(),
                   facts.contains("signed"),
                   facts.getAs<IntegerAttr>("zero").getInt(),
                   functionNamed(view, facts.getAs<FlatSymbolRefAttr>("weight")),
                   functionNamed(view, facts.getAs<FlatSymbolRefAttr>("scale"))};
}

Value Quantized::create(ImplicitLocOpBuilder &b, ShapedType type) const {
  NamedAttrList facts;
  facts.set("bits", b.getI64IntegerAttr(bits));
  facts.set("zero", b.getI64IntegerAttr(zero));
  facts.set("weight", FlatSymbolRefAttr::get(weight));
  if (isSigned)
    facts.set("signed", b.getUnitAttr());
  if (scale)
    facts.set("scale", FlatSymbolRefAttr::get(scale));
  SmallVector<Value> sources = {codes};
  sources.append(parameters);
  return createCast(b, type, sources, attribute, facts.getDictionary(b.getContext()));
}

int64_t Quantized::group() const {
  int64_t shortest = depth();
  for (Value parameter : parameters)
    shortest = std::gcd(shortest, groupOf(parameter));
  return shortest;
}

bool Quantized::weighsAsNumbered() const {
  Block &body = func::FuncOp(weight).front();
  return body.getTerminator()->getOperand(0) == body.getArgument(0);
}

namespace {

/// Copies a function of scalars, to work on vectors. A float is held in `native` if that is its
/// type, and otherwise in at least 32 bits.
class Inliner {
public:
  Inliner(ImplicitLocOpBuilder &b, Type shape, Type native) : b(b), shape(shape), native(native) {}

  Value call(func::FuncOp function, ValueRange arguments, Type result) {
    for (auto [parameter, argument] : llvm::zip(function.getArguments(), arguments))
      if (!parameter.use_empty())
        values.map(parameter, converted(argument, heldAs(parameter.getType())));
    for (Operation &op : function.front().without_terminator())
      values.map(op.getResult(0), copy(op));
    return converted(values.lookup(function.front().getTerminator()->getOperand(0)), result);
  }

private:
  Type shaped(Type element) const {
    auto vector = dyn_cast<VectorType>(shape);
    return vector ? vector.clone(element) : element;
  }

  Type heldAs(Type type) const {
    bool isNarrow = isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32;
    return isNarrow && type != native ? b.getF32Type() : type;
  }

  Value converted(Value value, Type element) {
    Type own = getElementTypeOrSelf(value);
    if (own == element)
      return value;
    if (own.getIntOrFloatBitWidth() == element.getIntOrFloatBitWidth())
      return converted(converted(value, b.getF32Type()), element);
    if (own.getIntOrFloatBitWidth() < element.getIntOrFloatBitWidth())
      return arith::ExtFOp::create(b, shaped(element), value);
    return arith::TruncFOp::create(b, shaped(element), value);
  }

  /// In LLVM's dialect, since arith's would be widened to f32.
  Value inNativeType(Operation &op) {
    Value x = values.lookup(op.getOperand(0)), y = values.lookup(op.getOperand(1));
    if (isa<arith::AddFOp>(op))
      return LLVM::FAddOp::create(b, x, y);
    if (isa<arith::SubFOp>(op))
      return LLVM::FSubOp::create(b, x, y);
    return LLVM::FMulOp::create(b, x, y);
  }

  Value copy(Operation &op) {
    Type type = op.getResult(0).getType();
    if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
      TypedAttr value = constant.getValue();
      if (auto real = dyn_cast<FloatAttr>(value))
        value = b.getFloatAttr(heldAs(type), real.getValueAsDouble());
      if (auto vector = dyn_cast<VectorType>(shaped(value.getType())))
        value = DenseElementsAttr::get(vector, Attribute(value));
      return arith::ConstantOp::create(b, value);
    }
    if (isa<arith::ExtFOp>(op))
      return converted(values.lookup(op.getOperand(0)), heldAs(type));
    if (isa<arith::TruncFOp>(op))
      return converted(converted(values.lookup(op.getOperand(0)), type), heldAs(type));
    if (type == native && !type.isF32() && isa<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op))
      return inNativeType(op);
    Value result = b.clone(op, values)->getResult(0);
    result.setType(shaped(heldAs(type)));
    return converted(converted(result, type), heldAs(type));
  }

  ImplicitLocOpBuilder &b;
  Type shape, native;
  IRMapping values;
};

} // namespace

Value Quantized::weightsOf(ImplicitLocOpBuilder &b, Value numbers, ValueRange values) const {
  SmallVector<Value> arguments = {numbers};
  llvm::append_range(arguments, values);
  Type type = getElementTypeOrSelf(numbers);
  return Inliner(b, numbers.getType(), type).call(weight, arguments, type);
}

Value Quantized::scalesOf(ImplicitLocOpBuilder &b, ValueRange values) const {
  return Inliner(b, values.front().getType(), nullptr).call(scale, values, b.getF32Type());
}

static bool describesCodes(Attribute value, const AttributeOwner &owner) {
  auto facts = dyn_cast<DictionaryAttr>(value);
  auto bits = facts ? facts.getAs<IntegerAttr>("bits") : nullptr;
  auto isMatrix = [](Type type) {
    auto shaped = dyn_cast<ShapedType>(type);
    return shaped && shaped.hasStaticShape() && shaped.getRank() == 2 &&
           shaped.getNumElements() > 0;
  };
  auto takes = [&](StringRef key, unsigned count) {
    func::FuncOp function = functionNamed(owner.op, facts.getAs<FlatSymbolRefAttr>(key));
    return function && !function.isExternal() && function.getNumArguments() == count &&
           function.getNumResults() == 1;
  };
  unsigned operands = owner.op->getNumOperands();
  return bits && (bits.getInt() == 4 || bits.getInt() == 8) && facts.getAs<IntegerAttr>("zero") &&
         operands > 0 && llvm::all_of(owner.op->getOperandTypes(), isMatrix) &&
         takes("weight", operands) &&
         (!facts.contains("scale") || (operands > 1 && takes("scale", operands - 1)));
}

//===- Groups -------------------------------------------------------------===//

std::optional<Grouped> Grouped::behind(Value matrix) {
  UnrealizedConversionCastOp view = castWith(matrix, attribute);
  return view ? std::optional(Grouped{view.getOperand(0), view.getOperand(1)}) : std::nullopt;
}

Value Grouped::create(ImplicitLocOpBuilder &b, ShapedType type) const {
  return createCast(b, type, {matrices, ends}, attribute, b.getUnitAttr());
}

std::optional<FirstRows> FirstRows::behind(Value matrix) {
  UnrealizedConversionCastOp view = castWith(matrix, attribute);
  return view ? std::optional(FirstRows{view.getOperand(0), view.getOperand(1)}) : std::nullopt;
}

Value FirstRows::create(ImplicitLocOpBuilder &b) const {
  auto type = cast<MemRefType>(matrix.getType());
  return createCast(b, type.clone({ShapedType::kDynamic, type.getDimSize(1)}), {matrix, rows},
                    attribute, b.getUnitAttr());
}

void declareViewAttributes() {
  AttributePlace view = onOps<UnrealizedConversionCastOp>("an unrealized_conversion_cast");
  AttributeForm ofTwo = {"without a value, on a cast of two operands",
                         [](Attribute value, const AttributeOwner &owner) {
                           return isa<UnitAttr>(value) && owner.op->getNumOperands() == 2;
                         }};
  declareAttribute(Windows::attribute, view,
                   {"a dictionary with 'windows', 'taps', 'strides', 'dilations' and 'padding' "
                    "for each axis of an image of static shape",
                    describesWindows});
  declareAttribute(Quantized::attribute, view,
                   {"a dictionary with 'bits' of 4 or 8, 'zero', and the functions 'weight' and "
                    "perhaps 'scale' of the cast's matrices",
                    describesCodes});
  declareAttribute(Grouped::attribute, view, ofTwo);
  declareAttribute(FirstRows::attribute, view, ofTwo);
  declareAttribute(spacedTapsAttribute, view, positivePairForm());
  declareAttribute(tensorMapWindowsAttribute, view,
                   {"a list of three array<i64>", [](Attribute value, const AttributeOwner &) {
                      auto all = dyn_cast<ArrayAttr>(value);
                      return all && all.size() == 3 &&
                             llvm::all_of(all, llvm::IsaPred<DenseI64ArrayAttr>);
                    }});
}

} // namespace lh
