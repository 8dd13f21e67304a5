// A product on whole tiles, in four steps of K.
func.func @f(%a: memref<64x128xf16>, %b: memref<128x64xf16>, %out: memref<64x64xf32>) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %end = arith.constant 128 : index
  %pad = arith.constant 0.0 : f16
  %zero = arith.constant dense<0.0> : vector<32x32xf32>
  scf.forall (%i, %j) = (0, 0) to (64, 64) step (32, 32) {
    %sum = scf.for %k = %c0 to %end step %c32 iter_args(%acc = %zero) -> vector<32x32xf32> {
      %x = vector.transfer_read %a[%i, %k], %pad : memref<64x128xf16>, vector<32x32xf16>
      %y = vector.transfer_read %b[%k, %j], %pad : memref<128x64xf16>, vector<32x32xf16>
      %z = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
                            iterator_types = ["parallel", "parallel", "reduction"]}
          %x, %y, %acc : vector<32x32xf16>, vector<32x32xf16> into vector<32x32xf32>
      scf.yield %z : vector<32x32xf32>
    }
    vector.transfer_write %sum, %out[%i, %j] : vector<32x32xf32>, memref<64x64xf32>
  }
  return
}
