// A quantised layer: a scale for each token, one for each channel, and one for the whole.
#all = affine_map<(m, n) -> (m, n)>
func.func @scaled(%x: tensor<?x64xf8E4M3FN>, %w: tensor<48x64xf8E4M3FN>, %by_token: tensor<?x1xf32>,
                  %by_channel: tensor<48xf32>, %overall: tensor<f32>) -> tensor<?x48xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %x, %c0 : tensor<?x64xf8E4M3FN>
  %empty = tensor.empty(%m) : tensor<?x48xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x48xf32>) -> tensor<?x48xf32>
  %sums = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %w : tensor<?x64xf8E4M3FN>, tensor<48x64xf8E4M3FN>) outs(%zeros : tensor<?x48xf32>) -> tensor<?x48xf32>
  %factor = tensor.extract %overall[] : tensor<f32>
  %out = linalg.generic {indexing_maps = [#all, affine_map<(m, n) -> (m, 0)>, affine_map<(m, n) -> (n)>, #all],
                         iterator_types = ["parallel", "parallel"]}
      ins(%sums, %by_token, %by_channel : tensor<?x48xf32>, tensor<?x1xf32>, tensor<48xf32>)
      outs(%empty : tensor<?x48xf32>) {
  ^bb0(%sum: f32, %token: f32, %channel: f32, %unused: f32):
    %0 = arith.mulf %sum, %token : f32
    %1 = arith.mulf %0, %channel : f32
    %2 = arith.mulf %1, %factor : f32
    linalg.yield %2 : f32
  } -> tensor<?x48xf32>
  return %out : tensor<?x48xf32>
}
