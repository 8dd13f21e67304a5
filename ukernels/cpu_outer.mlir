// A register tile's K loop as upstream's outer products. lh.loop lets k_unroll apply to it.

!af32_16 = memref<6x?xf32, strided<[?, ?], offset: ?>>
!bf32_16 = memref<?x16xf32, strided<[?, 1], offset: ?>>
func.func @outer_f32_6x16(%a: !af32_16, %b: !bf32_16) -> vector<6x16xf32>
    attributes {lh.ukernel = "cpu f32 6x16"} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %zero = arith.constant dense<0.0> : vector<6x16xf32>
  %depth = memref.dim %a, %c1 : !af32_16
  %all = scf.for %k = %c0 to %depth step %c1 iter_args(%sums = %zero) -> vector<6x16xf32> {
    %a0 = memref.load %a[%c0, %k] : !af32_16
    %a1 = memref.load %a[%c1, %k] : !af32_16
    %a2 = memref.load %a[%c2, %k] : !af32_16
    %a3 = memref.load %a[%c3, %k] : !af32_16
    %a4 = memref.load %a[%c4, %k] : !af32_16
    %a5 = memref.load %a[%c5, %k] : !af32_16
    %column = vector.from_elements %a0, %a1, %a2, %a3, %a4, %a5 : vector<6xf32>
    %row = vector.load %b[%k, %c0] : !bf32_16, vector<16xf32>
    %next = vector.outerproduct %column, %row, %sums : vector<6xf32>, vector<16xf32>
    scf.yield %next : vector<6x16xf32>
  } {lh.loop = "depth"}
  return %all : vector<6x16xf32>
}

!af64_8 = memref<6x?xf64, strided<[?, ?], offset: ?>>
!bf64_8 = memref<?x8xf64, strided<[?, 1], offset: ?>>
func.func @outer_f64_6x8(%a: !af64_8, %b: !bf64_8) -> vector<6x8xf64>
    attributes {lh.ukernel = "cpu f64 6x8"} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %zero = arith.constant dense<0.0> : vector<6x8xf64>
  %depth = memref.dim %a, %c1 : !af64_8
  %all = scf.for %k = %c0 to %depth step %c1 iter_args(%sums = %zero) -> vector<6x8xf64> {
    %a0 = memref.load %a[%c0, %k] : !af64_8
    %a1 = memref.load %a[%c1, %k] : !af64_8
    %a2 = memref.load %a[%c2, %k] : !af64_8
    %a3 = memref.load %a[%c3, %k] : !af64_8
    %a4 = memref.load %a[%c4, %k] : !af64_8
    %a5 = memref.load %a[%c5, %k] : !af64_8
    %column = vector.from_elements %a0, %a1, %a2, %a3, %a4, %a5 : vector<6xf64>
    %row = vector.load %b[%k, %c0] : !bf64_8, vector<8xf64>
    %next = vector.outerproduct %column, %row, %sums : vector<6xf64>, vector<8xf64>
    scf.yield %next : vector<6x8xf64>
  } {lh.loop = "depth"}
  return %all : vector<6x8xf64>
}
