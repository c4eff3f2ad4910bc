; How threads fail and stop. A call has one status in the device's memory, which starts as all ones.
;
; A thread's rank is its launch's number, above its place in the grid. The status keeps the failure
; of the lowest rank, so the same one is reported on every run. The host stops them all with a 0.

%Status = type { i64, i64, [5 x i64] }      ; the lowest rank, a lock, and a FailureRecord

; No earlier launch is still running, so any cached copy will do.
define internal i1 @arr.is_too_late(ptr %status, i64 %launch) alwaysinline #0 {
  %lowest = load i64, ptr %status
  %failed_launch = lshr i64 %lowest, 40
  %is_earlier = icmp ult i64 %failed_launch, %launch
  ret i1 %is_earlier
}

define internal i1 @arr.should_stop(ptr %status, i64 %launch) noinline cold #0 {
  %rank = call i64 @arr.rank(i64 %launch)
  %lowest = load atomic i64, ptr %status monotonic, align 8   ; in the host's scope too
  %is_pointless = icmp ult i64 %lowest, %rank
  ret i1 %is_pointless
}

define internal void @arr.fail(ptr %status, i64 %launch, i64 %number, i64 %a, i64 %b, i64 %c, i64 %d) noinline cold #0 {
entry:
  %rank = call i64 @arr.rank(i64 %launch)
  %lock = getelementptr %Status, ptr %status, i32 0, i32 1
  %so_far = load atomic i64, ptr %status syncscope("device") monotonic, align 8
  %may_lead = icmp ult i64 %rank, %so_far     ; or every thread of a grid would queue here
  br i1 %may_lead, label %claim, label %done
claim:
  atomicrmw umin ptr %status, i64 %rank syncscope("device") monotonic
  br label %compare
compare:
  %lowest = load atomic i64, ptr %status syncscope("device") monotonic, align 8
  %leads = icmp eq i64 %lowest, %rank
  br i1 %leads, label %try, label %done
try:
  %outcome = cmpxchg ptr %lock, i64 -1, i64 0 syncscope("device") acquire monotonic
  %has_lock = extractvalue { i64, i1 } %outcome, 1
  br i1 %has_lock, label %confirm, label %compare
confirm:
  %now = load atomic i64, ptr %status syncscope("device") monotonic, align 8
  %still_leads = icmp eq i64 %now, %rank
  br i1 %still_leads, label %record, label %unlock
record:
  %r0 = insertvalue [5 x i64] poison, i64 %number, 0
  %r1 = insertvalue [5 x i64] %r0, i64 %a, 1
  %r2 = insertvalue [5 x i64] %r1, i64 %b, 2
  %r3 = insertvalue [5 x i64] %r2, i64 %c, 3
  %r4 = insertvalue [5 x i64] %r3, i64 %d, 4
  %place = getelementptr %Status, ptr %status, i32 0, i32 2
  store [5 x i64] %r4, ptr %place
  br label %unlock
unlock:
  store atomic i64 -1, ptr %lock syncscope("device") release, align 8
  br label %done
done:
  ret void
}

; A block has at most 256 threads, and arrays that fit in memory need fewer than 2^32 blocks.
define internal i64 @arr.rank(i64 %launch) #0 {
  %bx = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %by = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  %bz = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.z()
  %bw = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %bh = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.y()
  %tx = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %ty = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %tz = call i32 @llvm.nvvm.read.ptx.sreg.tid.z()
  %tw = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %th = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  %block = call i64 @arr.flat(i32 %bx, i32 %by, i32 %bz, i32 %bw, i32 %bh)
  %thread = call i64 @arr.flat(i32 %tx, i32 %ty, i32 %tz, i32 %tw, i32 %th)
  %high = shl i64 %launch, 40
  %middle = shl i64 %block, 8
  %upper = or i64 %high, %middle
  %rank = or i64 %upper, %thread
  ret i64 %rank
}

define internal i64 @arr.flat(i32 %x, i32 %y, i32 %z, i32 %width, i32 %height) alwaysinline #0 {
  %planes = mul i32 %z, %height
  %row = add i32 %planes, %y
  %rows = mul i32 %row, %width
  %index = add i32 %rows, %x
  %wide = zext i32 %index to i64
  ret i64 %wide
}
