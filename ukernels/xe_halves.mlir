// A K step in two halves, each loaded just before its DPAS: more loads, and fewer registers in use.

!sums = vector<32x64xf32>

func.func @halves_f16(%a: memref<?x?xf16>, %b: memref<?x?xf16>, %row: index, %column: index, %k: index,
    %sums: !sums) -> !sums attributes {lh.ukernel = "xe f16 32x64x32"} {
  %c16 = arith.constant 16 : index
  %k1 = arith.addi %k, %c16 : index
  %rows = xegpu.create_nd_tdesc %a : memref<?x?xf16> -> !xegpu.tensor_desc<32x16xf16>
  %columns = xegpu.create_nd_tdesc %b : memref<?x?xf16> -> !xegpu.tensor_desc<16x64xf16>
  %a0 = xegpu.load_nd %rows[%row, %k] : !xegpu.tensor_desc<32x16xf16> -> vector<32x16xf16>
  %b0 = xegpu.load_nd %columns[%k, %column] : !xegpu.tensor_desc<16x64xf16> -> vector<16x64xf16>
  %sums0 = xegpu.dpas %a0, %b0, %sums : vector<32x16xf16>, vector<16x64xf16>, !sums -> !sums
  %a1 = xegpu.load_nd %rows[%row, %k1] : !xegpu.tensor_desc<32x16xf16> -> vector<32x16xf16>
  %b1 = xegpu.load_nd %columns[%k1, %column] : !xegpu.tensor_desc<16x64xf16> -> vector<16x64xf16>
  %sums1 = xegpu.dpas %a1, %b1, %sums0 : vector<32x16xf16>, vector<16x64xf16>, !sums -> !sums
  return %sums1 : !sums
}

func.func @halves_bf16(%a: memref<?x?xbf16>, %b: memref<?x?xbf16>, %row: index, %column: index, %k: index,
    %sums: !sums) -> !sums attributes {lh.ukernel = "xe bf16 32x64x32"} {
  %c16 = arith.constant 16 : index
  %k1 = arith.addi %k, %c16 : index
  %rows = xegpu.create_nd_tdesc %a : memref<?x?xbf16> -> !xegpu.tensor_desc<32x16xbf16>
  %columns = xegpu.create_nd_tdesc %b : memref<?x?xbf16> -> !xegpu.tensor_desc<16x64xbf16>
  %a0 = xegpu.load_nd %rows[%row, %k] : !xegpu.tensor_desc<32x16xbf16> -> vector<32x16xbf16>
  %b0 = xegpu.load_nd %columns[%k, %column] : !xegpu.tensor_desc<16x64xbf16> -> vector<16x64xbf16>
  %sums0 = xegpu.dpas %a0, %b0, %sums : vector<32x16xbf16>, vector<16x64xbf16>, !sums -> !sums
  %a1 = xegpu.load_nd %rows[%row, %k1] : !xegpu.tensor_desc<32x16xbf16> -> vector<32x16xbf16>
  %b1 = xegpu.load_nd %columns[%k1, %column] : !xegpu.tensor_desc<16x64xbf16> -> vector<16x64xbf16>
  %sums1 = xegpu.dpas %a1, %b1, %sums0 : vector<32x16xbf16>, vector<16x64xbf16>, !sums -> !sums
  return %sums1 : !sums
}
