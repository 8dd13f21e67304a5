// Integer sums, scaled by token and written as floats.
func.func @dequantised(%a: tensor<33x64xi8>, %b: tensor<64x48xi8>, %s: tensor<33xf32>, %c: tensor<48xbf16>) -> tensor<33x48xbf16> {
  %z = arith.constant 0 : i32
  %e = tensor.empty() : tensor<33x48xi32>
  %f = linalg.fill ins(%z : i32) outs(%e : tensor<33x48xi32>) -> tensor<33x48xi32>
  %r = linalg.matmul ins(%a, %b : tensor<33x64xi8>, tensor<64x48xi8>) outs(%f : tensor<33x48xi32>) -> tensor<33x48xi32>
  %x = arith.sitofp %r : tensor<33x48xi32> to tensor<33x48xf32>
  %e2 = tensor.empty() : tensor<33x48xf32>
  %sb = linalg.broadcast ins(%s : tensor<33xf32>) outs(%e2 : tensor<33x48xf32>) dimensions = [1]
  %y = linalg.mul ins(%x, %sb : tensor<33x48xf32>, tensor<33x48xf32>) outs(%e2 : tensor<33x48xf32>) -> tensor<33x48xf32>
  %h = arith.truncf %y : tensor<33x48xf32> to tensor<33x48xbf16>
  %e3 = tensor.empty() : tensor<33x48xbf16>
  %cb = linalg.broadcast ins(%c : tensor<48xbf16>) outs(%e3 : tensor<33x48xbf16>) dimensions = [0]
  %o = linalg.elementwise kind=#linalg.elementwise_kind<add> ins(%h, %cb : tensor<33x48xbf16>, tensor<33x48xbf16>) outs(%e3 : tensor<33x48xbf16>) -> tensor<33x48xbf16>
  return %o : tensor<33x48xbf16>
}
