// RUN: lh opt %s --split-input-file --verify-diagnostics
// The stock tool knows nothing of them, and takes even the wrong ones.
// RUN: mlir-opt %s --split-input-file -o /dev/null

func.func private @right(memref<?x4xf32> {lh.sizes = [{name = "batch * (heads - 1)", least = 1, multiple = 2}, {}]})
    attributes {lh.ukernel = "cpu f32 6x16", lh.subgroup_tile = array<i64: 8, 16>, lh.has_producer}

// -----
// expected-error @below {{unknown attribute 'lh.ukernle'; did you mean 'lh.ukernel'?}}
func.func private @f() attributes {lh.ukernle = "cpu f32 6x16"}

// -----
// expected-error @below {{'lh.loop' belongs on a loop}}
func.func private @f() attributes {lh.loop = "depth"}

// -----
// expected-error @below {{'lh.sizes' belongs on an argument of a function}}
func.func private @f() attributes {lh.sizes = []}

// -----
// expected-error @below {{'lh.ukernel' belongs on a function}}
func.func private @f(i32 {lh.ukernel = "cpu f32 6x16"})

// -----
// expected-error @below {{'lh.sizes' cannot stand on a result}}
func.func private @f() -> (memref<?xf32> {lh.sizes = [{}]})

// -----
// expected-error @below {{'lh.sizes' must be a list with a dictionary for each dimension}}
func.func private @f(memref<?x4xf32> {lh.sizes = [{name = "m"}]})

// -----
// expected-error @below {{'name' is a formula}}
func.func private @f(memref<?xf32> {lh.sizes = [{name = "m *"}]})

// -----
// expected-error @below {{'multiple' are positive}}
func.func private @f(memref<?xf32> {lh.sizes = [{multiple = 0}]})

// -----
// expected-error @below {{'lh.subgroup_tile' must be an array<i64> of two positive sizes, and is array<i64: 8>}}
func.func private @f() attributes {lh.subgroup_tile = array<i64: 8>}

// -----
func.func @f(%n: index) {
  // expected-error @below {{'lh.loop' must be one of the strings rows, columns, depth, copy, and is "k"}}
  scf.for %i = %n to %n step %n {
  } {lh.loop = "k"}
  return
}

// -----
func.func @f(%a: memref<4x4xf32>, %i: index, %v: vector<2x2xf32>) {
  // expected-error @below {{'lh.inside' must be an array<i64> with a count for each dimension}}
  vector.transfer_write %v, %a[%i, %i] {lh.inside = array<i64: 1>} : vector<2x2xf32>, memref<4x4xf32>
  return
}
