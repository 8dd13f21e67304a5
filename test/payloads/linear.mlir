// A linear layer all in f16: reshapes around the product, and its weights transposed by an op.
#all = affine_map<(s, t, n) -> (s, t, n)>
!x = tensor<1x?x64xf16>
!y = tensor<1x?x40xf16>

func.func @f(%input: !x, %weights: tensor<40x64xf16>, %bias: tensor<40xf16>) -> !y {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f16
  %one = arith.constant 1.0 : f16
  %rows = tensor.dim %input, %c1 : !x
  %flat = tensor.collapse_shape %input [[0, 1], [2]] : !x into tensor<?x64xf16>
  %room = tensor.empty() : tensor<64x40xf16>
  %turned = linalg.transpose ins(%weights : tensor<40x64xf16>) outs(%room : tensor<64x40xf16>) permutation = [1, 0]
  %empty = tensor.empty(%rows) : tensor<?x40xf16>
  %zeros = linalg.fill ins(%zero : f16) outs(%empty : tensor<?x40xf16>) -> tensor<?x40xf16>
  %product = linalg.matmul ins(%flat, %turned : tensor<?x64xf16>, tensor<64x40xf16>)
      outs(%zeros : tensor<?x40xf16>) -> tensor<?x40xf16>
  %shaped = tensor.expand_shape %product [[0, 1], [2]] output_shape [1, %rows, 40] : tensor<?x40xf16> into !y
  %init = tensor.empty(%rows) : !y
  %y = linalg.generic {indexing_maps = [#all, affine_map<(s, t, n) -> (n)>, #all],
                       iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%shaped, %bias : !y, tensor<40xf16>) outs(%init : !y) {
  ^bb0(%sum: f16, %offset: f16, %unused: f16):
    %x = arith.addf %sum, %offset : f16
    %0 = arith.negf %x : f16
    %1 = math.exp %0 : f16
    %2 = arith.addf %1, %one : f16
    %3 = arith.divf %x, %2 : f16
    linalg.yield %3 : f16
  } -> !y
  return %y : !y
}
