// One a for every b of the batch.
func.func @shared_operand(%a: tensor<8x32xf16>, %b: tensor<3x32x16xf16>) -> tensor<3x8x16xf32> {
  %zeros = arith.constant dense<0.0> : tensor<3x8x16xf32>
  %sums = linalg.contract
      indexing_maps = [affine_map<(b, m, n, k) -> (m, k)>, affine_map<(b, m, n, k) -> (b, k, n)>, affine_map<(b, m, n, k) -> (b, m, n)>]
      ins(%a, %b : tensor<8x32xf16>, tensor<3x32x16xf16>) outs(%zeros : tensor<3x8x16xf32>) -> tensor<3x8x16xf32>
  return %sums : tensor<3x8x16xf32>
}
