#include "passes/loops/Inside.h"

#include "passes/loops/Slices.h"

namespace lh::loops {

/// Whether it is computed in `block` itself, and from indices alone.
static bool isKnownAtStart(Value value, Block *block) {
  SetVector<Value> reached;
  reached.insert(value);
  for (size_t i = 0; i < reached.size(); ++i) {
    Value next = reached[i];
    Operation *op = next.getDefiningOp();
    if (!block->getParent()->isAncestor(next.getParentRegion()))
      continue;
    if (!op || op->getBlock() != block || op->getNumRegions() > 0 || !isPure(op))
      return false;
    reached.insert_range(op->getOperands());
  }
  return true;
}

/// Of a branch on one of `tests`, it copies only the first side.
static void copyAssuming(OpBuilder &b, Block &block, ArrayRef<Value> tests, IRMapping &mapping) {
  for (Operation &op : block.without_terminator()) {
    auto branch = dyn_cast<scf::IfOp>(op);
    if (!branch || !llvm::is_contained(tests, branch.getCondition())) {
      b.clone(op, mapping);
      continue;
    }
    copyAssuming(b, *branch.thenBlock(), tests, mapping);
    for (auto [result, yielded] : llvm::zip(op.getResults(), branch.thenYield().getOperands()))
      mapping.map(result, mapping.lookupOrDefault(yielded));
  }
}

void splitOffInside(ImplicitLocOpBuilder &b, scf::ExecuteRegionOp code, ArrayRef<Value> tests) {
  Block *block = &code.getRegion().front();
  auto known =
      llvm::filter_to_vector(tests, [&](Value test) { return isKnownAtStart(test, block); });
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(code);
  if (known.size() > 1) {
    Value all = arith::ConstantOp::create(b, b.getBoolAttr(true));
    IRMapping ahead, inside;
    for (Value test : known)
      all = b.createOrFold<arith::AndIOp>(all, recompute(b, test, ahead, code));
    auto branch = scf::IfOp::create(b, all, /*withElseRegion=*/true);
    b.setInsertionPoint(branch.thenYield());
    copyAssuming(b, *block, known, inside);
    b.setInsertionPoint(branch.elseYield());
  }
  block->getTerminator()->erase();
  b.getBlock()->getOperations().splice(b.getInsertionPoint(), block->getOperations());
  code.erase();
}

} // namespace lh::loops
