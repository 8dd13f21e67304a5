#include "passes/Dialect.h"

#include "expr/Formula.h"
#include "passes/Once.h"
#include "passes/Passes.h"
#include "passes/Sizes.h"
#include "passes/Ukernel.h"
#include "passes/attention/Function.h"
#include "passes/loops/Steps.h"
#include "support/Text.h"

#include <mlir/Dialect/Math/IR/Math.h>

namespace lh {
namespace {

bool isPositive(Attribute value) {
  auto number = dyn_cast<IntegerAttr>(value);
  return number && number.getType().isSignlessIntOrIndex() &&
         number.getValue().isStrictlyPositive() && number.getValue().getActiveBits() < 64;
}

bool isFormula(Attribute value) {
  auto text = dyn_cast<StringAttr>(value);
  if (!text)
    return false;
  try {
    requireFormula(text.getValue());
    return true;
  } catch (const std::invalid_argument &) {
    return false;
  }
}

bool describesSize(Attribute value) {
  auto facts = dyn_cast<DictionaryAttr>(value);
  return facts && llvm::all_of(facts, [](NamedAttribute fact) {
           StringRef key = fact.getName();
           if (key == "name")
             return isFormula(fact.getValue());
           return (key == "least" || key == "most" || key == "multiple") &&
                  isPositive(fact.getValue());
         });
}

bool describesSizes(Attribute value, const AttributeOwner &owner) {
  auto sizes = dyn_cast<ArrayAttr>(value);
  // Once it is lowered to a pointer, an argument no longer has a rank.
  auto shaped = dyn_cast<ShapedType>(owner.argumentType);
  return sizes && llvm::all_of(sizes, describesSize) &&
         (!shaped || (shaped.hasRank() && shaped.getRank() == int64_t(sizes.size())));
}

struct Declaration {
  AttributePlace place;
  AttributeForm form;
};

/// It starts with the attributes that targets share.
std::map<StringRef, Declaration> &declarations() {
  static std::map<StringRef, Declaration> table = {
      {sizesAttribute,
       {onArguments(),
        {"a list with a dictionary for each dimension, in which 'name' is a formula and 'least', "
         "'most' and 'multiple' are positive",
         describesSizes}}},
      {sizeAttribute,
       {onArguments(),
        {"a formula", [](Attribute value, const AttributeOwner &) { return isFormula(value); }}}},
      {loops::teamAttribute, {onOps<LoopLikeOpInterface>("a loop"), positivePairForm()}},
      {attention::zeroIfHiddenAttribute,
       {onOps<linalg::SoftmaxOp>("a linalg.softmax"), flagForm()}},
      {loops::clusterSizeAttribute, {onOps<LoopLikeOpInterface>("a loop"), positiveForm()}},
      {loops::clusterAttribute, {onOps<gpu::ShuffleOp>("a gpu.shuffle"), flagForm()}},
      {loops::softmaxAttribute,
       {onOps<math::ExpOp, arith::MaxNumFOp, LLVM::ExpOp, LLVM::MaxNumOp>("an exp or a maxnumf"),
        flagForm()}},
      {ukernelAttribute, {onOps<FunctionOpInterface>("a function"), textForm()}},
      {kernelSuffixAttribute, {onOps<LoopLikeOpInterface>("a loop"), textForm()}},
      {subgroupTileAttribute,
       {onOps<LoopLikeOpInterface, FunctionOpInterface>("a loop or a kernel"), positivePairForm()}},
      {buildFlagsAttribute,
       {onOps<gpu::GPUModuleOp, gpu::BinaryOp>("a gpu.module or a gpu.binary"), textForm()}},
      {tensorMapBoxAttribute,
       {onOps<UnrealizedConversionCastOp>("an unrealized_conversion_cast"), positivePairForm()}},
      {preparesAttribute,
       {onOps<LoopLikeOpInterface, gpu::LaunchFuncOp>("a loop or a launch"), flagForm()}},
      {earlyStartAttribute, {onOps<gpu::LaunchFuncOp>("a gpu.launch_func"), flagForm()}}};
  return table;
}

LogicalResult verifyAttribute(NamedAttribute attribute, const AttributeOwner &owner) {
  StringRef name = attribute.getName();
  auto found = declarations().find(name);
  if (found == declarations().end()) {
    std::vector<std::string> known;
    for (const auto &entry : declarations())
      known.push_back(entry.first.str());
    return owner.op->emitError() << "unknown attribute '" << name << "'; " << suggest(name, known);
  }
  const auto &[place, form] = found->second;
  if (!place.accepts(owner))
    return owner.op->emitError() << "'" << name << "' belongs on " << place.description;
  if (!form.accepts(attribute.getValue(), owner))
    return owner.op->emitError() << "'" << name << "' must be " << form.description << ", and is "
                                 << attribute.getValue();
  return success();
}

class LhDialect : public Dialect {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LhDialect)

  explicit LhDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<LhDialect>()) {}
  static StringRef getDialectNamespace() { return "lh"; }

  LogicalResult verifyOperationAttribute(Operation *op, NamedAttribute attribute) override {
    return verifyAttribute(attribute, {op, nullptr});
  }

  LogicalResult verifyRegionArgAttribute(Operation *op, unsigned, unsigned index,
                                         NamedAttribute attribute) override {
    return verifyAttribute(attribute,
                           {op, cast<FunctionOpInterface>(op).getArgumentTypes()[index]});
  }

  LogicalResult verifyRegionResultAttribute(Operation *op, unsigned, unsigned,
                                            NamedAttribute attribute) override {
    return op->emitError() << "'" << attribute.getName().getValue() << "' cannot stand on a result";
  }
};

} // namespace

AttributePlace onArguments() {
  return {"an argument of a function",
          [](const AttributeOwner &owner) { return owner.argumentType != nullptr; }};
}

AttributeForm flagForm() { return ofKind<UnitAttr>("without a value"); }

AttributeForm textForm() { return ofKind<StringAttr>("a string"); }

AttributeForm oneOfForm(const std::vector<std::string> &words) {
  return {"one of the strings " + join(words), [words](Attribute value, const AttributeOwner &) {
            auto text = dyn_cast<StringAttr>(value);
            return text && llvm::is_contained(words, text.getValue());
          }};
}

AttributeForm positiveForm() {
  return {"a positive integer",
          [](Attribute value, const AttributeOwner &) { return isPositive(value); }};
}

AttributeForm positivePairForm() {
  return {"an array<i64> of two positive sizes", [](Attribute value, const AttributeOwner &) {
            auto pair = dyn_cast<DenseI64ArrayAttr>(value);
            return pair && pair.size() == 2 && pair[0] > 0 && pair[1] > 0;
          }};
}

void declareAttribute(StringLiteral name, AttributePlace place, AttributeForm form) {
  declarations()[name] = {std::move(place), std::move(form)};
}

void registerLhDialect(DialectRegistry &registry) {
  registry.insert<LhDialect>();
  // The parser loads it when it meets such a name, and a pass that sets one does not.
  registry.addExtension(
      +[](MLIRContext *context, func::FuncDialect *) { context->loadDialect<LhDialect>(); });
}

} // namespace lh
