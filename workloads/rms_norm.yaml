# Divides each row of `x` by the root of its mean square. It then multiplies by `weight`, which has a value for each
# column.
version: 1
keys: {rows: 16384, columns: 4096, epsilon: 1.0e-6, dtype: bf16}
rules:
  float-type:
    holds: dtype in [f32, f16, bf16, f8e4m3, f8e5m2]
    else: the sums are kept in f32, so dtype must be a float of at most 32 bits, not ${dtype}
flops: 4 * rows * columns
inputs: [x, weight]
payload: |
  #all = affine_map<(row, column) -> (row, column)>
  #row = affine_map<(row, column) -> (row)>
  #column = affine_map<(row, column) -> (column)>
  !given = tensor<${rows}x${columns}x${dtype}>
  !wide = tensor<${rows}x${columns}xf32>
  !per_row = tensor<${rows}xf32>
  !given_row = tensor<${columns}x${dtype}>
  !wide_row = tensor<${columns}xf32>

  func.func @rms_norm(%x: !given, %weight: !given_row) -> !given {
    %wide = tensor.empty() : !wide
    %per_row = tensor.empty() : !per_row
    %zero = arith.constant 0.0 : f32
    %zeros = linalg.fill ins(%zero : f32) outs(%per_row : !per_row) -> !per_row
    %values = linalg.copy ins(%x : !given) outs(%wide : !wide) -> !wide
    %wide_row = tensor.empty() : !wide_row
    %weights = linalg.copy ins(%weight : !given_row) outs(%wide_row : !wide_row) -> !wide_row
    %count = arith.constant ${columns}.0 : f32
    %epsilon = arith.constant ${epsilon} : f32

    %squares = linalg.reduce ins(%values : !wide) outs(%zeros : !per_row) dimensions = [1] (%value: f32, %sum: f32) {
      %square = arith.mulf %value, %value : f32
      %next = arith.addf %sum, %square : f32
      linalg.yield %next : f32
    }
    %factors = linalg.map ins(%squares : !per_row) outs(%per_row : !per_row) (%sum: f32, %unused: f32) {
      %mean = arith.divf %sum, %count : f32
      %padded = arith.addf %mean, %epsilon : f32
      %factor = math.rsqrt %padded : f32
      linalg.yield %factor : f32
    }
    %result = linalg.generic {indexing_maps = [#all, #row, #column, #all], iterator_types = ["parallel", "parallel"]}
        ins(%values, %factors, %weights : !wide, !per_row, !wide_row) outs(%wide : !wide) {
    ^bb0(%value: f32, %factor: f32, %w: f32, %unused: f32):
      %normal = arith.mulf %value, %factor : f32
      %scaled = arith.mulf %normal, %w : f32
      linalg.yield %scaled : f32
    } -> !wide

    %empty = tensor.empty() : !given
    %out = linalg.copy ins(%result : !wide) outs(%empty : !given) -> !given
    return %out : !given
  }
