// c += a x b, and then every other row of c's first columns goes to the end of d.
func.func @memrefs(%a: memref<8x32xf16>, %b: memref<32x16xf16>, %c: memref<8x16xf32>, %d: memref<7x5xf32>) {
  linalg.matmul ins(%a, %b : memref<8x32xf16>, memref<32x16xf16>) outs(%c : memref<8x16xf32>)
  %part = memref.subview %c[0, 0] [4, 5] [2, 1] : memref<8x16xf32> to memref<4x5xf32, strided<[32, 1]>>
  %copy = memref.alloc() : memref<4x5xf32>
  linalg.copy ins(%part : memref<4x5xf32, strided<[32, 1]>>) outs(%copy : memref<4x5xf32>)
  %end = memref.subview %d[3, 0] [4, 5] [1, 1] : memref<7x5xf32> to memref<4x5xf32, strided<[5, 1], offset: 15>>
  memref.copy %copy, %end : memref<4x5xf32> to memref<4x5xf32, strided<[5, 1], offset: 15>>
  memref.dealloc %copy : memref<4x5xf32>
  return
}
