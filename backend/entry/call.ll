; The Python entry point: a vectorcall that goes from Python objects to compiled code and back.
;
; It is compiled once, and serves every function by reading the tables that `tables.py` builds.
; A callable object has a list of variants, each of which is guards on the arguments and the code
; to run if they hold. If no variant applies, the call goes to the object's own `__call__`.
;
; The GIL guards the globals, or a lock where Python has none. The GIL is given up only when the
; runtime reports long work.

const SIGNAL_CHECK_NS = 100_000_000 ; taking the GIL back can cost 5 ms when it is contended

; The fields that `vectorcall.py` adds to an object.
record Entry {
  ptr vectorcall
  ptr variants
}

record Variant {
  ptr next
  ptr guards                        ; a Guard for each argument
  i64 arguments
  i64 outputs                       ; 0, or a further argument per flattened result: an array or None
  i64 slots                         ; that the arguments fill
  ptr routine
}

record Routine {
  ptr code
  ptr recipe                        ; for the whole result
  ptr recipes                       ; a Recipe for each flattened result
  i64 port_count
  ptr report                        ; Python: given a status and a FailureRecord, raises or gives None
}

; One call in progress.
record Call {
  %EntryPoint entry_point
  ptr routine
  ptr outputs                       ; or null
  ptr arrays                        ; the array made for each flattened result, or null
  ptr thread_state                  ; null while this thread has the GIL
  i64 next_signal_check
  i1 is_interrupted
}

record SpareContext {
  ptr context
  ptr next
}

@spare_contexts = internal global ptr null
@spares_lock = internal global i32 0
@arr_last_peak = global i64 0       ; the arena's peak bytes in the call that ended last
@arr_main_thread = global i64 0     ; the only one on which Python handles signals
@call_method = private constant [9 x i8] c"__call__\00"
@failure_format = private constant [7 x i8] c"iLLLLL\00"

declare ptr @malloc(i64)
declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)

define ptr @arr_vectorcall(ptr %self, ptr %arguments, i64 %count_and_flag, ptr %keywords) {
entry:
  %count = and i64 %count_and_flag, $ARGUMENT_COUNT_MASK
  %type = load ptr, ptr %self->PyObject.type
  %offset = load i64, ptr %type->PyType.vectorcall_offset
  %fields = getelementptr i8, ptr %self, i64 %offset
  %first = load ptr, ptr %fields->Entry.variants
  %stack = call ptr @llvm.stacksave.p0()
  %has_keywords = icmp ne ptr %keywords, null
  br i1 %has_keywords, label %slow, label %search
search:
  %variant = phi ptr [%first, %entry], [%next, %advance]
  %is_end = icmp eq ptr %variant, null
  br i1 %is_end, label %slow, label %compare_counts
compare_counts:
  %inputs = load i64, ptr %variant->Variant.arguments
  %output_count = load i64, ptr %variant->Variant.outputs
  %expected = add i64 %inputs, %output_count
  %counts_agree = icmp eq i64 %count, %expected
  br i1 %counts_agree, label %try, label %advance
try:
  %slot_count = load i64, ptr %variant->Variant.slots
  %slots = alloca i64, i64 %slot_count
  %guards = load ptr, ptr %variant->Variant.guards
  %applies = call i1 @read_arguments(ptr %guards, ptr %arguments, i64 %inputs, ptr %slots)
  br i1 %applies, label %run, label %advance
advance:
  call void @llvm.stackrestore.p0(ptr %stack)
  %next = load ptr, ptr %variant->Variant.next
  br label %search
run:
  %routine = load ptr, ptr %variant->Variant.routine
  %has_outputs = icmp ne i64 %output_count, 0
  %after_inputs = getelementptr ptr, ptr %arguments, i64 %inputs
  %outputs = select i1 %has_outputs, ptr %after_inputs, ptr null
  %result = call ptr @run_routine(ptr %routine, ptr %slots, ptr %outputs)
  %lacks_version = icmp eq ptr %result, @_Py_NoneStruct
  br i1 %lacks_version, label %give_way, label %done
done:
  ret ptr %result
give_way:
  call void @Py_DecRef(ptr %result)
  br label %slow
slow:
  %answer = call ptr @call_python(ptr %self, ptr %arguments, i64 %count, ptr %keywords)
  ret ptr %answer
}

