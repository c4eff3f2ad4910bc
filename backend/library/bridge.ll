; A compiled function, as `abi.py` has it, that runs one of a library's instead.
;
; The library may come from an earlier release, with contexts of another form, so it uses its own
; runtime. Only what `manifest.py` describes passes between the two.

declare i64 @arr_threads()
declare ptr @arr_entry_point(ptr)
declare void @arr_fail(ptr, i64, i64, i64, i64, i64)

declare void @library_set_threads(i32)
declare i32 @library_entry(ptr, ptr, ptr, ptr)

define i32 @bridge(ptr %context, ptr %arguments, ptr %results) {
  %failure = alloca [5 x i64]
  %threads = call i64 @arr_threads()
  %count = trunc i64 %threads to i32
  call void @library_set_threads(i32 %count)
  %entry_point = call ptr @arr_entry_point(ptr %context)
  %status = call i32 @library_entry(ptr %entry_point, ptr %arguments, ptr %results, ptr %failure)
  %record = load [5 x i64], ptr %failure
  %number = extractvalue [5 x i64] %record, 0
  %a = extractvalue [5 x i64] %record, 1
  %b = extractvalue [5 x i64] %record, 2
  %c = extractvalue [5 x i64] %record, 3
  %d = extractvalue [5 x i64] %record, 4
  call void @arr_fail(ptr %context, i64 %number, i64 %a, i64 %b, i64 %c, i64 %d)
  ret i32 %status
}
