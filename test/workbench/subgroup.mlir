// out = a b, a subgroup for each 8 x 16 block. The host copies as upstream's tests do.
module attributes {gpu.container_module} {
  gpu.module @device {
    gpu.func @block(%a: memref<32x64xf16>, %b: memref<64x32xf16>, %out: memref<32x32xf32>) kernel {
      %c0 = arith.constant 0 : index
      %c8 = arith.constant 8 : index
      %c16 = arith.constant 16 : index
      %c64 = arith.constant 64 : index
      %x = gpu.block_id x
      %y = gpu.block_id y
      %top = arith.muli %x, %c8 : index
      %left = arith.muli %y, %c16 : index
      %from_a = xegpu.create_nd_tdesc %a : memref<32x64xf16> -> !xegpu.tensor_desc<8x16xf16>
      %from_b = xegpu.create_nd_tdesc %b : memref<64x32xf16> -> !xegpu.tensor_desc<16x16xf16>
      %to = xegpu.create_nd_tdesc %out : memref<32x32xf32> -> !xegpu.tensor_desc<8x16xf32>
      %zeros = xegpu.load_nd %to[%top, %left] : !xegpu.tensor_desc<8x16xf32> -> vector<8x16xf32>
      %sums = scf.for %k = %c0 to %c64 step %c16 iter_args(%so_far = %zeros) -> vector<8x16xf32> {
        %p = xegpu.load_nd %from_a[%top, %k] <{l1_hint = #xegpu.cache_hint<streaming>}> : !xegpu.tensor_desc<8x16xf16> -> vector<8x16xf16>
        %q = xegpu.load_nd %from_b[%k, %left] : !xegpu.tensor_desc<16x16xf16> -> vector<16x16xf16>
        %next = xegpu.dpas %p, %q, %so_far : vector<8x16xf16>, vector<16x16xf16>, vector<8x16xf32> -> vector<8x16xf32>
        scf.yield %next : vector<8x16xf32>
      }
      xegpu.store_nd %sums, %to[%top, %left] : vector<8x16xf32>, !xegpu.tensor_desc<8x16xf32>
      gpu.return
    }
  }

  func.func @whatever(%a: memref<32x64xf16>, %b: memref<64x32xf16>) -> memref<32x32xf32> attributes {llvm.emit_c_interface} {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c16 = arith.constant 16 : index
    %zero = arith.constant 0.0 : f32
    %a_there = gpu.alloc () : memref<32x64xf16>
    %b_there = gpu.alloc () : memref<64x32xf16>
    %out_there = gpu.alloc () : memref<32x32xf32>
    gpu.memcpy %a_there, %a : memref<32x64xf16>, memref<32x64xf16>
    gpu.memcpy %b_there, %b : memref<64x32xf16>, memref<64x32xf16>
    gpu.memset %out_there, %zero : memref<32x32xf32>, f32
    gpu.launch_func @device::@block blocks in (%c4, %c2, %c1) threads in (%c16, %c1, %c1)
        args(%a_there : memref<32x64xf16>, %b_there : memref<64x32xf16>, %out_there : memref<32x32xf32>)
    gpu.wait
    %out = memref.alloc() {alignment = 64} : memref<32x32xf32>
    gpu.memcpy %out, %out_there : memref<32x32xf32>, memref<32x32xf32>
    gpu.dealloc %a_there : memref<32x64xf16>
    gpu.dealloc %b_there : memref<64x32xf16>
    gpu.dealloc %out_there : memref<32x32xf32>
    return %out : memref<32x32xf32>
  }

  func.func @main() {
    %a = memref.alloc() : memref<32x64xf16>
    %b = memref.alloc() : memref<64x32xf16>
    %out = call @whatever(%a, %b) : (memref<32x64xf16>, memref<64x32xf16>) -> memref<32x32xf32>
    return
  }
}
