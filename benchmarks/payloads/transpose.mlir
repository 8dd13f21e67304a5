module {
  func.func @main(%arg0: tensor<16x2048x2048xf16>) -> tensor<16x2048x2048xf16> {
    %0 = tensor.empty() : tensor<16x2048x2048xf16>
    %transposed = linalg.transpose ins(%arg0 : tensor<16x2048x2048xf16>) outs(%0 : tensor<16x2048x2048xf16>) permutation = [0, 2, 1] 
    return %transposed : tensor<16x2048x2048xf16>
  }
}
