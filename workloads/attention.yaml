# Attention for each head: softmax(q kᵀ / sqrt(head_dim)) v. The inputs are `q[batch,heads,q_len,head_dim]`, and `k`
# and `v[batch,kv_heads,kv_len,head_dim]`. Several heads may share one head of keys and values. With `causal`, query i
# sees the keys up to i + kv_len - q_len.
version: 1
keys: {batch: 4, heads: 32, kv_heads: 32, q_len: 1024, kv_len: 1024, head_dim: 128, causal: false, dtype: bf16}
let:
  group: heads / kv_heads
rules:
  float-type:
    holds: dtype in [f32, f16, bf16, f8e4m3, f8e5m2]
    else: the sums are kept in f32, so dtype must be a float of at most 32 bits, not ${dtype}
  whole-groups:
    holds: kv_heads > 0 && heads % kv_heads == 0
    else: the ${heads} heads must be a multiple of the ${kv_heads} heads of keys
  every-query-sees-a-key:
    holds: "!causal || kv_len >= q_len"
    else: with causal, kv_len (${kv_len}) must be at least q_len (${q_len})
flops: "2 * batch * heads * q_len * head_dim * (causal ? 2 * kv_len - q_len + 1 : 2 * kv_len)"
inputs: [q, k, v]
payload: |
  // b: batch, h: head of keys, g: head of queries within it, i: query, j: key, d: along a head
  #queries = affine_map<(b, h, g, i, j, d) -> (b, h, g, i, d)>
  #keys = affine_map<(b, h, g, i, j, d) -> (b, h, j, d)>
  #scores = affine_map<(b, h, g, i, j, d) -> (b, h, g, i, j)>
  !given = tensor<${batch}x${heads}x${q_len}x${head_dim}x${dtype}>
  !kv = tensor<${batch}x${kv_heads}x${kv_len}x${head_dim}x${dtype}>
  !grouped = tensor<${batch}x${kv_heads}x${group}x${q_len}x${head_dim}x${dtype}>
  !wide = tensor<${batch}x${kv_heads}x${group}x${q_len}x${head_dim}xf32>
  !scores = tensor<${batch}x${kv_heads}x${group}x${q_len}x${kv_len}xf32>

  func.func @attention(%q: !given, %k: !kv, %v: !kv) -> !given {
    %queries = tensor.expand_shape %q [[0], [1, 2], [3], [4]]
        output_shape [${batch}, ${kv_heads}, ${group}, ${q_len}, ${head_dim}] : !given into !grouped
    %zero = arith.constant 0.0 : f32
    %scores = tensor.empty() : !scores
    %zero_scores = linalg.fill ins(%zero : f32) outs(%scores : !scores) -> !scores
    %products = linalg.contract indexing_maps = [#queries, #keys, #scores]
        ins(%queries, %k : !grouped, !kv) outs(%zero_scores : !scores) -> !scores

    %head_dim = arith.constant ${head_dim}.0 : f32
    %scale = math.rsqrt %head_dim : f32
    %sees_all = arith.constant ${!causal}
    %q_len = arith.constant ${q_len} : index
    %kv_len = arith.constant ${kv_len} : index
    %past = arith.subi %kv_len, %q_len : index
    %minus_infinity = arith.constant 0xFF800000 : f32
    %masked = linalg.map ins(%products : !scores) outs(%scores : !scores) (%product: f32, %unused: f32) {
      %i = linalg.index 3 : index
      %j = linalg.index 4 : index
      %last = arith.addi %i, %past : index
      %is_earlier = arith.cmpi sle, %j, %last : index
      %is_seen = arith.ori %is_earlier, %sees_all : i1
      %scaled = arith.mulf %product, %scale : f32
      %score = arith.select %is_seen, %scaled, %minus_infinity : f32
      linalg.yield %score : f32
    }
    %weights = linalg.softmax dimension(4) ins(%masked : !scores) outs(%scores : !scores) -> !scores

    %wide = tensor.empty() : !wide
    %zeros = linalg.fill ins(%zero : f32) outs(%wide : !wide) -> !wide
    %sums = linalg.contract indexing_maps = [#scores, #keys, #queries]
        ins(%weights, %v : !scores, !kv) outs(%zeros : !wide) -> !wide
    %empty = tensor.empty() : !grouped
    %rounded = linalg.copy ins(%sums : !wide) outs(%empty : !grouped) -> !grouped
    %out = tensor.collapse_shape %rounded [[0], [1, 2], [3], [4]] : !grouped into !given
    return %out : !given
  }
