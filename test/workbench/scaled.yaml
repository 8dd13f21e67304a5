# A kernel without XeGPU ops that the host launches in a loop, with numbers among its arguments.
keys: {size: 96, group: 16, factor: 0.5}
inputs: [x]
reference: |
  func.func @scale(%x: tensor<${size}xf32>) -> tensor<${size}xf32> {
    %factor = arith.constant dense<${factor}> : tensor<${size}xf32>
    %y = arith.mulf %x, %factor : tensor<${size}xf32>
    return %y : tensor<${size}xf32>
  }
payload: |
  module attributes {gpu.container_module} {
    gpu.module @device {
      gpu.func @part(%x: memref<${size}xf32>, %factor: f32, %first: index, %y: memref<${size}xf32>) kernel {
        %lane = gpu.thread_id x
        %i = arith.addi %first, %lane : index
        %element = memref.load %x[%i] : memref<${size}xf32>
        %scaled = arith.mulf %element, %factor : f32
        memref.store %scaled, %y[%i] : memref<${size}xf32>
        gpu.return
      }
    }
    func.func @run(%x: memref<${size}xf32>, %y: memref<${size}xf32>) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %size = arith.constant ${size} : index
      %group = arith.constant ${group} : index
      %factor = arith.constant ${factor} : f32
      scf.for %first = %c0 to %size step %group {
        gpu.launch_func @device::@part blocks in (%c1, %c1, %c1) threads in (%group, %c1, %c1)
            args(%x : memref<${size}xf32>, %factor : f32, %first : index, %y : memref<${size}xf32>)
      }
      return
    }
  }
