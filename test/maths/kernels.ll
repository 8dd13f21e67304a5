; Scalar kernels for TestCard.cpp. Each works in place on an array of i32.

@partial = internal addrspace(3) global [32 x i32] undef
@reversed = internal addrspace(3) global [64 x i32] undef
@table = internal addrspace(1) constant [4 x i16] [i16 -3, i16 5, i16 -7, i16 0]

; Every element becomes the sum of its block: by shuffles in a warp, and then through shared memory.
define ptx_kernel void @block_sum(ptr addrspace(1) %data) {
entry:
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  %rows = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  %top = mul i32 %block, %rows
  %row = add i32 %top, %y
  %own = getelementptr [32 x i32], ptr addrspace(1) %data, i32 %row, i32 %x
  %value = load i32, ptr addrspace(1) %own
  br label %warp
warp:
  %distance = phi i32 [16, %entry], [%half, %warp]
  %before = phi i32 [%value, %entry], [%sum, %warp]
  %other = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %before, i32 %distance, i32 31)
  %sum = add i32 %before, %other
  %half = lshr i32 %distance, 1
  %last = icmp eq i32 %half, 0
  br i1 %last, label %reduced, label %warp
reduced:
  %first = icmp eq i32 %x, 0
  br i1 %first, label %publish, label %meet
publish:
  %slot = getelementptr i32, ptr addrspace(3) @partial, i32 %y
  store i32 %sum, ptr addrspace(3) %slot
  br label %meet
meet:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br label %gather
gather:
  %i = phi i32 [0, %meet], [%next, %gather]
  %so.far = phi i32 [0, %meet], [%total, %gather]
  %at = getelementptr i32, ptr addrspace(3) @partial, i32 %i
  %part = load i32, ptr addrspace(3) %at
  %total = add i32 %so.far, %part
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %rows
  br i1 %done, label %end, label %gather
end:
  store i32 %total, ptr addrspace(1) %own
  ret void
}

; Reverses the first 40 elements. The other threads end before the barrier.
define ptx_kernel void @reverse(ptr %data) {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %inside = icmp ult i32 %x, 40
  br i1 %inside, label %work, label %end
work:
  %own = getelementptr i32, ptr %data, i32 %x
  %value = load i32, ptr %own
  %mirror = sub i32 39, %x
  %to = getelementptr i32, ptr addrspace(3) @reversed, i32 %mirror
  store i32 %value, ptr addrspace(3) %to
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %from = getelementptr i32, ptr addrspace(3) @reversed, i32 %x
  %result = load i32, ptr addrspace(3) %from
  store i32 %result, ptr %own
  br label %end
end:
  ret void
}

; Thread x takes signed byte x of the first four elements, by way of local memory, and multiplies
; it by the table's entry. The product is added to element 4.
define ptx_kernel void @bytes(ptr addrspace(1) %data) {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %copy = alloca <4 x i32>
  %four = load <4 x i32>, ptr addrspace(1) %data, !invariant.load !{}
  store <4 x i32> %four, ptr %copy
  %at = getelementptr i8, ptr %copy, i32 %x
  %byte = load i8, ptr %at
  %index = and i32 %x, 3
  %entry = getelementptr i16, ptr addrspace(1) @table, i32 %index
  %short = load i16, ptr addrspace(1) %entry
  %left = sext i8 %byte to i32
  %right = sext i16 %short to i32
  %product = mul i32 %left, %right
  %sum = getelementptr i32, ptr addrspace(1) %data, i32 4
  atomicrmw add ptr addrspace(1) %sum, i32 %product monotonic
  ret void
}