define internal ptr @call_python(ptr %self, ptr %arguments, i64 %count, ptr %keywords) {
  %method = call ptr @PyObject_GetAttrString(ptr %self, ptr @call_method)
  %is_missing = icmp eq ptr %method, null
  br i1 %is_missing, label %failed, label %call
call:
  %result = call ptr @PyObject_Vectorcall(ptr %method, ptr %arguments, i64 %count, ptr %keywords)
  call void @Py_DecRef(ptr %method)
  ret ptr %result
failed:
  ret ptr null
}

; The routine's result as a Python object, or null with an exception set.
define internal ptr @run_routine(ptr %routine, ptr %arguments, ptr %outputs) {
  %call = alloca %Call
  %port_count = load i64, ptr %routine->Routine.port_count
  %arrays = alloca ptr, i64 %port_count
  %results = alloca [2 x i64], i64 %port_count
  %spare = call ptr @borrow_context()
  %is_missing = icmp eq ptr %spare, null
  br i1 %is_missing, label %no_memory, label %run
no_memory:
  %nothing = call ptr @PyErr_NoMemory()
  ret ptr %nothing
run:
  %array_bytes = mul i64 %port_count, 8
  call void @llvm.memset.p0.i64(ptr %arrays, i8 0, i64 %array_bytes, i1 false)
  store %Call zeroinitializer, ptr %call
  store %EntryPoint { ptr @supply_array, ptr @attend_python }, ptr %call->Call.entry_point
  store ptr %routine, ptr %call->Call.routine
  store ptr %outputs, ptr %call->Call.outputs
  store ptr %arrays, ptr %call->Call.arrays

  %context = load ptr, ptr %spare->SpareContext.context
  %code = load ptr, ptr %routine->Routine.code
  call void @arr_context_begin(ptr %context, ptr %call)
  %status = call i32 %code(ptr %context, ptr %arguments, ptr %results)
  %peak = call i64 @arr_context_end(ptr %context)
  call void @take_gil(ptr %call)
  store i64 %peak, ptr @arr_last_peak

  %result = call ptr @answer(ptr %call, ptr %context, i32 %status, ptr %results)
  call void @return_context(ptr %spare)
  call void @drop_arrays(ptr %arrays, i64 %port_count)
  ret ptr %result
}

define internal ptr @answer(ptr %call, ptr %context, i32 %status, ptr %results) {
  %routine = load ptr, ptr %call->Call.routine
  %is_interrupted = load i1, ptr %call->Call.is_interrupted
  br i1 %is_interrupted, label %interrupted, label %judge
interrupted:
  ret ptr null
judge:
  %is_ok = icmp eq i32 %status, $OK
  br i1 %is_ok, label %succeeded, label %failed
succeeded:
  %recipe = load ptr, ptr %routine->Routine.recipe
  %arrays = load ptr, ptr %call->Call.arrays
  %result = call ptr @make_result(ptr %recipe, ptr %results, ptr %arrays)
  ret ptr %result
failed:
  %report = load ptr, ptr %routine->Routine.report
  %failure = getelementptr i8, ptr %context->Context.failure, i64 0
  %number = load i64, ptr %failure->FailureRecord.number
  %a = load i64, ptr %failure->FailureRecord.first
  %b = load i64, ptr %failure->FailureRecord.second
  %c = load i64, ptr %failure->FailureRecord.third
  %d = load i64, ptr %failure->FailureRecord.fourth
  %raised = call ptr (ptr, ptr, ...) @PyObject_CallFunction(
      ptr %report, ptr @failure_format, i32 %status, i64 %number, i64 %a, i64 %b, i64 %c, i64 %d)
  ret ptr %raised
}

; Contexts. There come to be as many as there have been calls in progress at once.

