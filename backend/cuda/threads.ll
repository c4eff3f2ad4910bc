; How the threads of a block work together. One that has left holds up no barrier.

; It must be the aligned barrier, which all threads reach at one place in the code. As CUDA 13.0
; compiles the other kind, warps can pass it while one thread is still in a loop that polls.
define internal i1 @arr.block_is_short() alwaysinline convergent #0 {
  %present = call i32 @llvm.nvvm.barrier.cta.red.popc.aligned.all(i32 0, i1 true)
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %height = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  %all = mul i32 %width, %height
  %is_short = icmp ne i32 %present, %all
  ret i1 %is_short
}

define internal i1 @arr.warp_is_short() alwaysinline convergent #0 {
  %present = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 true)
  %is_short = icmp ne i32 %present, -1
  ret i1 %is_short
}

define internal i32 @arr.exchange(i32 %word, i32 %lane) alwaysinline convergent #0 {
  %other = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %word, i32 %lane, i32 31)
  ret i32 %other
}

define internal i32 @arr.peers(i32 %word) alwaysinline convergent #0 {
  %lanes = call i32 @llvm.nvvm.match.any.sync.i32(i32 -1, i32 %word)
  ret i32 %lanes
}

; Shared memory adds 32 bits in one step, and 64 only by trying until no other thread interferes.
define internal void @arr.add_by_halves(ptr %place, i64 %term) alwaysinline #0 {
entry:
  %low = trunc i64 %term to i32
  %before = atomicrmw add ptr %place, i32 %low syncscope("block") monotonic
  %wide = zext i32 %before to i64
  %sum = add i64 %term, %wide
  %upper = lshr i64 %sum, 32
  %high = trunc i64 %upper to i32
  %is_zero = icmp eq i32 %high, 0
  br i1 %is_zero, label %done, label %carry
carry:
  %next = getelementptr i32, ptr %place, i32 1
  atomicrmw add ptr %next, i32 %high syncscope("block") monotonic
  br label %done
done:
  ret void
}

; Marks a loop that must not be unrolled.
!100 = distinct !{!100, !101}
!101 = !{!"llvm.loop.unroll.disable"}
