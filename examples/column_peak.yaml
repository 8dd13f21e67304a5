# The largest magnitude in each column.
version: 1
keys: {rows: 16384, columns: 4096, dtype: f32}
inputs: [x]
payload: |
  !matrix = tensor<${rows}x${columns}x${dtype}>
  !peaks = tensor<${columns}x${dtype}>

  func.func @column_peak(%x: !matrix) -> !peaks {
    %zero = arith.constant 0.0 : ${dtype}
    %empty = tensor.empty() : !peaks
    %zeros = linalg.fill ins(%zero : ${dtype}) outs(%empty : !peaks) -> !peaks
    %peaks = linalg.reduce ins(%x : !matrix) outs(%zeros : !peaks) dimensions = [0]
      (%value: ${dtype}, %peak: ${dtype}) {
        %magnitude = math.absf %value : ${dtype}
        %next = arith.maximumf %peak, %magnitude : ${dtype}
        linalg.yield %next : ${dtype}
      }
    return %peaks : !peaks
  }
