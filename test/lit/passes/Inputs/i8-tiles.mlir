// A product of bytes on whole tiles.
func.func @f(%a: memref<12x64xi8>, %b: memref<64x32xi8>, %out: memref<12x32xi32>) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %end = arith.constant 64 : index
  %pad = arith.constant 0 : i8
  %zero = arith.constant dense<0> : vector<12x32xi32>
  scf.forall (%i, %j) = (0, 0) to (12, 32) step (12, 32) {
    %sum = scf.for %k = %c0 to %end step %c32 iter_args(%acc = %zero) -> vector<12x32xi32> {
      %x = vector.transfer_read %a[%i, %k], %pad : memref<12x64xi8>, vector<12x32xi8>
      %y = vector.transfer_read %b[%k, %j], %pad : memref<64x32xi8>, vector<32x32xi8>
      %z = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
                            iterator_types = ["parallel", "parallel", "reduction"]}
          %x, %y, %acc : vector<12x32xi8>, vector<32x32xi8> into vector<12x32xi32>
      scf.yield %z : vector<12x32xi32>
    }
    vector.transfer_write %sum, %out[%i, %j] : vector<12x32xi32>, memref<12x32xi32>
  }
  return
}
