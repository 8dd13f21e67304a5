// RUN: lh opt %s --lh-lower-math | FileCheck %s --implicit-check-not=bf16 --implicit-check-not=math.exp
// RUN: lh opt %s --lh-lower-math=keep=bf16,exp2 | FileCheck %s --check-prefix=KEEP
// RUN: lh opt %s --lh-approximate-math=only=erf | FileCheck %s --check-prefix=ONLY
// RUN: %exits 1 lh opt %s --lh-lower-math=keep=exp3 | grep "cannot keep 'exp3'; it can keep bf16, absi"

// CHECK: scf.for {{.*}} -> (i16)
// CHECK:   scf.if {{.*}} -> (i16)
// KEEP: arith.extf {{.*}} : bf16 to f32
// KEEP: math.exp2 {{.*}} : f32
// KEEP: arith.truncf {{.*}} : f32 to bf16
// ONLY: math.exp {{.*}} : f32
func.func @carried(%bits: i16, %count: index, %grows: i1) -> i16 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : bf16
  %x = arith.bitcast %bits : i16 to bf16
  %last = scf.for %i = %c0 to %count step %c1 iter_args(%value = %one) -> bf16 {
    %next = scf.if %grows -> bf16 {
      %grown = math.exp %value : bf16
      scf.yield %grown : bf16
    } else {
      %larger = arith.maximumf %value, %x : bf16
      scf.yield %larger : bf16
    }
    scf.yield %next : bf16
  }
  %chosen = arith.select %grows, %last, %x : bf16
  %result = arith.bitcast %chosen : bf16 to i16
  return %result : i16
}
