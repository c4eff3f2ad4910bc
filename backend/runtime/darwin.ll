; What is particular to macOS.

const CLOCK_MONOTONIC = 8           ; CLOCK_UPTIME_RAW, the cheapest to read
const HUGE_PAGE_ADVICE = 0          ; MADV_NORMAL: huge pages cannot be asked for
const PRIVATE_MEMORY = 0x1002       ; MAP_PRIVATE | MAP_ANON
const SC_NPROCESSORS_ONLN = 58

declare i64 @sysconf(i32)

define internal i64 @usable_cpus() {
  %count = call i64 @sysconf(i32 $SC_NPROCESSORS_ONLN)
  ret i64 %count
}

; A mapping cannot grow here.
define internal ptr @remap(ptr %old, i64 %old_length, i64 %length) {
  ret ptr null
}

; A thread cannot be pinned here.

define internal void @note_cpus() {
  ret void
}

define internal void @forget_cpus() {
  ret void
}

define internal void @allow_noted_cpus(ptr %thread) {
  ret void
}

define internal i1 @has_new_cpus() {
  ret i1 false
}
