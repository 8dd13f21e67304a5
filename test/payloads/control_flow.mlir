func.func private @row(%x: tensor<4x10xf32>, %i: index) -> tensor<10xf32> {
  %row = tensor.extract_slice %x[%i, 0] [1, 10] [1, 1] : tensor<4x10xf32> to tensor<10xf32>
  return %row : tensor<10xf32>
}

// The running sums of the rows, perhaps scaled; and the sum of the first row.
func.func @control_flow(%x: tensor<4x10xf32>, %factor: f32, %scaled: i1) -> (tensor<4x10xf32>, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c10 = arith.constant 10 : index
  %sums = scf.for %i = %c1 to %c4 step %c1 iter_args(%done = %x) -> tensor<4x10xf32> {
    %before = arith.subi %i, %c1 : index
    %above = func.call @row(%done, %before) : (tensor<4x10xf32>, index) -> tensor<10xf32>
    %own = func.call @row(%done, %i) : (tensor<4x10xf32>, index) -> tensor<10xf32>
    %sum = arith.addf %above, %own : tensor<10xf32>
    %next = tensor.insert_slice %sum into %done[%i, 0] [1, 10] [1, 1] : tensor<10xf32> into tensor<4x10xf32>
    scf.yield %next : tensor<4x10xf32>
  }
  %out = scf.if %scaled -> tensor<4x10xf32> {
    %factors = tensor.splat %factor : tensor<4x10xf32>
    %product = arith.mulf %sums, %factors : tensor<4x10xf32>
    scf.yield %product : tensor<4x10xf32>
  } else {
    scf.yield %sums : tensor<4x10xf32>
  }
  %zero = arith.constant 0.0 : f32
  %total = scf.for %j = %c0 to %c10 step %c1 iter_args(%partial = %zero) -> f32 {
    %element = tensor.extract %x[%c0, %j] : tensor<4x10xf32>
    %next = arith.addf %partial, %element : f32
    scf.yield %next : f32
  }
  return %out, %total : tensor<4x10xf32>, f32
}
