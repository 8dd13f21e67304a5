// A product written by hand at workgroup level. The holes take the sizes, and the parameters of
// schedule.yaml.
#a = #xegpu.layout<sg_layout = ${grid}, sg_data = [${sg_tile[0]}, ${k_tile}], inst_data = [8, 16]>
#b = #xegpu.layout<sg_layout = ${grid}, sg_data = [${k_tile}, ${sg_tile[1]}], inst_data = [16, 16]>
#c = #xegpu.layout<sg_layout = ${grid}, sg_data = ${sg_tile}, inst_data = [8, 16]>
!a = memref<${m}x${k}xf16>
!b = memref<${k}x${n}xf16>
!c = memref<${m}x${n}xf32>
!a_block = !xegpu.tensor_desc<${rows}x${k_tile}xf16, #a>
!b_block = !xegpu.tensor_desc<${k_tile}x${columns}xf16, #b>
!c_block = !xegpu.tensor_desc<${rows}x${columns}xf32, #c>
!a_tile = vector<${rows}x${k_tile}xf16>
!b_tile = vector<${k_tile}x${columns}xf16>
!c_tile = vector<${rows}x${columns}xf32>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @tile(%a: !a, %b: !b, %c: !c) kernel {
      %zero = arith.constant 0 : index
      %depth = arith.constant ${k} : index
      %step = arith.constant ${k_tile} : index
      %rows = arith.constant ${rows} : index
      %columns = arith.constant ${columns} : index
      %x = gpu.block_id x
      %y = gpu.block_id y
      %top = arith.muli %y, %rows : index
      %left = arith.muli %x, %columns : index
      %from_a = xegpu.create_nd_tdesc %a : !a -> !a_block
      %from_b = xegpu.create_nd_tdesc %b : !b -> !b_block
      %to_c = xegpu.create_nd_tdesc %c : !c -> !c_block
      %start = xegpu.load_nd %to_c[%top, %left] {layout = #c} : !c_block -> !c_tile
      %sums = scf.for %k = %zero to %depth step %step iter_args(%so_far = %start) -> !c_tile {
        %a_tile = xegpu.load_nd %from_a[%top, %k] {layout = #a} : !a_block -> !a_tile
        %b_tile = xegpu.load_nd %from_b[%k, %left] {layout = #b} : !b_block -> !b_tile
        %next = xegpu.dpas %a_tile, %b_tile, %so_far {layout_a = #a, layout_b = #b, layout_cd = #c}
            : !a_tile, !b_tile, !c_tile -> !c_tile
        scf.yield %next : !c_tile
      } {layout_result_0 = #c}
      xegpu.store_nd %sums, %to_c[%top, %left] {layout = #c} : !c_tile, !c_block
      gpu.return
    }
  }

  func.func @add_product(%a: !a, %b: !b, %c: !c) {
    %one = arith.constant 1 : index
    %across = arith.constant ${ceil_div(n, columns)} : index
    %down = arith.constant ${ceil_div(m, rows)} : index
    %lanes = arith.constant ${16 * grid[0] * grid[1]} : index
    gpu.launch_func @kernels::@tile blocks in (%across, %down, %one) threads in (%lanes, %one, %one)
        args(%a : !a, %b : !b, %c : !c)
    return
  }
}
