// A product, and then the sums of its rows: two kernels.
func.func @row_sums(%a: tensor<16x24xf32>, %b: tensor<24x40xf32>) -> tensor<16xf32> {
  %zeros = arith.constant dense<0.0> : tensor<16x40xf32>
  %product = linalg.matmul ins(%a, %b : tensor<16x24xf32>, tensor<24x40xf32>) outs(%zeros : tensor<16x40xf32>) -> tensor<16x40xf32>
  %none = arith.constant dense<0.0> : tensor<16xf32>
  %sums = linalg.reduce { arith.addf } ins(%product : tensor<16x40xf32>) outs(%none : tensor<16xf32>) dimensions = [1]
  return %sums : tensor<16xf32>
}
