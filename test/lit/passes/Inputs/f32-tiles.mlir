// A product on whole tiles. Its last 2 rows fill no tile.
func.func @f(%a: memref<14x64xf32>, %b: memref<64x64xf32>, %out: memref<14x64xf32>) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %end = arith.constant 64 : index
  %pad = arith.constant 0.0 : f32
  %zero = arith.constant dense<0.0> : vector<12x32xf32>
  scf.forall (%i, %j) = (0, 0) to (14, 64) step (12, 32) {
    %sum = scf.for %k = %c0 to %end step %c32 iter_args(%acc = %zero) -> vector<12x32xf32> {
      %x = vector.transfer_read %a[%i, %k], %pad : memref<14x64xf32>, vector<12x32xf32>
      %y = vector.transfer_read %b[%k, %j], %pad : memref<64x64xf32>, vector<32x32xf32>
      %z = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
                            iterator_types = ["parallel", "parallel", "reduction"]}
          %x, %y, %acc : vector<12x32xf32>, vector<32x32xf32> into vector<12x32xf32>
      scf.yield %z : vector<12x32xf32>
    }
    vector.transfer_write %sum, %out[%i, %j] : vector<12x32xf32>, memref<14x64xf32>
  }
  return
}
