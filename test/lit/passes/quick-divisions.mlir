// RUN: lh opt %s --lh-cuda-quick-divisions | FileCheck %s

// CHECK-LABEL: @hidden
// CHECK: llvm.nvvm.div.full
// CHECK-NOT: llvm.fdiv
llvm.func @hidden(%x: f32, %y: f32) -> f16 {
  %sum = llvm.fadd %x, %y : f32
  %quotient = llvm.fdiv %x, %sum : f32
  %narrow = llvm.fptrunc %quotient : f32 to f16
  llvm.return %narrow : f16
}

// A difference can magnify the error.
// CHECK-LABEL: @subtracted
// CHECK: llvm.fdiv
llvm.func @subtracted(%x: f32, %y: f32) -> f16 {
  %sum = llvm.fadd %x, %y : f32
  %quotient = llvm.fdiv %x, %sum : f32
  %rest = llvm.fsub %quotient, %y : f32
  %narrow = llvm.fptrunc %rest : f32 to f16
  llvm.return %narrow : f16
}

// CHECK-LABEL: @of_halves
// CHECK: llvm.fdiv
llvm.func @of_halves(%x: f16, %y: f16) -> f16 {
  %wide_x = llvm.fpext %x : f16 to f32
  %wide_y = llvm.fpext %y : f16 to f32
  %quotient = llvm.fdiv %wide_x, %wide_y : f32
  %narrow = llvm.fptrunc %quotient : f32 to f16
  llvm.return %narrow : f16
}
