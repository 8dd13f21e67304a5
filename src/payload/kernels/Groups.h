// Which ops share a kernel.
#pragma once

#include "payload/Shapes.h"
#include "payload/rewrite/Product.h"

namespace lh::payload {

/// Generics that run over the same dimensions. Those with a reduction all reduce the same ones, and
/// one reads another's result only where that was just computed.
struct Group {
  struct Member {
    mutable GenericOp op;
    /// The group's dimension that each of its loops runs along.
    SmallVector<unsigned> dimensions;

    /// With the group's `count` dimensions in the place of the op's loops.
    AffineMap mapOf(OpOperand &operand, unsigned count) const;
  };

  SmallVector<Member> members;
  SmallVector<Shapes::Size> sizes;
  /// In ascending order.
  SmallVector<unsigned> reduced;
  /// Whether its first reduction reads each element of an input once, as a product does not.
  bool streams = true;
  /// If the first member is a product of matrices. A last one that is none is then its epilogue.
  std::optional<Product> product;
  /// The members between those two: like products of the same a, which meet in the epilogue.
  SmallVector<Product, 1> siblings;
  /// The results that other groups read, or that the function returns.
  SmallVector<Value> outputs;
  /// If the group is just that. It then has no members.
  Operation *standIn = nullptr;

  bool computes(Value tensor) const;
  /// The members, or the stand-in.
  SmallVector<Operation *> ops() const;
};

/// Whether the op needs the elements of an operand from somewhere else. A constant start of a
/// reduction is made where it is needed.
bool needsElementsOf(GenericOp op, OpOperand &operand);

struct GroupingRules {
  /// Whether a group may have siblings.
  bool joinsProducts;
  /// Whether a product and its epilogue may have types that the shipped schedules do not take.
  bool takesAnyTypes;
};

/// In an order in which they can run. Ops that no result depends on are in none.
std::vector<Group> findGroups(func::FuncOp function, Shapes &shapes, GroupingRules rules);

} // namespace lh::payload
