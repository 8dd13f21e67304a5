// Sums in bf16, which start from a broadcast column.
func.func @narrow(%a: tensor<40x64xbf16>, %b: tensor<64x96xbf16>, %c: tensor<40xbf16>) -> tensor<40x96xbf16> {
  %e = tensor.empty() : tensor<40x96xbf16>
  %cb = linalg.broadcast ins(%c : tensor<40xbf16>) outs(%e : tensor<40x96xbf16>) dimensions = [1]
  %r = linalg.matmul ins(%a, %b : tensor<40x64xbf16>, tensor<64x96xbf16>) outs(%cb : tensor<40x96xbf16>) -> tensor<40x96xbf16>
  return %r : tensor<40x96xbf16>
}
