#include "payload/Source.h"

#include <mlir/Dialect/Linalg/IR/Linalg.h>

namespace lh::payload {

Place placeOf(Location location) {
  auto inFile = location->findInstanceOf<FileLineColLoc>();
  return inFile ? Place{inFile.getFilename().str(), int(inFile.getLine()), int(inFile.getColumn())}
                : Place{"the payload"};
}

std::string nameOf(Operation *op) { return op->getName().getStringRef().str(); }

std::optional<DType> dtypeOf(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (element.isIndex())
    return DType::I64;
  if (element.isInteger())
    return parseDType(cat('i', element.getIntOrFloatBitWidth()));
  // f8E4M3 has infinities, and is not the f8e4m3 of the cards.
  return isa<Float8E4M3Type>(element) ? std::nullopt : parseDType(textOf(element));
}

DType elementOf(Value value) {
  std::optional<DType> type = dtypeOf(value.getType());
  if (!type)
    refuse(value.getLoc(), "the type ", textOf(value.getType()),
           " cannot be run; the element types are ", lh::join(dtypeNames()));
  return *type;
}

static bool isWritten(Value memory) {
  return llvm::any_of(memory.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto structured = dyn_cast<DestinationStyleOpInterface>(user))
      return structured.isDpsInit(&use);
    if (isa<ViewLikeOpInterface>(user))
      return isWritten(user->getResult(0));
    return hasEffect<MemoryEffects::Write>(user, memory);
  });
}

SmallVector<unsigned> writtenArguments(func::FuncOp function) {
  SmallVector<unsigned> numbers;
  for (BlockArgument argument : function.getArguments())
    if (isa<MemRefType>(argument.getType()) && isWritten(argument))
      numbers.push_back(argument.getArgNumber());
  return numbers;
}

} // namespace lh::payload
