; What every library has once: its life from load to unload, its choice of code, and its messages.
;
; Each thread's last message is a string from libc under one key. The key's destructor is `free`
; itself, so a thread that ends after the library has gone runs none of the library's code.
; `elf.ll` or `mach_o.ll` has the system call `on_load` and `on_unload`.

; One compiled function, for one kind of CPU.
record Variant {
  ptr code
  ptr failures                      ; the library's number, an i64, for each of the code's own
  i64 failure_count
}

@cpu_level = internal global i64 0  ; which of each function's variants runs
@message_key = internal global i64 0
@has_message_key = internal global i1 false
@no_message = private constant [1 x i8] zeroinitializer

declare ptr @malloc(i64)
declare i32 @snprintf(ptr, i64, ptr, ...)
declare i32 @pthread_atfork(ptr, ptr, ptr)
declare i32 @pthread_key_create(ptr, ptr)
declare i32 @pthread_key_delete(i64)
declare ptr @pthread_getspecific(i64)
declare i32 @pthread_setspecific(i64, ptr)

define internal void @on_load() {
  %level = call i64 @choose_level()
  store i64 %level, ptr @cpu_level
  %error = call i32 @pthread_key_create(ptr @message_key, ptr @free)
  %has_key = icmp eq i32 %error, 0
  store i1 %has_key, ptr @has_message_key
  call i32 @pthread_atfork(ptr null, ptr null, ptr @arr_after_fork)
  ret void
}

define internal void @on_unload() {
  call void @arr_shut_down()
  call void @keep_message(ptr null)
  %has_key = load i1, ptr @has_message_key
  br i1 %has_key, label %delete, label %done
delete:
  store i1 false, ptr @has_message_key
  %key = load i64, ptr @message_key
  call i32 @pthread_key_delete(i64 %key)
  br label %done
done:
  ret void
}

; Runs the variant for this CPU, and numbers its failure as the whole library does.
define internal i32 @dispatch(ptr %variants, ptr %context, ptr %arguments, ptr %results) {
  %level = load i64, ptr @cpu_level
  %variant = getelementptr %Variant, ptr %variants, i64 %level
  %code = load ptr, ptr %variant->Variant.code
  %status = call i32 %code(ptr %context, ptr %arguments, ptr %results)
  %failure = getelementptr i8, ptr %context->Context.failure, i64 0
  %with_calls = load i64, ptr %failure->FailureRecord.number
  %own = and i64 %with_calls, $FAILURE_MASK
  store i64 $NO_FAILURE, ptr %failure->FailureRecord.number
  %count = load i64, ptr %variant->Variant.failure_count
  %is_recorded = icmp ult i64 %own, %count
  br i1 %is_recorded, label %renumber, label %done
renumber:
  %numbers = load ptr, ptr %variant->Variant.failures
  %place = getelementptr i64, ptr %numbers, i64 %own
  %shared = load i64, ptr %place
  store i64 %shared, ptr %failure->FailureRecord.number
  br label %done
done:
  ret i32 %status
}

; Messages

define internal void @note_error(ptr %format, i64 %a, i64 %b, i64 %c, i64 %d) cold noinline {
  %length = call i32 (ptr, i64, ptr, ...) @snprintf(
      ptr null, i64 0, ptr %format, i64 %a, i64 %b, i64 %c, i64 %d)
  %wide = zext i32 %length to i64
  %bytes = add i64 %wide, 1
  %message = call ptr @malloc(i64 %bytes)
  %is_missing = icmp eq ptr %message, null
  br i1 %is_missing, label %keep, label %write
write:
  call i32 (ptr, i64, ptr, ...) @snprintf(
      ptr %message, i64 %bytes, ptr %format, i64 %a, i64 %b, i64 %c, i64 %d)
  br label %keep
keep:
  call void @keep_message(ptr %message)
  ret void
}

; Takes a string from libc, or null, in place of this thread's last one.
define internal void @keep_message(ptr %message) {
entry:
  %has_key = load i1, ptr @has_message_key
  br i1 %has_key, label %swap, label %done
swap:
  %key = load i64, ptr @message_key
  %old = call ptr @pthread_getspecific(i64 %key)
  %error = call i32 @pthread_setspecific(i64 %key, ptr %message)
  %is_kept = icmp eq i32 %error, 0
  %loser = select i1 %is_kept, ptr %old, ptr %message
  br label %done
done:
  %unwanted = phi ptr [%message, %entry], [%loser, %swap]
  call void @free(ptr %unwanted)
  ret void
}

; The services. Each is exported under the library's prefix.

define ptr @export.error() {
  %has_key = load i1, ptr @has_message_key
  br i1 %has_key, label %look, label %none
look:
  %key = load i64, ptr @message_key
  %message = call ptr @pthread_getspecific(i64 %key)
  %is_missing = icmp eq ptr %message, null
  br i1 %is_missing, label %none, label %found
found:
  ret ptr %message
none:
  ret ptr @no_message
}

define void @export.free(ptr %result) {
  call void @free(ptr %result)
  ret void
}

define void @export.set_threads(i32 %count) {
  %wide = sext i32 %count to i64
  call void @arr_set_threads(i64 %wide)
  ret void
}

define ptr @export.arr_cpu() {
  %level = load i64, ptr @cpu_level
  %place = getelementptr ptr, ptr @level_names, i64 %level
  %name = load ptr, ptr %place
  ret ptr %name
}