; Python stops its other threads before it forks, and none stops while it has this lock.
define internal void @lock_spares() {
  %is_needed = icmp ne i64 $IS_FREE_THREADED, 0
  br i1 %is_needed, label %try, label %done
try:
  %before = atomicrmw xchg ptr @spares_lock, i32 1 acquire
  %was_free = icmp eq i32 %before, 0
  br i1 %was_free, label %done, label %wait
wait:
  call i32 @sched_yield()
  br label %try
done:
  ret void
}

define internal void @unlock_spares() {
  store atomic i32 0, ptr @spares_lock release, align 4
  ret void
}

define internal ptr @borrow_context() {
  call void @lock_spares()
  %spare = load ptr, ptr @spare_contexts
  %is_none = icmp eq ptr %spare, null
  br i1 %is_none, label %make, label %reuse
reuse:
  %rest = load ptr, ptr %spare->SpareContext.next
  store ptr %rest, ptr @spare_contexts
  call void @unlock_spares()
  ret ptr %spare
make:
  call void @unlock_spares()
  %fresh = call ptr @malloc(i64 sizeof(SpareContext))
  %context = call ptr @arr_context_new()
  %has_record = icmp ne ptr %fresh, null
  %has_context = icmp ne ptr %context, null
  %has_both = and i1 %has_record, %has_context
  br i1 %has_both, label %made, label %failed
made:
  store ptr %context, ptr %fresh->SpareContext.context
  ret ptr %fresh
failed:
  call void @free(ptr %fresh)
  call void @free(ptr %context)
  ret ptr null
}

define internal void @return_context(ptr %spare) {
  call void @lock_spares()
  %rest = load ptr, ptr @spare_contexts
  store ptr %rest, ptr %spare->SpareContext.next
  store ptr %spare, ptr @spare_contexts
  call void @unlock_spares()
  ret void
}

; The GIL and signals

; `EntryPoint.attend`: lets other Python threads run, and now and then Python's signal handlers.
define internal i32 @attend_python(ptr %call) {
  %was_interrupted = load i1, ptr %call->Call.is_interrupted
  br i1 %was_interrupted, label %stop, label %release
release:
  call void @release_gil(ptr %call)
  %thread = call i64 @PyThread_get_thread_ident()
  %main_thread = load i64, ptr @arr_main_thread
  %is_main = icmp eq i64 %thread, %main_thread
  br i1 %is_main, label %read_clock, label %go_on
read_clock:
  %now = call i64 @now()
  %later = add i64 %now, $SIGNAL_CHECK_NS
  %due = load i64, ptr %call->Call.next_signal_check
  %is_first_time = icmp eq i64 %due, 0
  br i1 %is_first_time, label %schedule, label %compare
compare:
  %is_due = icmp sge i64 %now, %due
  br i1 %is_due, label %handle_signals, label %go_on
handle_signals:
  call void @take_gil(ptr %call)
  %outcome = call i32 @PyErr_CheckSignals()
  call void @release_gil(ptr %call)
  %has_raised = icmp ne i32 %outcome, 0
  store i1 %has_raised, ptr %call->Call.is_interrupted
  br i1 %has_raised, label %stop, label %schedule
schedule:
  store i64 %later, ptr %call->Call.next_signal_check
  br label %go_on
go_on:
  ret i32 $OK
stop:
  ret i32 $STOPPED
}

define internal void @release_gil(ptr %call) {
  %saved = load ptr, ptr %call->Call.thread_state
  %has_gil = icmp eq ptr %saved, null
  br i1 %has_gil, label %release, label %done
release:
  %state = call ptr @PyEval_SaveThread()
  store ptr %state, ptr %call->Call.thread_state
  br label %done
done:
  ret void
}

define internal void @take_gil(ptr %call) {
  %saved = load ptr, ptr %call->Call.thread_state
  %has_gil = icmp eq ptr %saved, null
  br i1 %has_gil, label %done, label %take
take:
  call void @PyEval_RestoreThread(ptr %saved)
  store ptr null, ptr %call->Call.thread_state
  br label %done
done:
  ret void
}
