; What is particular to AArch64.

declare void @llvm.aarch64.isb(i32)

; Holds a spinning thread for a moment. `yield` does nothing on most cores, and `isb` does stall.
define internal void @relax() {
  call void @llvm.aarch64.isb(i32 15)
  ret void
}
