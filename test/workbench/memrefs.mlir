// c += a b and then e = max(c, 0), on memrefs, under a name and with an attribute of the user's own.
module attributes {mine.note = "kept"} {
  func.func @my_layer(%a: memref<32x24xf32>, %b: memref<24x16xf32>, %c: memref<32x16xf32>, %e: memref<32x16xf32>) {
    %zero = arith.constant 0.0 : f32
    linalg.matmul {mine.marked} ins(%a, %b : memref<32x24xf32>, memref<24x16xf32>) outs(%c : memref<32x16xf32>)
    linalg.map ins(%c : memref<32x16xf32>) outs(%e : memref<32x16xf32>) (%x: f32, %old: f32) {
      %y = arith.maximumf %x, %zero : f32
      linalg.yield %y : f32
    }
    return
  }
}
