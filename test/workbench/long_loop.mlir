func.func @f(%x: memref<3000xf32>, %y: memref<3000xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 3000 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %v = memref.load %x[%i] : memref<3000xf32>
    %e = math.exp %v : f32
    memref.store %e, %y[%i] : memref<3000xf32>
  }
  return
}
