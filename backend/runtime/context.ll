; A context is one thread's part in one call: its arena, its failure, and its way to the entry
; point.
;
; An entry point makes a context with `arr_context_new` and keeps it for later calls. It
; brackets each call with `arr_context_begin` and `arr_context_end`.

const REPORT_NS = 20_000            ; the entry point hears of every so much work
const POLL_NS = 4_000               ; the work that one `arr_poll` stands for
const NO_FAILURE = -1               ; a FailureRecord's number, until there is one
const LINE_PAIR = 128               ; cores fetch cache lines in pairs

; What an entry point supplies. It may keep state of its own behind these fields.
record EntryPoint {
  ptr result                        ; ptr (ptr entry_point, i64 position, ptr sizes), as `arr_result`
  ptr attend                        ; i32 (ptr entry_point), during long work: OK, or STOPPED
}

record FailureRecord {
  i64 number
  i64 first
  i64 second
  i64 third
  i64 fourth
}

record Context {
  ptr free_blocks
  i64 live                          ; bytes in blocks that have an owner
  i64 peak                          ; the most that `live` has been since the last reset
  ptr chunks                        ; newest first
  i64 held                          ; bytes in all chunks
  ptr entry_point                   ; null on the pool's threads
  i64 unreported                    ; nanoseconds of work that the entry point has not heard of
  ptr inner                         ; the context in which this thread runs tasks
  ptr job                           ; null unless this thread is in a team
  i64 piece                         ; the first chunk of the job's piece that it is running
  %FailureRecord failure
  i32 callers_float_mode
  i1 is_keeper                      ; of a chunk between calls; and now a context fills a LINE_PAIR
}

; A context and its inner one, or null. Tasks get an arena of their own, which can be emptied
; after a failure while the blocks of the code that ran them stay.
define ptr @arr_context_new() {
  %bytes = mul i64 sizeof(Context), 2
  %context = call ptr @aligned_memory(i64 $LINE_PAIR, i64 %bytes)
  %is_missing = icmp eq ptr %context, null
  br i1 %is_missing, label %done, label %clear
clear:
  call void @llvm.memset.p0.i64(ptr %context, i8 0, i64 %bytes, i1 false)
  %inner = getelementptr %Context, ptr %context, i64 1
  store ptr %inner, ptr %context->Context.inner
  store i32 $DEFAULT_FLOAT_MODE, ptr %context->Context.callers_float_mode
  br label %done
done:
  ret ptr %context
}

; Takes a context that is in no call, or null.
define internal void @free_context(ptr %context) {
  %is_null = icmp eq ptr %context, null
  br i1 %is_null, label %done, label %free
free:
  %inner = load ptr, ptr %context->Context.inner
  call void @free_arena(ptr %inner)
  call void @free_arena(ptr %context)
  call void @free(ptr %context)
  br label %done
done:
  ret void
}

; A caller may flush subnormals, round another way or trap, perhaps because a library that it
; loaded was built with -ffast-math. The code runs in IEEE's default mode, as the workers do.
define void @arr_context_begin(ptr %context, ptr %entry_point) {
  %mode = call i64 @use_default_float_mode()
  %narrow_mode = trunc i64 %mode to i32
  store i32 %narrow_mode, ptr %context->Context.callers_float_mode
  %inner = load ptr, ptr %context->Context.inner
  store ptr %entry_point, ptr %context->Context.entry_point
  store ptr %entry_point, ptr %inner->Context.entry_point
  store i64 0, ptr %context->Context.unreported
  store i64 0, ptr %inner->Context.unreported
  store i64 $NO_FAILURE, ptr %context->Context.failure
  ret void
}

; Frees whatever the call left behind. Gives the most bytes that it had at once, on all threads.
define i64 @arr_context_end(ptr %context) {
  %narrow_mode = load i32, ptr %context->Context.callers_float_mode
  %mode = zext i32 %narrow_mode to i64
  %is_default = icmp eq i64 %mode, $DEFAULT_FLOAT_MODE
  br i1 %is_default, label %reset, label %restore
restore:
  call void @set_float_mode(i64 %mode)
  br label %reset
reset:
  %peak = call i64 @reset_arena(ptr %context)
  ret i64 %peak
}

; Gives the mode that the thread had. Setting one is slow, and seldom needed.
define internal i64 @use_default_float_mode() {
  %mode = call i64 @float_mode()
  %is_default = icmp eq i64 %mode, $DEFAULT_FLOAT_MODE
  br i1 %is_default, label %done, label %set
set:
  call void @set_float_mode(i64 $DEFAULT_FLOAT_MODE)
  br label %done
done:
  ret i64 %mode
}

