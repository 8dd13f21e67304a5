func.func @constants(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) {
  %factors = arith.constant dense_resource<factors> : tensor<3xf32>
  %others = arith.constant dense<[10.0, 20.0, 30.0]> : tensor<3xf32>
  %mask = arith.constant dense<[true, false, true]> : tensor<3xi1>
  %scaled = arith.mulf %x, %factors : tensor<3xf32>
  %chosen = arith.select %mask, %scaled, %others : tensor<3xi1>, tensor<3xf32>
  return %chosen, %x, %chosen : tensor<3xf32>, tensor<3xf32>, tensor<3xf32>
}

{-#
  dialect_resources: {builtin: {factors: "0x040000000000803F0000004000004040"}}
#-}
