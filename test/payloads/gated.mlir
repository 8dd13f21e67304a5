// A gated MLP: two products meet in one epilogue, which feeds a third.
!x = tensor<12x64xf16>
!up = tensor<64x96xf16>
!hidden = tensor<12x96xf32>
!y = tensor<12x32xf32>

func.func @f(%x: !x, %w0: !up, %w1: !up, %w2: tensor<96x32xf16>) -> !y {
  %zeros = arith.constant dense<0.0> : !hidden
  %gate = linalg.matmul ins(%x, %w0 : !x, !up) outs(%zeros : !hidden) -> !hidden
  %up = linalg.matmul ins(%x, %w1 : !x, !up) outs(%zeros : !hidden) -> !hidden
  %open = math.tanh %gate : !hidden
  %wide = arith.mulf %open, %up : !hidden
  %narrow = arith.truncf %wide : !hidden to tensor<12x96xf16>
  %start = arith.constant dense<0.0> : !y
  %down = linalg.matmul ins(%narrow, %w2 : tensor<12x96xf16>, tensor<96x32xf16>) outs(%start : !y) -> !y
  return %down : !y
}
