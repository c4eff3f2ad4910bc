; What procedures need: a stack that grows in segments, which are blocks of the arena.
;
; All the calls under one that is made from outside a procedure share a record:
;   0  the address below which a call must move to a new segment
;   1  the context
;   2  where the thread's own stack ends, or null while the code is on it
;   3  the bytes in all segments
;   4  the address of the turn, a word that all the threads of the compiled function share
;
; Only the thread that has the turn may hold more than 64 MiB. So a recursion without end takes
; as much memory on many threads as on one.
%arr.Calls = type { ptr, ptr, ptr, i64, ptr }

; Gives the status, and the segment.
define internal { i32, ptr } @arr.push_segment(ptr %calls, i64 %bytes, ptr %here) noinline #0 {
  %held = getelementptr %arr.Calls, ptr %calls, i32 0, i32 3
  %before = load i64, ptr %held
  %after = add i64 %before, %bytes
  %is_deep = icmp eq i64 %before, $SHALLOW_BYTES
  %turn_at = getelementptr %arr.Calls, ptr %calls, i32 0, i32 4
  %turn = load ptr, ptr %turn_at
  br i1 %is_deep, label %ask, label %allocate
ask:
  %exchange = cmpxchg ptr %turn, i64 0, i64 1 acquire monotonic
  %has_turn = extractvalue { i64, i1 } %exchange, 1
  br i1 %has_turn, label %allocate, label %wait
wait:
  call i32 @usleep(i32 200)
  %status = call preserve_mostcc i32 @arr.poll_in_call(ptr %calls)
  %may_go_on = icmp eq i32 %status, $OK
  br i1 %may_go_on, label %ask, label %stop
stop:
  %stopped = insertvalue { i32, ptr } zeroinitializer, i32 %status, 0
  ret { i32, ptr } %stopped
allocate:
  store i64 %after, ptr %held
  %context_at = getelementptr %arr.Calls, ptr %calls, i32 0, i32 1
  %context = load ptr, ptr %context_at
  %segment = call ptr @arr_allocate(ptr %context, i64 %bytes)
  %is_missing = icmp eq ptr %segment, null
  br i1 %is_missing, label %give_up, label %note
give_up:
  call void @arr.pop_segment(ptr %calls, i64 %bytes, ptr null)
  ret { i32, ptr } { i32 $OUT_OF_MEMORY, ptr null }
note:
  %native_at = getelementptr %arr.Calls, ptr %calls, i32 0, i32 2
  %native = load ptr, ptr %native_at
  %is_first = icmp eq i64 %before, 0
  %end = select i1 %is_first, ptr %here, ptr %native
  store ptr %end, ptr %native_at
  %pushed = insertvalue { i32, ptr } { i32 $OK, ptr null }, ptr %segment, 1
  ret { i32, ptr } %pushed
}

define internal void @arr.pop_segment(ptr %calls, i64 %bytes, ptr %segment) noinline #0 {
  %context_at = getelementptr %arr.Calls, ptr %calls, i32 0, i32 1
  %context = load ptr, ptr %context_at
  call void @arr_release(ptr %context, ptr %segment)
  %held = getelementptr %arr.Calls, ptr %calls, i32 0, i32 3
  %before = load i64, ptr %held
  %after = sub i64 %before, %bytes
  store i64 %after, ptr %held
  switch i64 %after, label %done [i64 0, label %home  i64 $SHALLOW_BYTES, label %shallow]
home:
  %native_at = getelementptr %arr.Calls, ptr %calls, i32 0, i32 2
  store ptr null, ptr %native_at
  br label %done
shallow:
  %turn_at = getelementptr %arr.Calls, ptr %calls, i32 0, i32 4
  %turn = load ptr, ptr %turn_at
  store atomic i64 0, ptr %turn release, align 8
  br label %done
done:
  ret void
}

; A poll may run Python's signal handlers, which must be on the thread's own stack.
define internal preserve_mostcc i32 @arr.poll_in_call(ptr %calls) noinline cold nounwind {
  %status = call i32 @arr.poll_on_own_stack(ptr %calls, i64 1)
  ret i32 %status
}

; The room of a variable size makes LLVM address the frame without the stack pointer.
define internal i32 @arr.poll_on_own_stack(ptr %calls, i64 %one) noinline optnone #0 {
  %room = alloca i8, i64 %one
  store volatile i8 0, ptr %room
  %context_at = getelementptr %arr.Calls, ptr %calls, i32 0, i32 1
  %context = load ptr, ptr %context_at
  %native_at = getelementptr %arr.Calls, ptr %calls, i32 0, i32 2
  %native = load ptr, ptr %native_at
  %here = call ptr @llvm.stacksave.p0()
  %is_on_it = icmp eq ptr %native, null
  %top = select i1 %is_on_it, ptr %here, ptr %native
  call void @llvm.stackrestore.p0(ptr %top)
  %status = call i32 @arr_poll(ptr %context)
  call void @llvm.stackrestore.p0(ptr %here)
  ret i32 %status
}

declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)
declare i32 @usleep(i32)
