# The softmax of each row of `x`.
version: 1
keys: {rows: 16384, columns: 4096, dtype: bf16}
rules:
  float-type:
    holds: dtype in [f32, f16, bf16, f8e4m3, f8e5m2]
    else: the sums are kept in f32, so dtype must be a float of at most 32 bits, not ${dtype}
flops: 5 * rows * columns
inputs: [x]
payload: |
  !given = tensor<${rows}x${columns}x${dtype}>
  !wide = tensor<${rows}x${columns}xf32>

  func.func @softmax(%x: !given) -> !given {
    %wide = tensor.empty() : !wide
    %values = linalg.copy ins(%x : !given) outs(%wide : !wide) -> !wide
    %result = linalg.softmax dimension(1) ins(%values : !wide) outs(%wide : !wide) -> !wide
    %empty = tensor.empty() : !given
    %out = linalg.copy ins(%result : !wide) outs(%empty : !given) -> !given
    return %out : !given
  }
