func.func @f(%image: tensor<8x8xf32>, %filter: tensor<3x3xf32>, %out: tensor<6x6xf32>) -> tensor<6x6xf32> {
  %r = linalg.conv_2d ins(%image, %filter : tensor<8x8xf32>, tensor<3x3xf32>) outs(%out : tensor<6x6xf32>) -> tensor<6x6xf32>
  return %r : tensor<6x6xf32>
}
