; What is particular to Linux.

const CLOCK_MONOTONIC = 1
const HUGE_PAGE_ADVICE = 14         ; MADV_HUGEPAGE

declare i32 @sched_getaffinity(i32, i64, ptr)
declare i32 @__sched_cpucount(i64, ptr)

; The CPUs that this process may run on.
define internal i64 @usable_cpus() {
  %set = alloca [128 x i64]
  store [128 x i64] zeroinitializer, ptr %set
  call i32 @sched_getaffinity(i32 0, i64 1024, ptr %set)
  %count = call i32 @__sched_cpucount(i64 1024, ptr %set)
  %wide = sext i32 %count to i64
  ret i64 %wide
}
