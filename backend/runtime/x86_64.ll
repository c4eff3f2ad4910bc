; What is particular to x86-64.

declare void @llvm.x86.sse2.pause()

; Tells the core that this thread is only spinning.
define internal void @relax() {
  call void @llvm.x86.sse2.pause()
  ret void
}
