// It computes no product, so that it is easy to tell from the generated code.
func.func @negate(%a: memref<?x?xf16>, %b: memref<?x?xf16>, %row: index, %column: index, %k: index,
    %sums: vector<16x32xf32>) -> vector<16x32xf32> attributes {lh.ukernel = "xe f16 16x32x32"} {
  %negated = arith.negf %sums : vector<16x32xf32>
  return %negated : vector<16x32xf32>
}
