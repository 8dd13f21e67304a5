#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
module {
  func.func @main(%arg0: tensor<16384x4096xf16>) -> tensor<4096xf16> {
    %c0_i64 = arith.constant 0 : i64
    %cst = arith.constant 0xFC00 : f16
    %0 = tensor.empty() : tensor<4096xi64>
    %1 = linalg.fill ins(%c0_i64 : i64) outs(%0 : tensor<4096xi64>) -> tensor<4096xi64>
    %2 = tensor.empty() : tensor<4096xf16>
    %3 = linalg.fill ins(%cst : f16) outs(%2 : tensor<4096xf16>) -> tensor<4096xf16>
    %4:2 = linalg.generic {indexing_maps = [#map, #map1, #map1], iterator_types = ["reduction", "parallel"]} ins(%arg0 : tensor<16384x4096xf16>) outs(%3, %1 : tensor<4096xf16>, tensor<4096xi64>) {
    ^bb0(%in: f16, %out: f16, %out_0: i64):
      %5 = linalg.index 0 : index
      %6 = arith.index_cast %5 : index to i64
      %7 = arith.maximumf %in, %out : f16
      %8 = arith.cmpf ogt, %in, %out : f16
      %9 = arith.select %8, %6, %out_0 : i64
      linalg.yield %7, %9 : f16, i64
    } -> (tensor<4096xf16>, tensor<4096xi64>)
    return %4#0 : tensor<4096xf16>
  }
}
