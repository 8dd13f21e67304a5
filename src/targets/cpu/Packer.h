#pragma once

#include "targets/cpu/Passes.h"

namespace lh::cpu {

/// Copies an operand to scratch, in the order of use. Of b it takes a whole cache tile, in panels
/// as wide as the register tile; of a, the rows of one.
class Packer {
public:
  /// An element of the copy has the type `element`, and holds `group` neighbours along K.
  Packer(vector::ContractionOp product, Nest nest, unsigned side, int64_t lanes, Type element,
         int64_t group = 1);
  virtual ~Packer() = default;

  /// Makes the copy. Returns the read, before the product, of its part for that step of the loop.
  vector::TransferReadOp run(Value step);
  /// Erases the operand's old read, which nothing may use any more.
  void eraseOld();

protected:
  /// So many elements of the copy, from a place in the operand.
  virtual Value readAt(Value row, Value column, ArrayRef<int64_t> shape);
  Value readOperand(Value row, Value column, ArrayRef<int64_t> shape);

  vector::ContractionOp product;
  Nest nest;
  unsigned side;
  int64_t lanes;
  Value old;
  vector::TransferReadOp read;
  bool transposed;
  Type element;
  int64_t group;
  ImplicitLocOpBuilder b;

private:
  Position packA(Value step);
  void gatherWindows(const Windows &windows, Value packed);
  Position packB(Value step);
  Value allocate(ArrayRef<int64_t> shape);
  Int sinceStart(Value index, scf::ForOp loop) { return Int{&b, index} - loop.getLowerBound(); }
  Value enterCopy(scf::ForOp like, int64_t step);
  void hoist(Value value);

  /// Of the register tile along m or n, and of the copy along K.
  int64_t size, depth;
};

} // namespace lh::cpu
