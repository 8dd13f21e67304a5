# The first half of a language model's MLP: silu(a gateᵀ) times (a upᵀ), element by element. The inputs are `a[m,k]`,
# `gate[n,k]` and `up[n,k]`.
version: 1
keys: {m: 2048, n: 14336, k: 4096, dtype: bf16}
rules:
  float-type:
    holds: dtype in [f32, f16, bf16, f8e4m3, f8e5m2]
    else: the sums are kept in f32, so dtype must be a float of at most 32 bits, not ${dtype}
inputs: [a, gate, up]
payload: |
  #a = affine_map<(m, n, k) -> (m, k)>
  #b = affine_map<(m, n, k) -> (n, k)>
  #out = affine_map<(m, n, k) -> (m, n)>
  !a = tensor<${m}x${k}x${dtype}>
  !b = tensor<${n}x${k}x${dtype}>
  !given = tensor<${m}x${n}x${dtype}>
  !wide = tensor<${m}x${n}xf32>

  func.func @gated_matmul(%a: !a, %gate: !b, %up: !b) -> !given {
    %wide = tensor.empty() : !wide
    %zero = arith.constant 0.0 : f32
    %zeros = linalg.fill ins(%zero : f32) outs(%wide : !wide) -> !wide
    %gates = linalg.matmul indexing_maps = [#a, #b, #out] ins(%a, %gate : !a, !b) outs(%zeros : !wide) -> !wide
    %ups = linalg.matmul indexing_maps = [#a, #b, #out] ins(%a, %up : !a, !b) outs(%zeros : !wide) -> !wide
    %result = linalg.map ins(%gates, %ups : !wide, !wide) outs(%wide : !wide) (%g: f32, %u: f32, %unused: f32) {
      %one = arith.constant 1.0 : f32
      %minus = arith.negf %g : f32
      %exp = math.exp %minus : f32
      %divisor = arith.addf %exp, %one : f32
      %silu = arith.divf %g, %divisor : f32
      %gated = arith.mulf %silu, %u : f32
      linalg.yield %gated : f32
    }

    %empty = tensor.empty() : !given
    %out = linalg.copy ins(%result : !wide) outs(%empty : !given) -> !given
    return %out : !given
  }
