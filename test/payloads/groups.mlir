// Two dimensions in each of m, n and k, and consumers of three kinds.
!a = tensor<2x?x4x5x8xf16>
!b = tensor<2x3x16x5x8xf16>
!out = tensor<2x?x4x3x16xf32>

func.func @f(%a: !a, %b: !b, %bias: tensor<3x16xf32>, %gate: !out) -> !out {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %a, %c1 : !a
  %empty = tensor.empty(%rows) : !out
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !out) -> !out
  %product = linalg.contract indexing_maps = [
      affine_map<(b, i, j, p, q, k, l) -> (b, i, j, k, l)>, affine_map<(b, i, j, p, q, k, l) -> (b, p, q, k, l)>,
      affine_map<(b, i, j, p, q, k, l) -> (b, i, j, p, q)>] ins(%a, %b : !a, !b) outs(%zeros : !out) -> !out
  %biases = linalg.broadcast ins(%bias : tensor<3x16xf32>) outs(%empty : !out) dimensions = [0, 1, 2]
  %biased = linalg.add ins(%product, %biases : !out, !out) outs(%empty : !out) -> !out
  %positive = linalg.elementwise kind = #linalg.elementwise_kind<max_signed> ins(%biased, %zeros : !out, !out)
      outs(%empty : !out) -> !out
  %gated = arith.mulf %positive, %gate : !out
  return %gated : !out
}
