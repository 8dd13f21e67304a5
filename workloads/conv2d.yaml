# A convolution of `x[batch,height,width,channels]` with `w[filters,kernel,kernel,channels]`. The result also has its
# channels last.
version: 1
keys: {batch: 64, height: 56, width: 56, channels: 64, filters: 64, kernel: 3, stride: 1, padding: 1, dtype: bf16}
let:
  padded_height: height + 2 * padding
  padded_width: width + 2 * padding
  out_height: (padded_height - kernel) / stride + 1
  out_width: (padded_width - kernel) / stride + 1
rules:
  float-type:
    holds: dtype in [f32, f16, bf16, f8e4m3, f8e5m2]
    else: the sums are kept in f32, so dtype must be a float of at most 32 bits, not ${dtype}
  filter-fits:
    holds: stride > 0 && kernel > 0 && kernel <= min(padded_height, padded_width)
    else: a filter of ${kernel} must fit in the padded ${padded_height} x ${padded_width}, and the stride, ${stride}, be at least 1
inputs: [x, w]
payload: |
  !x = tensor<${batch}x${height}x${width}x${channels}x${dtype}>
  !padded = tensor<${batch}x${padded_height}x${padded_width}x${channels}x${dtype}>
  !w = tensor<${filters}x${kernel}x${kernel}x${channels}x${dtype}>
  !given = tensor<${batch}x${out_height}x${out_width}x${filters}x${dtype}>
  !wide = tensor<${batch}x${out_height}x${out_width}x${filters}xf32>

  func.func @conv2d(%x: !x, %w: !w) -> !given {
    %outside = arith.constant 0.0 : ${dtype}
    %padded = tensor.pad %x low[0, ${padding}, ${padding}, 0] high[0, ${padding}, ${padding}, 0] {
    ^bb0(%image: index, %row: index, %column: index, %channel: index):
      tensor.yield %outside : ${dtype}
    } : !x to !padded
    %wide = tensor.empty() : !wide
    %zero = arith.constant 0.0 : f32
    %zeros = linalg.fill ins(%zero : f32) outs(%wide : !wide) -> !wide
    %result = linalg.conv_2d_nhwc_fhwc {strides = dense<${stride}> : tensor<2xi64>}
        ins(%padded, %w : !padded, !w) outs(%zeros : !wide) -> !wide

    %empty = tensor.empty() : !given
    %out = linalg.copy ins(%result : !wide) outs(%empty : !given) -> !given
    return %out : !given
  }
