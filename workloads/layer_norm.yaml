# Brings each row of `x` to a mean of 0 and a variance of 1. It then multiplies by `weight` and adds `bias`, which
# have a value for each column.
version: 1
keys: {rows: 16384, columns: 4096, epsilon: 1.0e-5, dtype: bf16}
rules:
  float-type:
    holds: dtype in [f32, f16, bf16, f8e4m3, f8e5m2]
    else: the sums are kept in f32, so dtype must be a float of at most 32 bits, not ${dtype}
flops: 7 * rows * columns
inputs: [x, weight, bias]
payload: |
  #all = affine_map<(row, column) -> (row, column)>
  #row = affine_map<(row, column) -> (row)>
  #column = affine_map<(row, column) -> (column)>
  !given = tensor<${rows}x${columns}x${dtype}>
  !wide = tensor<${rows}x${columns}xf32>
  !per_row = tensor<${rows}xf32>
  !given_row = tensor<${columns}x${dtype}>
  !wide_row = tensor<${columns}xf32>

  func.func @layer_norm(%x: !given, %weight: !given_row, %bias: !given_row) -> !given {
    %wide = tensor.empty() : !wide
    %per_row = tensor.empty() : !per_row
    %zero = arith.constant 0.0 : f32
    %zeros = linalg.fill ins(%zero : f32) outs(%per_row : !per_row) -> !per_row
    %values = linalg.copy ins(%x : !given) outs(%wide : !wide) -> !wide
    %wide_row = tensor.empty() : !wide_row
    %weights = linalg.copy ins(%weight : !given_row) outs(%wide_row : !wide_row) -> !wide_row
    %biases = linalg.copy ins(%bias : !given_row) outs(%wide_row : !wide_row) -> !wide_row
    %count = arith.constant ${columns}.0 : f32
    %epsilon = arith.constant ${epsilon} : f32

    // The mean goes first, so that the variance of data far from zero does not cancel.
    %sums = linalg.reduce {arith.addf} ins(%values : !wide) outs(%zeros : !per_row) dimensions = [1]
    %means = linalg.map ins(%sums : !per_row) outs(%per_row : !per_row) (%sum: f32, %unused: f32) {
      %mean = arith.divf %sum, %count : f32
      linalg.yield %mean : f32
    }
    %centred = linalg.elementwise kind=#linalg.elementwise_kind<sub> indexing_maps = [#all, #row, #all]
        ins(%values, %means : !wide, !per_row) outs(%wide : !wide) -> !wide
    %squares = linalg.reduce ins(%centred : !wide) outs(%zeros : !per_row) dimensions = [1] (%value: f32, %sum: f32) {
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
    %result = linalg.generic {indexing_maps = [#all, #row, #column, #column, #all], iterator_types = ["parallel", "parallel"]}
        ins(%centred, %factors, %weights, %biases : !wide, !per_row, !wide_row, !wide_row) outs(%wide : !wide) {
    ^bb0(%value: f32, %factor: f32, %w: f32, %b: f32, %unused: f32):
      %normal = arith.mulf %value, %factor : f32
      %scaled = arith.mulf %normal, %w : f32
      %shifted = arith.addf %scaled, %b : f32
      linalg.yield %shifted : f32
    } -> !wide

    %empty = tensor.empty() : !given
    %out = linalg.copy ins(%result : !wide) outs(%empty : !given) -> !given
    return %out : !given
  }
