# The product of `a[m,k]` and the transpose of quantized weights, which are the whole numbers in `b` times
# `scales[n,k/group]`. With `weights: int8`, `b[n,k]` is signed. With `int4`, each byte of `b[n,k/2]` holds two
# weights, the even k in its low four bits, and 8 is subtracted from each.
version: 1
keys: {m: 16, n: 14336, k: 4096, group: 128, weights: int4, dtype: bf16}
let:
  packed: weights == 'int4'
rules:
  float-type:
    holds: dtype in [f32, f16, bf16, f8e4m3, f8e5m2]
    else: the sums are kept in f32, so dtype must be a float of at most 32 bits, not ${dtype}
  weight-type:
    holds: weights in ['int4', 'int8']
    else: weights are int4 or int8, not ${weights}
  whole-groups:
    holds: group > 0 && k % group == 0 && (!packed || k % 2 == 0)
    else: k is ${k}, and must be a multiple of the group, ${group}, and with int4 of 2
inputs: [a, b, scales]
payload:
  - |
    #a = affine_map<(m, n, k) -> (m, k)>
    #b = affine_map<(m, n, k) -> (n, k)>
    #out = affine_map<(m, n, k) -> (m, n)>
    #each = affine_map<(n, group, within) -> (n, group, within)>
    #scale = affine_map<(n, group, within) -> (n, group)>
    !a = tensor<${m}x${k}x${dtype}>
    !bytes = tensor<${n}x${packed ? k / 2 : k}xi8>
    !scales = tensor<${n}x${k / group}x${dtype}>
    !wide_scales = tensor<${n}x${k / group}xf32>
    !integers = tensor<${n}x${k}xi8>
    !grouped = tensor<${n}x${k / group}x${group}xi8>
    !scaled = tensor<${n}x${k / group}x${group}xf32>
    !b = tensor<${n}x${k}xf32>
    !given = tensor<${m}x${n}x${dtype}>
    !wide = tensor<${m}x${n}xf32>

    func.func @quantized_matmul(%a: !a, %b: !bytes, %scales: !scales) -> !given {
  - when: packed
    text: |
      %integers = tensor.generate {
      ^bb0(%row: index, %column: index):
        %two = arith.constant 2 : index
        %four = arith.constant 4 : i8
        %eight = arith.constant 8 : i8
        %fifteen = arith.constant 15 : i8
        %pair = arith.divui %column, %two : index
        %byte = tensor.extract %b[%row, %pair] : !bytes
        %half = arith.remui %column, %two : index
        %half_i8 = arith.index_cast %half : index to i8
        %shift = arith.muli %half_i8, %four : i8
        %shifted = arith.shrui %byte, %shift : i8
        %bits = arith.andi %shifted, %fifteen : i8
        %value = arith.subi %bits, %eight : i8
        tensor.yield %value : i8
      } : !integers
  - when: not packed
    text: |
      %integers = tensor.cast %b : !bytes to !integers
  - |2
      %grouped = tensor.expand_shape %integers [[0], [1, 2]] output_shape [${n}, ${k / group}, ${group}] : !integers into !grouped
      %empty_scales = tensor.empty() : !wide_scales
      %wide_scales = linalg.copy ins(%scales : !scales) outs(%empty_scales : !wide_scales) -> !wide_scales
      %empty_scaled = tensor.empty() : !scaled
      %scaled = linalg.generic {indexing_maps = [#each, #scale, #each], iterator_types = ["parallel", "parallel", "parallel"]}
          ins(%grouped, %wide_scales : !grouped, !wide_scales) outs(%empty_scaled : !scaled) {
      ^bb0(%integer: i8, %scale: f32, %unused: f32):
        %real = arith.sitofp %integer : i8 to f32
        %weight = arith.mulf %real, %scale : f32
        linalg.yield %weight : f32
      } -> !scaled
      %weights = tensor.collapse_shape %scaled [[0], [1, 2]] : !scaled into !b

      %wide = tensor.empty() : !wide
      %zero = arith.constant 0.0 : f32
      %zeros = linalg.fill ins(%zero : f32) outs(%wide : !wide) -> !wide
      %result = linalg.matmul indexing_maps = [#a, #b, #out] ins(%a, %weights : !a, !b) outs(%zeros : !wide) -> !wide

      %empty = tensor.empty() : !given
      %out = linalg.copy ins(%result : !wide) outs(%empty : !given) -> !given
      return %out : !given
    }
