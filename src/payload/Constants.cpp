#include "payload/Constants.h"

#include <mlir/IR/DialectResourceBlobManager.h>

namespace lh::payload {

ConstantTensor readConstant(arith::ConstantOp op, const std::string &name) {
  auto type = cast<ShapedType>(op.getType());
  ConstantTensor constant{{name, elementOf(op), type.getShape()}};
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValue())) {
    constant.bytes.assign(resource.getData().begin(), resource.getData().end());
  } else if (auto dense = dyn_cast<DenseElementsAttr>(op.getValue())) {
    if (type.getElementType().isInteger(1)) // MLIR packs these into bits
      llvm::append_range(constant.bytes, dense.getValues<bool>());
    else
      constant.bytes.assign(dense.getRawData().begin(), dense.getRawData().end());
  }
  if (std::ssize(constant.bytes) != constant.spec.bytes())
    refuse(op.getLoc(), "the file does not hold the elements of this constant; export it with its "
                        "resources, or pass the tensor as an argument");
  return constant;
}

} // namespace lh::payload
