# The products of a mixture of experts. The inputs are `a[m,k]`, `b[groups,n,k]` and `ends[groups]`. The rows of `a`
# up to `ends[g]` are multiplied by the transpose of `b[g]`, and the last end is m.
version: 1
keys: {m: 4096, n: 14336, k: 4096, groups: 8, dtype: bf16}
rules:
  float-type:
    holds: dtype in [f32, f16, bf16, f8e4m3, f8e5m2]
    else: the sums are kept in f32, so dtype must be a float of at most 32 bits, not ${dtype}
  some-group:
    holds: groups > 0
    else: there must be a group
flops: 2 * m * n * k
inputs: [a, b, {name: ends, from: 0, to: m, sorted: true}]
payload: |
  #row = affine_map<(m, group) -> (m)>
  #end = affine_map<(m, group) -> (group)>
  #a = affine_map<(m, n, k) -> (m, k)>
  #group = affine_map<(m, n, k) -> (m)>
  #out = affine_map<(m, n, k) -> (m, n)>
  !a = tensor<${m}x${k}x${dtype}>
  !wide_a = tensor<${m}x${k}xf32>
  !b = tensor<${groups}x${n}x${k}x${dtype}>
  !ends = tensor<${groups}xi32>
  !per_row = tensor<${m}xi32>
  !given = tensor<${m}x${n}x${dtype}>
  !wide = tensor<${m}x${n}xf32>

  func.func @grouped_matmul(%a: !a, %b: !b, %ends: !ends) -> !given {
    // A row's group is the number of groups that end before it.
    %none = arith.constant 0 : i32
    %per_row = tensor.empty() : !per_row
    %nones = linalg.fill ins(%none : i32) outs(%per_row : !per_row) -> !per_row
    %groups = linalg.generic {indexing_maps = [#end, #row], iterator_types = ["parallel", "reduction"]}
        ins(%ends : !ends) outs(%nones : !per_row) {
    ^bb0(%end: i32, %count: i32):
      %index = linalg.index 0 : index
      %row = arith.index_cast %index : index to i32
      %ended = arith.cmpi sle, %end, %row : i32
      %step = arith.extui %ended : i1 to i32
      %next = arith.addi %count, %step : i32
      linalg.yield %next : i32
    } -> !per_row

    %empty_a = tensor.empty() : !wide_a
    %wide_a = linalg.copy ins(%a : !a) outs(%empty_a : !wide_a) -> !wide_a
    %wide = tensor.empty() : !wide
    %zero = arith.constant 0.0 : f32
    %zeros = linalg.fill ins(%zero : f32) outs(%wide : !wide) -> !wide
    %result = linalg.generic {indexing_maps = [#a, #group, #out], iterator_types = ["parallel", "parallel", "reduction"]}
        ins(%wide_a, %groups : !wide_a, !per_row) outs(%zeros : !wide) {
    ^bb0(%x: f32, %group: i32, %sum: f32):
      %g = arith.index_cast %group : i32 to index
      %n = linalg.index 1 : index
      %k = linalg.index 2 : index
      %weight = tensor.extract %b[%g, %n, %k] : !b
      %w = arith.${dtype == f32 ? 'bitcast' : 'extf'} %weight : ${dtype} to f32
      %product = arith.mulf %x, %w : f32
      %next = arith.addf %sum, %product : f32
      linalg.yield %next : f32
    } -> !wide

    %empty = tensor.empty() : !given
    %out = linalg.copy ins(%result : !wide) outs(%empty : !given) -> !given
    return %out : !given
  }
