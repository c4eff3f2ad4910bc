; What code for the CPU needs beside support.ll.

define internal void @arr.retain(ptr %block) alwaysinline #0 {
  %absent = icmp eq ptr %block, null
  br i1 %absent, label %done, label %count
count:
  %owners = getelementptr i64, ptr %block, i64 -1
  %before = load i64, ptr %owners
  %after = add i64 %before, 1
  store i64 %after, ptr %owners
  br label %done
done:
  ret void
}

define internal i1 @arr.is_unique(ptr %block) alwaysinline #0 {
  %absent = icmp eq ptr %block, null
  br i1 %absent, label %no, label %count
count:
  %owners = getelementptr i64, ptr %block, i64 -1
  %number = load i64, ptr %owners
  %unique = icmp eq i64 %number, 1
  ret i1 %unique
no:
  ret i1 false
}

; The bytes that a block can hold, or 0 for null.
define internal i64 @arr.capacity(ptr %block) alwaysinline #0 {
  %absent = icmp eq ptr %block, null
  br i1 %absent, label %none, label %measure
measure:
  %header = getelementptr i64, ptr %block, i64 -3
  %size = load i64, ptr %header
  %room = sub i64 %size, 24
  ret i64 %room
none:
  ret i64 0
}

; Into the second-level cache. A longer run is left to the hardware. No address is an error.
define internal void @arr.prefetch(ptr %from, i64 %bytes) alwaysinline #0 {
entry:
  %is_short = icmp ule i64 %bytes, 65536
  br i1 %is_short, label %line, label %done
line:
  %offset = phi i64 [0, %entry], [%next, %line]
  %place = getelementptr i8, ptr %from, i64 %offset
  call void @llvm.prefetch.p0(ptr %place, i32 0, i32 2, i32 1)
  %next = add i64 %offset, 64
  %goes_on = icmp ult i64 %next, %bytes
  br i1 %goes_on, label %line, label %done
done:
  ret void
}

declare void @llvm.prefetch.p0(ptr, i32, i32, i32)

; Saves the caller's registers itself, so that a loop pays nothing for the chance of this call.
; Not the vectors: LLVM clears their upper halves after it has restored them.
define internal preserve_mostcc i32 @arr.poll(ptr %context) noinline cold nounwind {
  %status = call i32 @arr_poll(ptr %context)
  ret i32 %status
}

; Nanoseconds, for a report's measurements.
define internal i64 @arr.clock() #0 {
  %now = alloca [2 x i64]
  call i32 @timespec_get(ptr %now, i32 1)
  %fraction = getelementptr i64, ptr %now, i64 1
  %seconds = load i64, ptr %now
  %nanoseconds = load i64, ptr %fraction
  %whole = mul i64 %seconds, 1000000000
  %total = add i64 %whole, %nanoseconds
  ret i64 %total
}

declare i32 @timespec_get(ptr, i32)

; The marks of a profile. See loop_ir/marks.py, and backend/sampler.ll for the slot.
define internal void @arr.mark(ptr %slot, i64 %word, i64 %number) alwaysinline #0 {
  %place = getelementptr i64, ptr %slot, i64 %word
  store volatile i64 %number, ptr %place
  ret void
}

define internal i64 @arr.marked(ptr %slot) alwaysinline #0 {
  %number = load volatile i64, ptr %slot
  ret i64 %number
}

declare ptr @arr.own_slot()
declare ptr @arr.slot(ptr)
