#include "payload/kernels/KernelFunction.h"

#include "passes/Passes.h"
#include "passes/Sizes.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/IR/Verifier.h>

#include <set>

namespace lh::payload {

KernelFunction::KernelFunction(const Group &group, StringRef name, Shapes &shapes,
                               BufferNames bufferOf)
    : shapes(shapes), b(group.ops().front()->getLoc(), group.ops().front()->getContext()),
      group(group), bufferOf(bufferOf), module(ModuleOp::create(b.getLoc())) {
  b.setInsertionPointToStart(module->getBody());
  function = func::FuncOp::create(b, name, b.getFunctionType({}, {}));
  b.setInsertionPointToStart(function.addEntryBlock());
}

Declaration KernelFunction::declare(const std::string &name, Value stored,
                                    ArrayRef<Size> shape) const {
  Declaration declaration{name, elementOf(stored)};
  for (Size size : shape)
    declaration.shape.push_back(shapes.formula(size));
  return declaration;
}

Value KernelFunction::addInput(Value stored, ArrayRef<Size> shape) {
  auto type = RankedTensorType::get(llvm::map_to_vector(shape, Shapes::inType),
                                    getElementTypeOrSelf(stored));
  SmallVector<Attribute> facts;
  for (Size size : shape) {
    NamedAttrList named;
    if (!isa<AffineConstantExpr>(size))
      named.set("name", b.getStringAttr(shapes.formula(size)));
    facts.push_back(named.getDictionary(b.getContext()));
  }
  NamedAttrList attributes;
  if (!type.hasStaticShape())
    attributes.set(sizesAttribute, b.getArrayAttr(facts));

  // The sizes stay behind the tensors.
  unsigned number = inputs.size();
  (void)function.insertArgument(number, type, attributes.getDictionary(b.getContext()), b.getLoc());
  inputs.emplace_back(withoutViews(stored), shape, function.getArgument(number));
  kernel.signature.inputs.push_back(declare(cat("in", number), stored, shape));
  kernel.buffers.push_back(bufferOf(withoutViews(stored)));
  return function.getArgument(number);
}

Value KernelFunction::input(Value stored, ArrayRef<Size> shape) {
  for (auto &[tensor, known, argument] : inputs)
    if (tensor == withoutViews(stored) && llvm::equal(known, shape))
      return argument;
  return addInput(stored, shape);
}

OpFoldResult KernelFunction::size(Size size) {
  if (auto constant = dyn_cast<AffineConstantExpr>(size))
    return b.getIndexAttr(constant.getValue());
  if (sizes.contains(size))
    return sizes[size];
  auto top = ImplicitLocOpBuilder::atBlockBegin(b.getLoc(), &function.front());
  for (auto &[tensor, shape, argument] : inputs)
    if (const Size *found = llvm::find(shape, size); found != shape.end()) {
      sizes[size] = tensor::DimOp::create(top, argument, found - shape.begin());
      return sizes[size];
    }
  unsigned number = function.getNumArguments();
  (void)function.insertArgument(
      number, b.getIndexType(),
      b.getDictionaryAttr({{sizeAttribute, b.getStringAttr(shapes.formula(size))}}), b.getLoc());
  sizes[size] = function.getArgument(number);
  return sizes[size];
}

Value KernelFunction::empty(ArrayRef<Size> shape, Type element) {
  return tensor::EmptyOp::create(
      b, llvm::map_to_vector(shape, [&](Size each) { return size(each); }), element);
}

void KernelFunction::addOutput(Value stored, Value result, ArrayRef<Size> shape) {
  std::string name = group.outputs.size() == 1 ? "out" : cat("out", results.size());
  kernel.signature.outputs.push_back(declare(name, stored, shape));
  outputBuffers.push_back(bufferOf(stored));
  results.push_back(result);
}

/// Maps the constants and the tensors that an op of a body takes from outside.
void KernelFunction::adopt(OpBuilder &into, Operation *original, IRMapping &mapping) {
  for (Value operand : original->getOperands()) {
    if (mapping.contains(operand) || !isa<func::FuncOp>(operand.getParentBlock()->getParentOp()))
      continue;
    Operation *source = operand.getDefiningOp();
    if (isa<tensor::DimOp>(original) && isa<ShapedType>(operand.getType())) {
      // Only its shape is asked for, and that may be of a tensor that is never stored.
      continue;
    }
    if (isa<ShapedType>(operand.getType())) {
      mapping.map(operand, input(operand, shapes.shape(operand)));
    } else if (isa<arith::ConstantOp>(source)) {
      into.clone(*source, mapping);
    } else {
      mapping.map(operand,
                  getValueOrCreateConstantIndexOp(into, b.getLoc(), size(shapes.integer(operand))));
    }
  }
}

SmallVector<Value> KernelFunction::copyBody(OpBuilder &into, GenericOp op, IRMapping &mapping) {
  op.getRegion().walk([&](Operation *scalar) { adopt(into, scalar, mapping); });
  for (Operation &scalar : op.getBody()->without_terminator())
    if (scalar.getNumResults() == 0 || !mapping.contains(scalar.getResult(0)))
      into.clone(scalar, mapping);
  SmallVector<Value> yielded;
  for (Value value : op.getBody()->getTerminator()->getOperands())
    yielded.push_back(mapping.lookup(value));

  for (tensor::DimOp original : collect<tensor::DimOp>(op)) {
    Operation *copy = mapping.lookup(original.getResult()).getDefiningOp();
    OpBuilder here(copy);
    Value known = getValueOrCreateConstantIndexOp(here, b.getLoc(),
                                                  size(shapes.integer(original.getResult())));
    llvm::replace(yielded, Value(copy->getResult(0)), known);
    copy->getResult(0).replaceAllUsesWith(known);
    copy->erase();
  }
  return yielded;
}

Kernel KernelFunction::finish() {
  func::ReturnOp::create(b, results);
  function.setType(b.getFunctionType(function.getArgumentTypes(), ValueRange(results).getTypes()));
  if (failed(verify(*module)))
    refuse(b.getLoc(),
           "lh has cut a kernel here that is not valid; please report this, with the file");
  kernel.text = textOf(*module);
  llvm::append_range(kernel.buffers, outputBuffers);

  std::set<int> lines;
  for (Operation *op : group.ops())
    op->getLoc()->walk([&](Location place) {
      if (auto inFile = dyn_cast<FileLineColLoc>(place))
        lines.insert(static_cast<int>(inFile.getLine()));
      return WalkResult::advance();
    });
  kernel.lines.assign(lines.begin(), lines.end());
  return std::move(kernel);
}

} // namespace lh::payload
