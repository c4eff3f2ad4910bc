; Whole calls, for entry points that have no lock of their own to guard their contexts with.
;
; Idle contexts wait in a row of slots, each of which changes by one atomic step. So calls may
; come from any thread, from inside another call, or from the child of a fork.

const SPARES = 64

@spares = internal global [$SPARES x ptr] zeroinitializer

; Runs a compiled function. If that fails, the FailureRecord at `failure` may say why.
define i32 @arr_call(ptr %code, ptr %entry_point, ptr %arguments, ptr %results, ptr %failure) noinline {
  %context = call ptr @take_spare()
  %is_missing = icmp eq ptr %context, null
  br i1 %is_missing, label %refuse, label %run
refuse:
  store i64 $NO_FAILURE, ptr %failure->FailureRecord.number
  ret i32 $OUT_OF_MEMORY
run:
  call void @arr_context_begin(ptr %context, ptr %entry_point)
  %status = call i32 %code(ptr %context, ptr %arguments, ptr %results)
  call i64 @arr_context_end(ptr %context)
  %record = load %FailureRecord, ptr %context->Context.failure
  store %FailureRecord %record, ptr %failure
  call void @keep_spare(ptr %context)
  ret i32 %status
}

; Ends the workers and frees every idle context and chunk, before the code is unloaded. It may also
; run at exit, while other threads are still calling: what they are using is left alone.
define void @arr_shut_down() {
entry:
  call void @dismiss_workers()
  br label %visit
visit:
  %index = phi i64 [0, %entry], [%next_index, %visit]
  %slot = getelementptr ptr, ptr @spares, i64 %index
  %context = atomicrmw xchg ptr %slot, ptr null acquire
  call void @free_context(ptr %context)
  %next_index = add i64 %index, 1
  %is_last = icmp eq i64 %next_index, $SPARES
  br i1 %is_last, label %done, label %visit
done:
  call void @clear_shelf()
  ret void
}

define internal ptr @take_spare() {
entry:
  br label %look
look:
  %index = phi i64 [0, %entry], [%next_index, %advance]
  %slot = getelementptr ptr, ptr @spares, i64 %index
  %seen = load atomic ptr, ptr %slot monotonic, align 8
  %seems_empty = icmp eq ptr %seen, null
  br i1 %seems_empty, label %advance, label %take
take:
  %context = atomicrmw xchg ptr %slot, ptr null acquire
  %is_gone = icmp eq ptr %context, null
  br i1 %is_gone, label %advance, label %taken
taken:
  ret ptr %context
advance:
  %next_index = add i64 %index, 1
  %is_last = icmp eq i64 %next_index, $SPARES
  br i1 %is_last, label %make, label %look
make:
  %fresh = call ptr @arr_context_new()
  ret ptr %fresh
}

define internal void @keep_spare(ptr %context) {
entry:
  br label %try
try:
  %index = phi i64 [0, %entry], [%next_index, %advance]
  %slot = getelementptr ptr, ptr @spares, i64 %index
  %outcome = cmpxchg ptr %slot, ptr null, ptr %context release monotonic
  %is_kept = extractvalue { ptr, i1 } %outcome, 1
  br i1 %is_kept, label %done, label %advance
advance:
  %next_index = add i64 %index, 1
  %is_last = icmp eq i64 %next_index, $SPARES
  br i1 %is_last, label %discard, label %try
discard:
  call void @free_context(ptr %context)
  br label %done
done:
  ret void
}
