# sum += x, by a launch that is not outlined yet.
inputs: [x, sum]
reference: |
  func.func @add(%x: memref<8xf32>, %sum: memref<8xf32>) {
    linalg.add ins(%x, %sum : memref<8xf32>, memref<8xf32>) outs(%sum : memref<8xf32>)
    return
  }
payload: |
  func.func @add(%x: memref<8xf32>, %sum: memref<8xf32>) {
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%i, %j, %k) in (%sx = %c8, %sy = %c1, %sz = %c1) {
      %term = memref.load %x[%i] : memref<8xf32>
      %old = memref.load %sum[%i] : memref<8xf32>
      %new = arith.addf %old, %term : f32
      memref.store %new, %sum[%i] : memref<8xf32>
      gpu.terminator
    }
    return
  }
