// Each product wraps in 8 bits, and only then is widened.
func.func @wrapping(%a: tensor<2x2xi8>, %b: tensor<2x2xi8>) -> tensor<2x2xi32> {
  %zeros = arith.constant dense<0> : tensor<2x2xi32>
  %sums = linalg.generic {
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : tensor<2x2xi8>, tensor<2x2xi8>) outs(%zeros : tensor<2x2xi32>) {
  ^bb0(%x: i8, %y: i8, %sum: i32):
    %product = arith.muli %x, %y : i8
    %wide = arith.extsi %product : i8 to i32
    %next = arith.addi %sum, %wide : i32
    linalg.yield %next : i32
  } -> tensor<2x2xi32>
  return %sums : tensor<2x2xi32>
}
