// A projection as a compiler would hand it over: any number of rows, and weights that lie n x k.
func.func @projection(%x: tensor<?x4096xbf16>, %weights: tensor<4096x4096xbf16>) -> tensor<?x4096xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x4096xbf16>
  %empty = tensor.empty(%rows) : tensor<?x4096xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x4096xf32>) -> tensor<?x4096xf32>
  %y = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                                      affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %weights : tensor<?x4096xbf16>, tensor<4096x4096xbf16>)
      outs(%zeros : tensor<?x4096xf32>) -> tensor<?x4096xf32>
  return %y : tensor<?x4096xf32>
}
