#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map1 = affine_map<(d0, d1) -> ()>
#map2 = affine_map<(d0, d1) -> (d0, d1)>
#map3 = affine_map<(d0) -> (d0)>
#map4 = affine_map<(d0, d1) -> (0, d1)>
#map5 = affine_map<(d0, d1) -> (d0, 0)>
#map6 = affine_map<(d0, d1, d2, d3) -> (d2, d3)>
#map7 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map8 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>
#map9 = affine_map<(d0, d1, d2, d3) -> ()>
module {
  func.func @main(%arg0: tensor<2x4x?x32xbf16>, %arg1: tensor<2x4x?x32xbf16>, %arg2: tensor<2x4x?x32xbf16>) -> tensor<2x4x?x32xbf16> {
    %true = arith.constant true
    %c0_i64 = arith.constant 0 : i64
    %c1_i64 = arith.constant 1 : i64
    %c2_i64 = arith.constant 2 : i64
    %c4_i64 = arith.constant 4 : i64
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c8_i64 = arith.constant 8 : i64
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 0xFF800000 : f32
    %false = arith.constant false
    %cst_1 = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_2 = arith.constant dense<0xFF800000> : tensor<f32>
    %cst_3 = arith.constant dense<true> : tensor<i1>
    %cst_4 = arith.constant 0xFFF0000000000000 : f64
    %cst_5 = arith.constant 0.42044820762685725 : f64
    %dim = tensor.dim %arg0, %c2 : tensor<2x4x?x32xbf16>
    %0 = arith.index_cast %dim : index to i64
    %1 = tensor.empty(%dim) : tensor<2x4x?x32xf32>
    %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg0 : tensor<2x4x?x32xbf16>) outs(%1 : tensor<2x4x?x32xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %81 = arith.extf %in : bf16 to f32
      linalg.yield %81 : f32
    } -> tensor<2x4x?x32xf32>
    %dim_6 = tensor.dim %arg1, %c2 : tensor<2x4x?x32xbf16>
    %3 = tensor.empty(%dim_6) : tensor<2x4x?x32xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg1 : tensor<2x4x?x32xbf16>) outs(%3 : tensor<2x4x?x32xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %81 = arith.extf %in : bf16 to f32
      linalg.yield %81 : f32
    } -> tensor<2x4x?x32xf32>
    %dim_7 = tensor.dim %arg2, %c2 : tensor<2x4x?x32xbf16>
    %5 = tensor.empty(%dim_7) : tensor<2x4x?x32xf32>
    %6 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg2 : tensor<2x4x?x32xbf16>) outs(%5 : tensor<2x4x?x32xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %81 = arith.extf %in : bf16 to f32
      linalg.yield %81 : f32
    } -> tensor<2x4x?x32xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%2 : tensor<2x4x?x32xf32>) outs(%1 : tensor<2x4x?x32xf32>) {
    ^bb0(%in: f32, %out: f32):
      %81 = arith.truncf %cst_5 : f64 to f32
      %82 = arith.mulf %in, %81 : f32
      linalg.yield %82 : f32
    } -> tensor<2x4x?x32xf32>
    %8 = arith.cmpi sge, %0, %c0_i64 : i64
    cf.assert %8, "negative values not allowed in new dimensions"
    cf.assert %8, "negative values not allowed in new dimensions"
    %9 = tensor.empty(%dim, %dim) : tensor<?x?xi1>
    %10 = linalg.generic {indexing_maps = [#map1, #map2], iterator_types = ["parallel", "parallel"]} ins(%cst_3 : tensor<i1>) outs(%9 : tensor<?x?xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<?x?xi1>
    %11 = tensor.empty(%dim) : tensor<?xi64>
    %12 = linalg.generic {indexing_maps = [#map3], iterator_types = ["parallel"]} outs(%11 : tensor<?xi64>) {
    ^bb0(%out: i64):
      %81 = linalg.index 0 : index
      %82 = arith.index_cast %81 : index to i64
      linalg.yield %82 : i64
    } -> tensor<?xi64>
    %expanded = tensor.expand_shape %12 [[0, 1]] output_shape [1, %dim] : tensor<?xi64> into tensor<1x?xi64>
    %expanded_8 = tensor.expand_shape %12 [[0, 1]] output_shape [%dim, 1] : tensor<?xi64> into tensor<?x1xi64>
    %13 = tensor.empty(%dim, %dim) : tensor<?x?xi64>
    %14 = linalg.generic {indexing_maps = [#map4, #map5, #map2], iterator_types = ["parallel", "parallel"]} ins(%expanded, %expanded_8 : tensor<1x?xi64>, tensor<?x1xi64>) outs(%13 : tensor<?x?xi64>) {
    ^bb0(%in: i64, %in_15: i64, %out: i64):
      %81 = arith.subi %in, %in_15 : i64
      linalg.yield %81 : i64
    } -> tensor<?x?xi64>
    %15 = tensor.empty(%dim, %dim) : tensor<?x?xi1>
    %16 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel"]} ins(%14 : tensor<?x?xi64>) outs(%15 : tensor<?x?xi1>) {
    ^bb0(%in: i64, %out: i1):
      %81 = arith.cmpi sle, %in, %c0_i64 : i64
      linalg.yield %81 : i1
    } -> tensor<?x?xi1>
    cf.assert %true, "mismatched size for broadcast"
    cf.assert %true, "mismatched size for broadcast"
    %17 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel"]} ins(%16, %10 : tensor<?x?xi1>, tensor<?x?xi1>) outs(%15 : tensor<?x?xi1>) {
    ^bb0(%in: i1, %in_15: i1, %out: i1):
      %81 = arith.andi %in, %in_15 : i1
      linalg.yield %81 : i1
    } -> tensor<?x?xi1>
    %18 = tensor.empty(%dim, %dim) : tensor<?x?xf32>
    %19 = linalg.generic {indexing_maps = [#map2, #map1, #map1, #map2], iterator_types = ["parallel", "parallel"]} ins(%17, %cst_1, %cst_2 : tensor<?x?xi1>, tensor<f32>, tensor<f32>) outs(%18 : tensor<?x?xf32>) {
    ^bb0(%in: i1, %in_15: f32, %in_16: f32, %out: f32):
      %81 = arith.select %in, %in_15, %in_16 : f32
      linalg.yield %81 : f32
    } -> tensor<?x?xf32>
    %20 = tensor.empty(%dim_6) : tensor<2x4x32x?xf32>
    %transposed = linalg.transpose ins(%4 : tensor<2x4x?x32xf32>) outs(%20 : tensor<2x4x32x?xf32>) permutation = [0, 1, 3, 2] 
    %21 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%transposed : tensor<2x4x32x?xf32>) outs(%20 : tensor<2x4x32x?xf32>) {
    ^bb0(%in: f32, %out: f32):
      %81 = arith.truncf %cst_5 : f64 to f32
      %82 = arith.mulf %in, %81 : f32
      linalg.yield %82 : f32
    } -> tensor<2x4x32x?xf32>
    %22 = arith.cmpi sge, %0, %c0_i64 : i64
    cf.assert %22, "unimplemented: dynamic negative broadcast sizes"
    %23 = tensor.empty(%dim) : tensor<2x4x?x32xf32>
    %24 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} outs(%23 : tensor<2x4x?x32xf32>) {
    ^bb0(%out: f32):
      %81 = linalg.index 0 : index
      %82 = linalg.index 1 : index
      %83 = linalg.index 2 : index
      %84 = linalg.index 3 : index
      %85 = arith.cmpi eq, %dim, %c1 : index
      %86 = arith.select %85, %c0, %83 : index
      %extracted = tensor.extract %7[%81, %82, %86, %84] : tensor<2x4x?x32xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x4x?x32xf32>
    %collapsed = tensor.collapse_shape %24 [[0, 1], [2], [3]] : tensor<2x4x?x32xf32> into tensor<8x?x32xf32>
    cf.assert %22, "unimplemented: dynamic negative broadcast sizes"
    %25 = tensor.empty(%dim) : tensor<2x4x32x?xf32>
    %26 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} outs(%25 : tensor<2x4x32x?xf32>) {
    ^bb0(%out: f32):
      %81 = linalg.index 0 : index
      %82 = linalg.index 1 : index
      %83 = linalg.index 2 : index
      %84 = linalg.index 3 : index
      %85 = arith.cmpi eq, %dim_6, %c1 : index
      %86 = arith.select %85, %c0, %84 : index
      %extracted = tensor.extract %21[%81, %82, %83, %86] : tensor<2x4x32x?xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x4x32x?xf32>
    %collapsed_9 = tensor.collapse_shape %26 [[0, 1], [2], [3]] : tensor<2x4x32x?xf32> into tensor<8x32x?xf32>
    %27 = tensor.empty(%dim, %dim) : tensor<8x?x?xf32>
    %28 = linalg.fill ins(%cst : f32) outs(%27 : tensor<8x?x?xf32>) -> tensor<8x?x?xf32>
    %29 = linalg.batch_matmul ins(%collapsed, %collapsed_9 : tensor<8x?x32xf32>, tensor<8x32x?xf32>) outs(%28 : tensor<8x?x?xf32>) -> tensor<8x?x?xf32>
    %30 = arith.muli %0, %c8_i64 : i64
    %31 = arith.cmpi slt, %0, %c0_i64 : i64
    %32 = arith.select %31, %c8_i64, %30 : i64
    %33 = arith.extui %31 : i1 to i64
    %34 = arith.muli %32, %0 : i64
    %35 = arith.addi %33, %c1_i64 : i64
    %36 = arith.select %31, %c8_i64, %34 : i64
    %37 = arith.select %31, %35, %33 : i64
    %38 = arith.cmpi sle, %37, %c1_i64 : i64
    cf.assert %38, "must have at most one inferred (negative) dimension"
    %39 = arith.muli %30, %0 : i64
    %40 = arith.divsi %39, %36 : i64
    %41 = arith.select %31, %40, %0 : i64
    %from_elements = tensor.from_elements %c2_i64, %c4_i64, %41, %41 : tensor<4xi64>
    %reshape = tensor.reshape %29(%from_elements) : (tensor<8x?x?xf32>, tensor<4xi64>) -> tensor<2x4x?x?xf32>
    %42 = arith.index_cast %41 : i64 to index
    %43 = arith.cmpi eq, %42, %dim : index
    cf.assert %43, "mismatched size for broadcast"
    cf.assert %43, "mismatched size for broadcast"
    %44 = tensor.empty(%42, %42) : tensor<2x4x?x?xf32>
    %45 = linalg.generic {indexing_maps = [#map, #map6, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%reshape, %19 : tensor<2x4x?x?xf32>, tensor<?x?xf32>) outs(%44 : tensor<2x4x?x?xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %81 = arith.addf %in, %in_15 : f32
      linalg.yield %81 : f32
    } -> tensor<2x4x?x?xf32>
    %46 = tensor.empty(%42) : tensor<2x4x?xi64>
    %47 = linalg.fill ins(%c0_i64 : i64) outs(%46 : tensor<2x4x?xi64>) -> tensor<2x4x?xi64>
    %48 = tensor.empty(%42) : tensor<2x4x?xf32>
    %49 = linalg.fill ins(%cst_0 : f32) outs(%48 : tensor<2x4x?xf32>) -> tensor<2x4x?xf32>
    %50:2 = linalg.generic {indexing_maps = [#map, #map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%45 : tensor<2x4x?x?xf32>) outs(%49, %47 : tensor<2x4x?xf32>, tensor<2x4x?xi64>) {
    ^bb0(%in: f32, %out: f32, %out_15: i64):
      %81 = linalg.index 3 : index
      %82 = arith.index_cast %81 : index to i64
      %83 = arith.maximumf %in, %out : f32
      %84 = arith.cmpf ogt, %in, %out : f32
      %85 = arith.select %84, %82, %out_15 : i64
      linalg.yield %83, %85 : f32, i64
    } -> (tensor<2x4x?xf32>, tensor<2x4x?xi64>)
    %expanded_10 = tensor.expand_shape %50#0 [[0], [1], [2, 3]] output_shape [2, 4, %42, 1] : tensor<2x4x?xf32> into tensor<2x4x?x1xf32>
    %51 = linalg.generic {indexing_maps = [#map, #map8, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%45, %expanded_10 : tensor<2x4x?x?xf32>, tensor<2x4x?x1xf32>) outs(%44 : tensor<2x4x?x?xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %81 = arith.subf %in, %in_15 : f32
      linalg.yield %81 : f32
    } -> tensor<2x4x?x?xf32>
    %52 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%51 : tensor<2x4x?x?xf32>) outs(%44 : tensor<2x4x?x?xf32>) {
    ^bb0(%in: f32, %out: f32):
      %81 = math.exp %in : f32
      linalg.yield %81 : f32
    } -> tensor<2x4x?x?xf32>
    %53 = tensor.empty(%42) : tensor<2x4x?x1xf32>
    %54 = linalg.fill ins(%cst : f32) outs(%53 : tensor<2x4x?x1xf32>) -> tensor<2x4x?x1xf32>
    %55 = linalg.generic {indexing_maps = [#map, #map8], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%52 : tensor<2x4x?x?xf32>) outs(%54 : tensor<2x4x?x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %81 = arith.addf %in, %out : f32
      linalg.yield %81 : f32
    } -> tensor<2x4x?x1xf32>
    %56 = linalg.generic {indexing_maps = [#map, #map8, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%52, %55 : tensor<2x4x?x?xf32>, tensor<2x4x?x1xf32>) outs(%44 : tensor<2x4x?x?xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %81 = arith.divf %in, %in_15 : f32
      linalg.yield %81 : f32
    } -> tensor<2x4x?x?xf32>
    %57 = tensor.empty(%42, %42) : tensor<2x4x?x?xi1>
    %58 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%45 : tensor<2x4x?x?xf32>) outs(%57 : tensor<2x4x?x?xi1>) {
    ^bb0(%in: f32, %out: i1):
      %81 = arith.extf %in : f32 to f64
      %82 = arith.cmpf oeq, %81, %cst_4 : f64
      linalg.yield %82 : i1
    } -> tensor<2x4x?x?xi1>
    %59 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%58 : tensor<2x4x?x?xi1>) outs(%57 : tensor<2x4x?x?xi1>) {
    ^bb0(%in: i1, %out: i1):
      %81 = arith.cmpi eq, %in, %false : i1
      linalg.yield %81 : i1
    } -> tensor<2x4x?x?xi1>
    %60 = tensor.empty(%42) : tensor<2x4x?x1xi1>
    %61 = linalg.fill ins(%false : i1) outs(%60 : tensor<2x4x?x1xi1>) -> tensor<2x4x?x1xi1>
    %62 = linalg.generic {indexing_maps = [#map, #map8], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%59 : tensor<2x4x?x?xi1>) outs(%61 : tensor<2x4x?x1xi1>) {
    ^bb0(%in: i1, %out: i1):
      %81 = arith.ori %in, %out : i1
      linalg.yield %81 : i1
    } -> tensor<2x4x?x1xi1>
    %63 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%62 : tensor<2x4x?x1xi1>) outs(%60 : tensor<2x4x?x1xi1>) {
    ^bb0(%in: i1, %out: i1):
      %81 = arith.cmpi eq, %in, %false : i1
      linalg.yield %81 : i1
    } -> tensor<2x4x?x1xi1>
    %64 = arith.cmpi sge, %41, %c0_i64 : i64
    cf.assert %64, "negative values not allowed in new dimensions"
    %65 = arith.index_cast %41 : i64 to index
    cf.assert %64, "negative values not allowed in new dimensions"
    %66 = tensor.empty(%65, %65) : tensor<2x4x?x?xf32>
    %67 = linalg.generic {indexing_maps = [#map9, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_1 : tensor<f32>) outs(%66 : tensor<2x4x?x?xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x4x?x?xf32>
    %68 = arith.cmpi eq, %42, %65 : index
    cf.assert %68, "mismatched size for broadcast"
    %69 = arith.cmpi eq, %65, %42 : index
    cf.assert %69, "mismatched size for broadcast"
    %70 = tensor.empty(%42, %65) : tensor<2x4x?x?xf32>
    %71 = linalg.generic {indexing_maps = [#map8, #map, #map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%63, %67, %56 : tensor<2x4x?x1xi1>, tensor<2x4x?x?xf32>, tensor<2x4x?x?xf32>) outs(%70 : tensor<2x4x?x?xf32>) {
    ^bb0(%in: i1, %in_15: f32, %in_16: f32, %out: f32):
      %81 = arith.select %in, %in_15, %in_16 : f32
      linalg.yield %81 : f32
    } -> tensor<2x4x?x?xf32>
    cf.assert %22, "unimplemented: dynamic negative broadcast sizes"
    cf.assert %22, "unimplemented: dynamic negative broadcast sizes"
    %72 = tensor.empty(%dim, %dim) : tensor<2x4x?x?xf32>
    %73 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} outs(%72 : tensor<2x4x?x?xf32>) {
    ^bb0(%out: f32):
      %81 = linalg.index 0 : index
      %82 = linalg.index 1 : index
      %83 = linalg.index 2 : index
      %84 = linalg.index 3 : index
      %85 = arith.cmpi eq, %42, %c1 : index
      %86 = arith.select %85, %c0, %83 : index
      %87 = arith.cmpi eq, %65, %c1 : index
      %88 = arith.select %87, %c0, %84 : index
      %extracted = tensor.extract %71[%81, %82, %86, %88] : tensor<2x4x?x?xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x4x?x?xf32>
    cf.assert %38, "must have at most one inferred (negative) dimension"
    %from_elements_11 = tensor.from_elements %c8_i64, %41, %41 : tensor<3xi64>
    %reshape_12 = tensor.reshape %73(%from_elements_11) : (tensor<2x4x?x?xf32>, tensor<3xi64>) -> tensor<8x?x?xf32>
    cf.assert %22, "unimplemented: dynamic negative broadcast sizes"
    %74 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} outs(%23 : tensor<2x4x?x32xf32>) {
    ^bb0(%out: f32):
      %81 = linalg.index 0 : index
      %82 = linalg.index 1 : index
      %83 = linalg.index 2 : index
      %84 = linalg.index 3 : index
      %85 = arith.cmpi eq, %dim_7, %c1 : index
      %86 = arith.select %85, %c0, %83 : index
      %extracted = tensor.extract %6[%81, %82, %86, %84] : tensor<2x4x?x32xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x4x?x32xf32>
    %collapsed_13 = tensor.collapse_shape %74 [[0, 1], [2], [3]] : tensor<2x4x?x32xf32> into tensor<8x?x32xf32>
    %75 = arith.cmpi eq, %41, %0 : i64
    cf.assert %75, "mismatching contracting dimension"
    %76 = tensor.empty(%42) : tensor<8x?x32xf32>
    %77 = linalg.fill ins(%cst : f32) outs(%76 : tensor<8x?x32xf32>) -> tensor<8x?x32xf32>
    %78 = linalg.batch_matmul ins(%reshape_12, %collapsed_13 : tensor<8x?x?xf32>, tensor<8x?x32xf32>) outs(%77 : tensor<8x?x32xf32>) -> tensor<8x?x32xf32>
    %expanded_14 = tensor.expand_shape %78 [[0, 1], [2], [3]] output_shape [2, 4, %42, 32] : tensor<8x?x32xf32> into tensor<2x4x?x32xf32>
    %79 = tensor.empty(%42) : tensor<2x4x?x32xbf16>
    %80 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_14 : tensor<2x4x?x32xf32>) outs(%79 : tensor<2x4x?x32xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %81 = arith.truncf %in : f32 to bf16
      linalg.yield %81 : bf16
    } -> tensor<2x4x?x32xbf16>
    return %80 : tensor<2x4x?x32xbf16>
  }
}
