// RUN: lh opt %s --lh-widen-float8 --canonicalize | FileCheck %s

// It is the high byte of an f16.
// CHECK-LABEL: @e5m2
// CHECK: %[[HIGH:.*]] = arith.shli
// CHECK: %[[HALF:.*]] = arith.bitcast %[[HIGH]] : vector<8xi16> to vector<8xf16>
// CHECK: arith.extf %[[HALF]] : vector<8xf16> to vector<8xf32>
func.func @e5m2(%x: vector<8xf8E5M2>) -> vector<8xf32> {
  %wide = arith.extf %x : vector<8xf8E5M2> to vector<8xf32>
  return %wide : vector<8xf32>
}

// Unlike lh-lower-math, it leaves everything else alone.
// CHECK-LABEL: @e4m3
// CHECK-NOT: arith.extf {{.*}} f8E4M3FN to
// CHECK: arith.mulf {{.*}} : f16
// CHECK: math.exp {{.*}} : f16
func.func @e4m3(%x: f8E4M3FN) -> f16 {
  %wide = arith.extf %x : f8E4M3FN to f16
  %power = math.exp %wide : f16
  return %power : f16
}