define ptr @arr_entry_point(ptr %context) {
  %entry_point = load ptr, ptr %context->Context.entry_point
  ret ptr %entry_point
}

; An entry point that finds no memory is asked again, once the chunks that stand empty have gone.
define ptr @arr_result(ptr %context, i64 %position, ptr %sizes) {
  %entry_point = load ptr, ptr %context->Context.entry_point
  %supply = load ptr, ptr %entry_point->EntryPoint.result
  %memory = call ptr %supply(ptr %entry_point, i64 %position, ptr %sizes)
  %is_missing = icmp eq ptr %memory, null
  br i1 %is_missing, label %make_room, label %done
make_room:
  call void @trim_arena(ptr %context, i64 $SMALLEST_CHUNK)
  call void @clear_shelf()
  %at_last = call ptr %supply(ptr %entry_point, i64 %position, ptr %sizes)
  ret ptr %at_last
done:
  ret ptr %memory
}

define void @arr_fail(ptr %context, i64 %number, i64 %a, i64 %b, i64 %c, i64 %d) {
  %failure = getelementptr i8, ptr %context->Context.failure, i64 0
  store i64 %number, ptr %failure->FailureRecord.number
  store i64 %a, ptr %failure->FailureRecord.first
  store i64 %b, ptr %failure->FailureRecord.second
  store i64 %c, ptr %failure->FailureRecord.third
  store i64 %d, ptr %failure->FailureRecord.fourth
  ret void
}

define void @arr_note_call(ptr %context, i32 %status, i64 %field) {
entry:
  %failure = getelementptr i8, ptr %context->Context.failure, i64 0
  %number = load i64, ptr %failure->FailureRecord.number
  %has_failed = icmp eq i32 %status, $FAILED
  br i1 %has_failed, label %search, label %done
search:
  %shift = phi i64 [$FAILURE_BITS, %entry], [%next, %search]
  %above = lshr i64 %number, %shift
  %is_free = icmp eq i64 %above, 0
  %next = add i64 %shift, $CALL_BITS
  %is_last = icmp uge i64 %next, 63  ; it gives way, so that the outermost call is never lost
  %is_found = or i1 %is_free, %is_last
  br i1 %is_found, label %note, label %search
note:
  %change = xor i64 %above, %field
  %moved = shl i64 %change, %shift
  %noted = xor i64 %number, %moved
  store i64 %noted, ptr %failure->FailureRecord.number
  br label %done
done:
  ret void
}

define i32 @arr_poll(ptr %context) {
  %status = call i32 @check_in(ptr %context, i64 $POLL_NS)
  ret i32 %status
}

; Whether to go on with `nanoseconds` more of work: not if an earlier piece of the job has failed.
define internal i32 @check_in(ptr %context, i64 %nanoseconds) {
  %job = load ptr, ptr %context->Context.job
  %is_alone = icmp eq ptr %job, null
  br i1 %is_alone, label %report, label %compare
compare:
  %failed_piece = load atomic i64, ptr %job->Job.failed_piece monotonic, align 8
  %piece = load i64, ptr %context->Context.piece
  %is_pointless = icmp slt i64 %failed_piece, %piece
  br i1 %is_pointless, label %stop, label %report
stop:
  ret i32 $STOPPED
report:
  %status = call i32 @report_work(ptr %context, i64 %nanoseconds)
  ret i32 %status
}

; Adds up estimated work, and lets the entry point attend to its own affairs when there is enough.
define internal i32 @report_work(ptr %context, i64 %nanoseconds) {
  %entry_point = load ptr, ptr %context->Context.entry_point
  %is_worker = icmp eq ptr %entry_point, null
  br i1 %is_worker, label %go_on, label %count
count:
  %unreported = call i64 @increase(ptr %context->Context.unreported, i64 %nanoseconds)
  %is_little = icmp slt i64 %unreported, $REPORT_NS
  br i1 %is_little, label %go_on, label %tell
tell:
  store i64 0, ptr %context->Context.unreported
  %attend = load ptr, ptr %entry_point->EntryPoint.attend
  %status = call i32 %attend(ptr %entry_point)
  %is_ok = icmp eq i32 %status, $OK
  br i1 %is_ok, label %go_on, label %stop
stop:
  ; The entry point's stop counts as a failure before every piece, so that it stops the whole team.
  store i64 -1, ptr %context->Context.piece
  ret i32 %status
go_on:
  ret i32 $OK
}
