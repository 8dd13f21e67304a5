// RUN: lh opt %s --lh-vectorize-tiles=tile=12,32,32 --canonicalize | FileCheck %s --implicit-check-not=linalg --implicit-check-not=mask

// The last tile has 2 rows, and is read whole all the same.
// CHECK: %[[ZEROS:.*]] = arith.constant dense<0.0{{.*}}> : vector<12x32xf32>
// CHECK: scf.forall (%[[ROW:.*]], %{{.*}}) =
// CHECK:   %[[SUMS:.*]] = scf.for %[[K:.*]] = {{.*}} = %[[ZEROS]])
// CHECK:     vector.transfer_read %arg0[%[[ROW]], %[[K]]], %{{.*}} : tensor<14x64xf32>, vector<12x32xf32>
// CHECK:     vector.contract {{.*}} into vector<12x32xf32>
// CHECK:   vector.transfer_write %[[SUMS]], {{.*}} : vector<12x32xf32>, tensor<?x32xf32>
func.func @f(%a: tensor<14x64xf32>, %b: tensor<64x32xf32>) -> tensor<14x32xf32> {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<14x32xf32>
  %result = scf.forall (%i, %j) = (0, 0) to (14, 32) step (12, 32) shared_outs(%out = %empty) -> tensor<14x32xf32> {
    %rows = affine.min affine_map<(i) -> (14 - i, 12)>(%i)
    %tile = tensor.extract_slice %out[%i, 0] [%rows, 32] [1, 1] : tensor<14x32xf32> to tensor<?x32xf32>
    %zeros = linalg.fill ins(%zero : f32) outs(%tile : tensor<?x32xf32>) -> tensor<?x32xf32>
    %sums = scf.for %k = %c0 to %c64 step %c32 iter_args(%acc = %zeros) -> tensor<?x32xf32> {
      %x = tensor.extract_slice %a[%i, %k] [%rows, 32] [1, 1] : tensor<14x64xf32> to tensor<?x32xf32>
      %y = tensor.extract_slice %b[%k, 0] [32, 32] [1, 1] : tensor<64x32xf32> to tensor<32x32xf32>
      %z = linalg.matmul ins(%x, %y : tensor<?x32xf32>, tensor<32x32xf32>) outs(%acc : tensor<?x32xf32>) -> tensor<?x32xf32>
      scf.yield %z : tensor<?x32xf32>
    }
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %sums into %out[%i, 0] [%rows, 32] [1, 1] : tensor<?x32xf32> into tensor<14x32xf32>
    }
  } {mapping = [#gpu.block<y>, #gpu.block<x>]}
  return %result : tensor<14x32xf32>
}
