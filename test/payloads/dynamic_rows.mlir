// The sums of the rows of two matrices side by side, under a row of ones.
func.func @dynamic_rows(%x: tensor<?x?xf32>, %y: tensor<?x8xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %both = tensor.concat dim(1) %x, %y : (tensor<?x?xf32>, tensor<?x8xf32>) -> tensor<?x?xf32>
  %padded = tensor.pad %both low[1, 0] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  %rows = tensor.dim %padded, %c0 : tensor<?x?xf32>
  %empty = tensor.empty(%rows) : tensor<?xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %sums = linalg.reduce {arith.addf} ins(%padded : tensor<?x?xf32>) outs(%zeros : tensor<?xf32>) dimensions = [1]
  return %sums : tensor<?xf32>
}
